/*
 * One try at a task: what is learnt of it while it runs, and its output on the way to the
 * caller.
 */
#ifndef SCOPE_ATTEMPT_H
#define SCOPE_ATTEMPT_H

#include "scope/scope.h"
#include "scope/verdict.h"

struct attempt {
	struct scope *scope;
	struct entry *entry;
	struct evidence evidence;
	struct record_parser parser;
	int64_t started_at;
	uint64_t stored;     /* bytes, against the quota */
	uint64_t value_size; /* of those, the ones that came as records */
	bool is_collecting;  /* its kept worker has returned, and the keeper has the value */
	bool was_asked;      /* where it is stuck */
};

void attempt_begin(struct attempt *attempt, struct scope *scope, struct entry *entry);
/* Spoils the outcome, unless something else already has, and has the task killed. */
void attempt_fault(struct attempt *attempt, weft_cause cause, int code);

void attempt_take_value(struct attempt *attempt, weft_bytes piece);
/* fd is the task's: 1 or 2. */
void attempt_take_output(struct attempt *attempt, int fd, weft_bytes bytes);
/* Takes from the front of input.  Returns the next record that is a return or RECORD_ALLOCATE. */
const struct record *attempt_take_records(struct attempt *attempt, weft_bytes *input);
/* For the reports that come between a start and its REPORT_DONE. */
void attempt_take_report(struct attempt *attempt, const struct report *report, weft_bytes tail);

/* For a task that is about to be stopped.  True at most once. */
bool attempt_wants_trace(struct attempt *attempt);
/* These two are for when all the evidence is in.  What does not bear on the verdict is dropped. */
void attempt_take_value_file(struct attempt *attempt, int file);
void attempt_take_trace(const struct attempt *attempt, const struct trace *trace);

struct conclusion attempt_sum_up(const struct attempt *attempt, bool is_worker_reused);

#endif
