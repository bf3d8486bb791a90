/* One command to run, from when its items are read until its row is in the log. */
#ifndef CMD_JOB_H
#define CMD_JOB_H

#include <bsd/sys/queue.h>

#include "common/spool.h"
#include "input/parts.h"
#include "job/result.h"
#include "template/template.h"

/*
 * The values that a resume or a shard runs or skips as a whole.  A job has one, or several under
 * -X.
 */
struct item {
	STAILQ_ENTRY(item) link;
	const char *refusal;    /* why no job can be started for it */
	uint64_t number;        /* its place in the input, from 1 */
	uint64_t occurrence;    /* counts equal items, from 1; 0 if no record needs it */
	uint64_t first_number;  /* its job's number in an earlier run's log, or 0 */
	enum job_status status; /* from that log; unfinished if it is to run again */
	bool finished_before;   /* any row of that log shows it as finished */
	bool is_overtaken;      /* later jobs have printed, so -k cannot put it in order */
	bool is_of_other_shard; /* it never runs, but its --output is reserved */
	size_t size;
	char values[]; /* each ends in a NUL */
};
STAILQ_HEAD(item_queue, item);

enum { LAST_ERRORS_BYTES = 4096 }; /* the least that a job keeps of its last_errors */

enum { LINGER_NOTICE_MS = 3000 }; /* until the user is told why a job that has exited goes on */

/* Standard output and standard error, of a job or of weft. */
enum std_stream { STREAM_OUT, STREAM_ERR, STREAMS };

/* The part of a job's output that did not get written. */
struct unwritten {
	struct spool spools[STREAMS];
	int error;        /* the errno with which some was lost for good, or 0 */
	bool is_withheld; /* none of it may be written in this run */
};

static inline int
stream_fd(enum std_stream stream)
{
	return stream == STREAM_OUT ? 1 : 2;
}

/* What a job may take.  A limit of 0 leaves the job with that of the run, if there is one. */
enum need { NEED_SLOTS, NEED_MEMORY, NEED_TIME_MS, NEED_CPU_MS, NEEDS };

struct job_stream {
	struct spool held, for_table;
	uint64_t received;
	bool mid_line, after_cr; /* the state of the line that is being tagged */
	bool has_crlf;
};

struct job {
	TAILQ_ENTRY(job) link;      /* in the batch, then the ordering, then the committer */
	TAILQ_ENTRY(job) side_link; /* lingering, or waiting for another try */
	TAILQ_ENTRY(job) run_link;  /* while the library has it */
	uint64_t number;
	struct item_queue items;
	size_t value_count;
	size_t item_bytes;     /* the memory that its items take */
	struct spool parked;   /* the items, while it waits for its turn to be printed */
	struct text input;     /* under --pipe */
	struct file_part part; /* under --pipe-part */
	struct feeder *feeder; /* sends that part during a try */
	uint64_t input_size;
	char *refusal; /* why it cannot be started, or did not get its input */
	/*
	 * If this is set, the job finished in an earlier run, and only its output remains to be
	 * printed.
	 */
	const struct kept_row *kept;
	char
	    *given_row; /* if it ran on another node: its row for the log.  It then has no items. */

	uint64_t needs[NEEDS]; /* in its latest try, or in the one that it waits for */
	int slot, tries;
	int64_t linger_notice_ms; /* 0 unless it lingers; NEVER once the user was told */
	size_t index;             /* in the library */
	int64_t submitted_ms;     /* of its latest try */
	int64_t retry_ms;         /* when its next try is due */
	bool is_evicted;          /* it is being stopped, to start again later */
	bool awaits_room;         /* its output is held back because the disk is full */
	bool has_run, finished;
	weft_outcome result; /* of its latest try, without the bytes */
	int64_t ended_ms;    /* when its outcome arrived */
	char *explanation;   /* from the library, of why it never started; or NULL */

	struct job_stream streams[STREAMS];
	struct unwritten unwritten;
	char *output_name, *output_path; /* under --output: as it was typed, and without links */
	struct draft *draft;             /* the file that it writes during a try */
	struct text draft_path;          /* what {out} stands for during a try */
	struct text failure;             /* why it failed although it exited 0 */
	struct text last_errors;         /* the end of its stderr, if it could halt the run */
	bool counts_for_halt;            /* it failed, and --halt counts that */
	char *results_place;             /* under --results */
	bool has_results;                /* its files there have their final names */
	uint64_t output_end;             /* the writer's position after its last byte */
};
TAILQ_HEAD(job_queue, job);

static inline bool
has_unwritten(const struct job *job)
{
	return job->unwritten.spools[STREAM_OUT].size > 0 ||
	    job->unwritten.spools[STREAM_ERR].size > 0;
}

struct item *item_new(struct span values, const char *refusal); /* it copies both */
struct span item_values(const struct item *item);

struct job *job_new(uint64_t number);
void job_add_item(struct job *job, struct item *item);
void job_refuse(struct job *job, const char *why); /* keeps the first reason; ignores NULL */
/* The reason is "LEAD 'PATH': " and then the rest. */
void job_refuse_about(struct job *job, const char *lead, const char *path, const char *format, ...)
    __attribute__((format(printf, 4, 5)));
/* Records errno as the reason why output was lost, and in *first_error too unless that is set. */
void job_lose_output(struct job *job, int *first_error);
/* Moves the items to a spool and back.  Parking returns false if they stay where they are. */
bool job_park(struct job *job);
void job_unpark(struct job *job);
/* Each of these is valid until it is next called. */
const char *const *job_values(const struct job *job);
struct substitution job_substitution(const struct job *job);
const char *const *job_command(const struct job *job, struct template *template);
const char *job_name(const struct job *job); /* for a message */
/* These call template_show and template_expand_word with the job's values. */
void job_show(
    const struct job *job, struct template *template, enum quoting quoting, struct text *out);
void job_word(const struct job *job, const struct template *template, const char *word,
    struct text *out, struct text *from_item);
void job_free(struct job *job);

#endif
