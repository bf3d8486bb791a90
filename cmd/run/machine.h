/* What the machine has to spare, by the kernel's account. */
#ifndef CMD_MACHINE_H
#define CMD_MACHINE_H

#include <stdint.h>

/* Bytes to be had without swapping, within the limit of every cgroup above weft; or -1. */
int64_t machine_free_memory(void);
/* The other threads that run, or wait for a CPU or a disk, at this instant; or -1. */
int64_t machine_load(void);

#endif
