/*
 * The task that a kept worker lives in.  It never returns.  It runs the tasks that the scope sends
 * it, and the direct calls that its caller posts in their shared page; see proto/call_page.h.
 */
#ifndef WORKER_KEPT_H
#define WORKER_KEPT_H

#include "weft.h"

/* The page comes first on its direct channel, with its size as a size_t. */
weft_fn kept_main;

#endif
