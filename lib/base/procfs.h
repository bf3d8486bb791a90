/* The kernel's text files, and the numbers in them. */
#ifndef BASE_PROCFS_H
#define BASE_PROCFS_H

#include <limits.h>
#include <stdint.h>
#include <stdio.h>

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

/* Most files fit in the room, but some have no bound: status lists all of the user's groups. */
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

struct mapping {
	char *start, *end, mode[sizeof("rwxs")];
	uint64_t inode;      /* 0 if it has no file */
	char path[PATH_MAX]; /* with spaces in front */
};

/* This process's mappings.  next returns 1, 0 at the end, or -1.  maps may be a failed open. */
FILE *procfs_open_maps(void);
int procfs_next_mapping(FILE *maps, struct mapping *mapping);
void procfs_close_maps(FILE *maps);

#endif
