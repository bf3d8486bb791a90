/* What a confined function must not find in the memory that it inherits. */
#ifndef SANDBOX_MEMORY_H
#define SANDBOX_MEMORY_H

/* Puts dead pages in place of every shared mapping that could be written to, bar two. */
int memory_unshare(const void *const spared[2]);

/* Overwrites the strings of the environment, and the block that exec left them in. */
int memory_wipe_environment(void);

#endif
