/* Under LeakSanitizer: which blocks of the heap a worker's tasks have allocated and not freed. */
#ifndef WORKER_BLOCKS_H
#define WORKER_BLOCKS_H

#include <stdbool.h>

/* In a worker, ahead of its first task. */
int blocks_begin(void);
/* In a process that descends from a worker, and is none itself. */
void blocks_end(void);

/* Whether there are any, and they are not the same as when this was last asked. */
bool blocks_have_changed(void);
/* Tells the sanitizer that no other block counts as a leak. */
int blocks_excuse_others(void);

#endif
