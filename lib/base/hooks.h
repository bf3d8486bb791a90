/* The calls into a language runtime that has set hooks; see weft_set_hooks(3). */
#ifndef BASE_HOOKS_H
#define BASE_HOOKS_H

#include "weft.h"

/* Around a fork that copies the host.  Both processes pass the first's result to the second. */
const weft_hooks *hooks_before_fork(void);
void hooks_after_fork(const weft_hooks *hooks, bool is_child);

void hooks_begin_worker(void);
/* Returns 0, or the errno with which some of the task's output was lost. */
int hooks_end_task(void);
/* text must be all zeros. */
void hooks_describe_stack(char *text, size_t size);

/* When a thread that would wait until the given time has to wake up, and ask the next question. */
int64_t hooks_wake_time(int64_t until);
/* Whether this thread is to give up its wait.  It is cheap enough to ask in every round. */
bool hooks_want_interruption(void);

#endif
