/* The file of --output while a job writes it, and the rename that gives it its name. */
#ifndef CMD_DRAFTS_H
#define CMD_DRAFTS_H

#include "job/job.h"
#include "output/stage.h"

struct drafts {
	bool takes_stdout; /* the command has no {out} */
	bool is_confined;  /* if so, no job reuses the directory of another */
	struct stages stages;
	uint64_t count;
	TAILQ_HEAD(draft_queue, draft) recent; /* renamed, but may yet be taken back */
	int64_t shutdown_ms; /* jobs that ended from then on do not get their files renamed */
	int error;           /* the first failure to write */
};

void drafts_init(struct drafts *drafts, const struct template *template, bool is_confined);
/* Call it before each try of a job that has an output_path.  It sets draft_path, or refuses it. */
void drafts_begin(struct drafts *drafts, struct job *job);
/* Adds stdout, before that counts as received.  A failure is left in job->unwritten.error. */
void drafts_add(struct drafts *drafts, struct job *job, struct span bytes);
/* Call it once a try has its result.  It changes that if the file cannot get its name. */
void drafts_end(struct drafts *drafts, struct job *job);
/* Restores the older files that were replaced by jobs which ended at from_ms or later. */
void drafts_take_back(struct drafts *drafts, int64_t from_ms);
/* Drops the backups of jobs that ended before then.  Returns when the next job ended, or NEVER. */
int64_t drafts_forget(struct drafts *drafts, int64_t before_ms);
void drafts_close(struct drafts *drafts);

#endif
