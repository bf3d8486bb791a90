/* What coverage and the sanitizers need done, in a program that was built with any of them. */
#ifndef WORKER_TOOLS_H
#define WORKER_TOOLS_H

#include "worker/task.h"

/* In a scope, before its first keeper.  Sets has_tools, without which the rest is not called. */
int tools_begin_run(struct image *image);
/* In a worker: ahead of its first task, whose spec is given, and after each. */
void tools_begin_worker(const weft_task *task, const struct packed *packed);
/* Does not return if a sanitizer has found something. */
void tools_end_task(void);

#endif
