/* Which tasks go to the workers that serve several (weft_reuse), and how far ahead. */
#ifndef SCOPE_REUSE_H
#define SCOPE_REUSE_H

#include "scope/slot.h"

/* Whether the spec needs nothing that takes a process of its own. */
bool reuse_suits(const struct settings *settings, const struct packed *packed);

/* Spreads the queue over the busy workers. */
void reuse_feed(struct scope *scope, struct slots *slots);
/* Frees tasks that wait behind a slow one while slots stand idle.  Returns when to look again. */
int64_t reuse_rebalance(struct scope *scope, struct slots *slots);

#endif
