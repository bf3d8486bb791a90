/* What a job log says about each item, for a resume. */
#ifndef CMD_HISTORY_H
#define CMD_HISTORY_H

#include "job/result.h"
#include "log/format.h"

struct history;

/* What became of one occurrence of an item. */
struct match {
	enum job_status status;
	const struct kept_row *kept; /* output that belongs here, and was not given out before */
	bool was_stopped;            /* it is unfinished, and had a go under this very number */
	bool is_overtaken;           /* were it to run, its output could not be in its place */
};

/*
 * The log must carry the given signature.  by_number makes a job's number a part of what
 * identifies its item, for a command that depends on it.
 */
struct history *history_new(const char *signature, bool by_number);
/* Takes the log in pieces of any size.  False means history_error says why. */
bool history_add(struct history *history, const void *data, size_t size);
bool history_read(struct history *history, int fd); /* or all at once */
const char *history_error(const struct history *history);

int history_version(const struct history *history);                  /* 0 without a header */
struct log_position history_position(const struct history *history); /* without a torn last line */
uint64_t history_last_number(const struct history *history);         /* of a finished job */
const struct kept_row *history_kept_row(const struct history *history, size_t index);
/* Uses up one occurrence of an item, whose values each end in a NUL. */
struct match history_match(struct history *history, struct span values, uint64_t number);
/* Gives out the next kept row that no match has; NULL after the last. */
const struct kept_row *history_take_kept(struct history *history);
void history_free(struct history *history);

#endif
