/* Sending a function's value and its result. */
#ifndef WORKER_VALUE_H
#define WORKER_VALUE_H

#include "worker/task.h"

/* After the function has returned: puts in their places the parts that it has reserved. */
void value_finish(weft_task *task);

void value_return(weft_task *task, enum record_type type, int result, int64_t wall);
/* The same through the mailbox, for a worker of one task. */
void value_post_return(weft_task *task, int result);

#endif
