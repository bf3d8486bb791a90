/* The kernel's text files, and the numbers in them. */
#ifndef BASE_PROCFS_H
#define BASE_PROCFS_H

#include <stdint.h>

#include "base/buffer.h"

/* Counted from 1, as in proc(5). */
enum stat_field {
	STAT_STATE = 3,
	STAT_PARENT,
	STAT_GROUP,
	STAT_SESSION,
	STAT_FLAGS = 9,
	STAT_MINOR_FAULTS,
	STAT_MAJOR_FAULTS = 12,
	STAT_REAPED_USER_TICKS = 16, /* of the children that it has waited for */
	STAT_REAPED_SYSTEM_TICKS,
	STAT_THREADS = 20,
	STAT_STARTED = 22,
	STAT_SIZE,
	STAT_RESIDENT,
	STAT_ENVIRONMENT_START = 50,
	STAT_ENVIRONMENT_END,
};
enum { STATM_SIZE = 1, STATM_RESIDENT, STATM_SHARED, STATM_DATA = 6 };

/* Most fit in the room.  Some have no bound: status lists every group of the user's. */
struct procfs_text {
	struct buffer overflow;
	char room[2048];
};

/* The whole file as a string, or NULL.  Call procfs_release afterwards in either case. */
char *procfs_read(struct procfs_text *text, int directory, const char *path);
void procfs_release(struct procfs_text *text);

/* Reads the first count fields of a file such as stat or statm, into fields[1] and up. */
int procfs_fields(int directory, const char *path, uint64_t *fields, int count);
/* The same for one field. */
int procfs_number(const char *path, int field, uint64_t *number);

/* What follows the label on the line that begins with it, or NULL.  text may be NULL. */
const char *procfs_line(const char *text, const char *label);
/* The number there, or 0. */
uint64_t procfs_value(const char *text, const char *label);
/* The same from a file.  The empty label stands for its first line. */
uint64_t procfs_read_value(int directory, const char *path, const char *label);

#endif
