/* Cuts a byte stream into records.  It is fed from memory or a descriptor, and never waits. */
#ifndef CMD_READER_H
#define CMD_READER_H

#include "input/separator.h"

/* A field can be a lone comma in the file, but takes tens of bytes as a job's value. */
enum { MAX_RECORD_BYTES = 64 << 20, MAX_FIELDS = 1000000 };

#define RECORD_TOO_LONG "a record is longer than 64 MiB; is the delimiter right?"
#define TOO_MANY_FIELDS "the row has more than a million fields"

enum pull { PULL_READY, PULL_WAIT, PULL_END, PULL_ERROR };

static inline bool
is_final(enum pull pull)
{
	return pull == PULL_END || pull == PULL_ERROR;
}

/* The values that one list gives to a job. */
struct row {
	struct span values;  /* at least one; each ends in a NUL */
	const char *refusal; /* why no job can be started for it, or NULL */
	bool is_blank;       /* it only holds a place among linked lists */
};

/* All zeros means a list of lines, as people save them. */
struct format {
	struct span delimiter;           /* if set, it ends each record and no byte is altered */
	const struct separator *columns; /* if set, records are rows of a table */
	bool cr_ends_line;               /* even with no LF after it */
};

/* It starts as all zeros, but for its format. */
struct reader {
	struct format format;
	struct text buffer;
	size_t start;            /* of what has not been handed out */
	size_t searched;         /* bytes from start in which no delimiter begins */
	uint64_t records, bytes; /* handed out */
	bool ended;
	bool after_cr;     /* the last line ended in CR, so a next LF belongs to it */
	struct text error; /* after PULL_ERROR, which is final */
};

void reader_add(struct reader *reader, const void *data, size_t size);
void reader_fill(struct reader *reader, int fd); /* one read(2) */
/* The record is valid until the reader is next fed. */
enum pull reader_next(struct reader *reader, struct span *record);
/* Would a list of lines skip this record? */
bool reader_is_blank(const struct reader *reader, struct span record);
const char *reader_unit(const struct reader *reader); /* "line" or "record", for a message */

/* These are for callers that cut the bytes by rules of their own. */
struct span reader_unread(const struct reader *reader);
size_t reader_find_line_end(struct span bytes, size_t at); /* the next CR or LF, or the size */
struct span reader_trim_line(struct span line); /* drops a byte order mark, and final CRs */
void reader_take(struct reader *reader, size_t size);
enum pull reader_refuse(struct reader *reader, const char *why); /* returns PULL_ERROR */

void reader_free(struct reader *reader);

#endif
