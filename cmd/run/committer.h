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
	bool takes_back;   /* a resume could be misled by a job that a shutdown ended */
	bool is_resumable; /* otherwise the next three are unused */
	struct undo undo;
	struct kept kept;
	struct sidecar printed;

	struct job_queue unlogged;               /* their output is in the writer */
	size_t count, item_bytes;                /* of those */
	bool is_recorded;                        /* the first of them is, and awaits only its row */
	struct job_records added;                /* for that one */
	TAILQ_HEAD(commit_queue, commit) recent; /* of the logged that may yet be taken back */
	int64_t shutdown_ms;                     /* no job that ended since then counts */
	int keep_error;
};

/* Repairs the output of the last run.  Exits with a message if it cannot be continued. */
void committer_open(struct committer *committer, const struct options *options, struct joblog *log,
    struct summary *summary, struct records *records);
/* Fetches the output of a job that finished in an earlier run. */
void committer_fetch(struct committer *committer, struct job *job);
void committer_add(struct committer *committer, struct job *job); /* from the ordering */
void committer_work(struct committer *committer); /* writes and settles, for a short while */
bool committer_is_due(
    const struct committer *committer); /* can a job be settled without waiting? */
/*
 * Puts the jobs that ended from then on down as interrupted, even if they have been logged.
 * running is the first job of the ordering, whose output may have been begun.
 */
void committer_take_back(struct committer *committer, int64_t from_ms, struct job *running);
void committer_close(struct committer *committer, bool will_resume, bool ended_early);

#endif
