/* Numbers from the kernel's small text files. */
#ifndef BASE_PROCFS_H
#define BASE_PROCFS_H

#include <stdint.h>

/* Counted from 1, as in proc(5). */
enum stat_field {
	STAT_PARENT = 4,
	STAT_GROUP,
	STAT_SESSION,
	STAT_FLAGS = 9,
	STAT_MINOR_FAULTS,
	STAT_MAJOR_FAULTS = 12,
	STAT_USER_TICKS =
	    14, /* then the system's, and the same two of the children that it reaped */
	STAT_THREADS = 20,
	STAT_SIZE = 23,
	STAT_RESIDENT,
	STAT_STACK = 28,
	STAT_ENVIRONMENT_START = 50,
	STAT_ENVIRONMENT_END,
};
enum { STATM_SIZE = 1, STATM_RESIDENT, STATM_SHARED, STATM_DATA = 6 };

/* Reads the first count fields of a file such as stat or statm, into fields[1] and up. */
int procfs_fields(int folder, const char *path, uint64_t *fields, int count);
/* The same for one field. */
int procfs_number(const char *path, int field, uint64_t *number);

/* The sum of the numbers on those lines of a text that begin with the label. */
uint64_t procfs_sum(const char *text, const char *label);

#endif
