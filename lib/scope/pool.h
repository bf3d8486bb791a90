/* The scope's children: forking and retiring keepers, and clearing up after a killed one. */
#ifndef SCOPE_POOL_H
#define SCOPE_POOL_H

#include "scope/scope.h"

/* A slot with a new keeper, or NULL. */
struct slot *keepers_add(struct scope *scope);

/* Hangs up on the keeper, which then kills what it has and exits. */
void keepers_retire(struct scope *scope, struct slot *slot);

/* In a shortage, frees what the slots without a task hold. */
void keepers_make_room(struct scope *scope);
bool keepers_are_making_room(const struct scope *scope);

/* Returns when it should be called again even if nothing happens, or NEVER. */
int64_t keepers_reap(struct scope *scope);

/* Returns when no process of the run is left. */
void keepers_end_all(struct scope *scope);

void keepers_set_idle(struct scope *scope, struct slot *slot, bool is_idle);

#endif
