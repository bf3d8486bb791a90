/* What a job log says about each item, for a resume and for --status. */
#ifndef CMD_HISTORY_H
#define CMD_HISTORY_H

#include "common/hash.h"
#include "job/result.h"
#include "log/format.h"

/* What the log last says of one occurrence of an item.  There may be millions, so it is small. */
struct logged_item {
	struct logged_item *next; /* in no order */
	uint64_t number, first_number;
	uint64_t finished_key; /* the log_key of its last finished row, or 0 */
	int64_t started_ns;    /* of its latest start */
	char *reason;          /* as the log has it, if the job went wrong */
	uint32_t kept;         /* from 1, among the rows whose output is kept; or 0 */
	uint32_t seen;         /* in a first occurrence, how many history_count has seen */
	uint32_t key_size;
	uint8_t kind, cause;
	char key[]; /* its values, which each end in a NUL, and then a uint64_t */
};

/* What a resume has to know about an item. */
struct match {
	enum job_status status;
	const struct kept_row *kept; /* its kept output, unless that was given out before */
	uint64_t first_number;       /* its job's first number in the log, or 0 */
	bool finished_before;        /* any row shows it as finished */
	bool was_stopped;            /* it is unfinished, and was run under this very number */
	bool is_overtaken; /* later jobs have printed, so its output would be out of order */
};

struct kept_job {
	struct kept_row row;
	bool is_taken;
};

struct history {
	int version; /* 0 without a header; rows of an older version are not read */
	struct text signature;
	struct log_position position; /* without a torn last line */
	uint64_t last_number;         /* the highest of any finished job */
	uint64_t printed;             /* the bytes of stdout that finished jobs have printed */
	bool by_number;               /* as given to history_new */
	bool has_groups;              /* a row has several items */
	struct logged_item *items;
	struct kept_job *kept; /* as many as position.kept_rows */
	struct text error;     /* why the log cannot be read */

	/* The rest is only for history.c. */
	void *tree; /* of the items, for tsearch(3) */
	struct hash_map replaced;
	size_t kept_offered;
	struct text line, values;
	uint64_t rows, last_printed;
};

/* by_number tells equal items apart by their jobs' numbers, for a command that depends on those. */
struct history *history_new(bool by_number);
/* Takes the log in pieces of any size.  After false, its error says why. */
bool history_add(struct history *history, const void *data, size_t size);
bool history_read(struct history *history, int fd); /* reads all of it, likewise */
/* Adds what the log of another share says of items, but not its kept output or its position. */
void history_merge(struct history *history, const struct history *other);

/* Has a later finished row taken the place of the one with this log_key? */
bool history_is_replaced(const struct history *history, uint64_t key);
bool history_knows(
    struct history *history, struct span values, uint64_t occurrence, uint64_t number);
/* Counts one more item with these values and returns the count, or 0 if it keeps none for them. */
uint64_t history_count(struct history *history, struct span values);
struct match history_match(
    struct history *history, struct span values, uint64_t occurrence, uint64_t number);
/* Gives out the next kept row that history_match has not; NULL after the last. */
const struct kept_row *history_take_kept(struct history *history);
void history_free(struct history *history);

static inline struct span
logged_values(const struct logged_item *logged)
{
	return (struct span){ logged->key, logged->key_size - sizeof(uint64_t) };
}

#endif
