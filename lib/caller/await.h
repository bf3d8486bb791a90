/* Waiting for an outcome in a way that the host's runtime can interrupt; see base/hooks.h. */
#ifndef CALLER_AWAIT_H
#define CALLER_AWAIT_H

#include "weft.h"

/* As handle_take, but it can also fail with EINTR, which loses nothing. */
int handle_await(weft_scope *scope, weft_outcome *outcome, int64_t until);

#endif
