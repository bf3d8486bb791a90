/* Figures about this process that only /proc has. */
#ifndef BASE_PROCFS_H
#define BASE_PROCFS_H

#include <stdint.h>

/* Counted from 1, as in proc(5). */
enum { STAT_THREADS = 20, STAT_ENVIRONMENT_START = 50, STAT_ENVIRONMENT_END = 51 };
enum { STATM_SIZE = 1, STATM_DATA = 6 };

/* Reads one field of /proc/self/stat or statm. */
int procfs_number(const char *path, int field, uint64_t *number);

#endif
