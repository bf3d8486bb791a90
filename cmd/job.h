/* One command to run, from when its items are read until its row is in the log. */
#ifndef CMD_JOB_H
#define CMD_JOB_H

#include <bsd/sys/queue.h>

#include "common/result.h"
#include "output/outbox.h"
#include "template/template.h"

/* What a resume or a shard takes or leaves as a whole. */
struct item {
	STAILQ_ENTRY(item) link;
	size_t size;
	char values[]; /* each ends in a NUL */
};
STAILQ_HEAD(item_queue, item);

struct job_stream {
	struct spool held;
	uint64_t received;
	bool mid_line;
};

struct job {
	TAILQ_ENTRY(job) link;      /* waiting for a slot, then in the relay, then leaving */
	TAILQ_ENTRY(job) side_link; /* lingering, or waiting for another try */
	uint64_t number;
	struct item_queue items;
	size_t value_count;
	size_t weight;     /* the memory that it holds, without input and output */
	struct text input; /* under --pipe */
	size_t input_size;
	const char *refusal; /* why it cannot be started */

	int slot, tries;
	int64_t linger_notice_ms; /* 0 unless it lingers; NEVER once the user was told */
	bool finished;
	struct result result;

	struct job_stream streams[STREAMS];
	int spool_error;
	uint64_t mark; /* the end of its output in the outbox */
};
TAILQ_HEAD(job_queue, job);

struct item *item_new(struct span values);
struct span item_values(const struct item *item);

struct job *job_new(uint64_t number);
void job_add_item(struct job *job, struct item *item);
/* Each of these is valid until it is next called. */
const char *const *job_values(const struct job *job);
const char *const *job_command(const struct job *job, struct template *template);
const char *job_name(const struct job *job); /* for a message */
void job_free(struct job *job);

#endif
