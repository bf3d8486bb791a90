/* Under LeakSanitizer: keeps tasks from being blamed for the blocks that they inherit. */
#ifndef WORKER_BLOCKS_H
#define WORKER_BLOCKS_H

/* Tells the sanitizer that no block that is now on the heap counts as a leak. */
int blocks_excuse_all(void);

#endif
