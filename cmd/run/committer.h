/* The end of each job: sees its output written or kept, and then logs and counts it. */
#ifndef CMD_COMMITTER_H
#define CMD_COMMITTER_H

#include "log/kept.h"
#include "log/printed.h"
#include "log/undo.h"
#include "output/summary.h"
#include "run/records.h"

struct committer {
	const struct options *options;
	struct summary *summary;
	struct joblog *log;
	struct records *records;
	bool takes_back;   /* jobs that a shutdown ended must not stay logged as done */
	bool is_resumable; /* if not, undo, kept and printed are unused */
	struct undo undo;
	struct kept kept;
	struct sidecar printed;

	struct job_queue unlogged; /* jobs whose output is in the writer */
	size_t count, item_bytes;  /* of the jobs in that queue */
	bool is_recorded;          /* the first has its records, and lacks only its row */
	struct job_records added;  /* the records of that first job */
	TAILQ_HEAD(commit_queue, commit) recent; /* logged jobs that may be taken back */
	int64_t shutdown_ms; /* jobs that ended from then on count as interrupted */
	int keep_error;
};

/* Repairs the output of the last run.  Exits with a message if it cannot be continued. */
void committer_open(struct committer *committer, const struct options *options, struct joblog *log,
    struct summary *summary, struct records *records);
/* Fetches the output of a job that finished in an earlier run. */
void committer_fetch(struct committer *committer, struct job *job);
void committer_add(struct committer *committer, struct job *job); /* from the ordering */
/* Writes output and logs jobs, for a short while. */
void committer_work(struct committer *committer);
bool committer_is_due(const struct committer *committer); /* can a job be logged now? */
/*
 * Records the jobs that ended at from_ms or later as interrupted, even if they have been logged.
 * running is the first job of the ordering, which may have printed some output already.
 */
void committer_take_back(struct committer *committer, int64_t from_ms, struct job *running);
/* Lets go of jobs that ended before that time, and returns when the next one did, or NEVER. */
int64_t committer_forget(struct committer *committer, int64_t before_ms);
void committer_close(struct committer *committer, bool will_resume, bool ended_early);

#endif
