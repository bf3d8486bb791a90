/* Sending a function's value and its result. */
#ifndef WORKER_VALUE_H
#define WORKER_VALUE_H

#include "worker/task.h"

void value_return(weft_task *task, enum record_type type, int result, int64_t wall);
/* The same through the mailbox, for a worker of one task. */
void value_post_return(weft_task *task, int result);

#endif
