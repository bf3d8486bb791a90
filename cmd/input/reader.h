/* Cuts a byte stream into records.  It is fed from memory or a descriptor, and never waits. */
#ifndef CMD_READER_H
#define CMD_READER_H

#include "input/separator.h"

enum { MAX_RECORD_BYTES = 64 << 20, MAX_BLOCK_BYTES = 512 << 20 };

enum pull { PULL_READY, PULL_WAIT, PULL_END, PULL_ERROR };

static inline bool
is_final(enum pull pull)
{
	return pull == PULL_END || pull == PULL_ERROR;
}

/* All zeros means a list of lines, as people save them. */
struct format {
	struct span delimiter; /* if set, it ends each record and no byte is altered */
	size_t block;          /* if set, whole records come in blocks of about this size */
	const struct separator *columns; /* if set, records are rows of a table */
};

struct reader {
	struct format format;
	struct text buffer;
	size_t start;            /* of what has not been handed out */
	size_t searched;         /* bytes from start in which no delimiter begins */
	uint64_t records, bytes; /* handed out or skipped */
	bool ended;
	struct text error; /* after PULL_ERROR, which is final */
};

void reader_init(struct reader *reader, struct format format);
void reader_add(struct reader *reader, const void *data, size_t size);
void reader_end(struct reader *reader);
void reader_fill(struct reader *reader, int fd); /* one read(2) */
/* The record is valid until the reader is next fed. */
enum pull reader_next(struct reader *reader, struct span *record);
void reader_free(struct reader *reader);

#endif
