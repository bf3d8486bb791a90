/*
 * Every combination of one record from each source, the last source turning fastest.  The first
 * is read as it is needed; the others come round again, so they are read whole at the start.
 */
#ifndef CMD_LISTS_H
#define CMD_LISTS_H

#include "input/reader.h"

struct source {
	const char *path; /* "-" for stdin; NULL for arguments */
	char *const *arguments;
	size_t count;
};

struct lists;

/* Exits with a message if a source cannot be opened, or a later one cannot be read. */
struct lists *lists_open(const struct source *sources, size_t count, struct format format);
/* One record for each source, valid until the next call or fill. */
enum pull lists_next(struct lists *lists, const struct span **records);
int lists_fd(const struct lists *lists); /* to poll after PULL_WAIT */
void lists_fill(struct lists *lists);
const char *lists_error(struct lists *lists);
double lists_progress(const struct lists *lists); /* from 0 to 1, and 0 if unknown */
void lists_close(struct lists *lists);

#endif
