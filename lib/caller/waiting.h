/*
 * The scopes whose callbacks this thread may be running.  A call from such a callback could wait
 * for the very task that is waiting for the callback.
 */
#ifndef CALLER_WAITING_H
#define CALLER_WAITING_H

#include <stdbool.h>

#include "weft.h"

struct waiting {
	const weft_scope *scope;
	bool is_in_next; /* or else in weft_call */
	const struct waiting *outer;
};

void waiting_begin(struct waiting *waiting, const weft_scope *scope, bool is_in_next);
void waiting_end(const struct waiting *waiting);

bool waiting_is_on(const weft_scope *scope);
bool waiting_is_in_next(const weft_scope *scope);

#endif
