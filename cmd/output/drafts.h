/* The file of --output while a job writes it, and the rename that gives it its name. */
#ifndef CMD_DRAFTS_H
#define CMD_DRAFTS_H

#include "job/job.h"
#include "output/stage.h"

struct drafts {
	bool takes_stdout; /* the command has no {out} */
	bool is_confined;  /* then no job gets a directory that another has had */
	struct stages stages;
	uint64_t count;
	TAILQ_HEAD(draft_queue, draft) recent; /* have their names, and may yet be taken back */
	int64_t shutdown_ms;                   /* no job that ended since then counts */
	int error;                             /* the first failure to write */
};

void drafts_init(struct drafts *drafts, const struct template *template, bool is_confined);
/* Before each try of a job that has an output_path.  It sets draft_path, or refuses the job. */
void drafts_begin(struct drafts *drafts, struct job *job);
/* Adds its stdout, before that counts as received.  A failure is left in job->unwritten.error. */
void drafts_add(struct drafts *drafts, struct job *job, struct span bytes);
/* After each try, once it has its result, which is changed if the file cannot get its name. */
void drafts_end(struct drafts *drafts, struct job *job);
/* Gives the files of jobs that ended from then on what they held before. */
void drafts_take_back(struct drafts *drafts, int64_t from_ms);
/* Lets the files stand whose jobs ended before then.  Returns when the next ended, or NEVER. */
int64_t drafts_forget(struct drafts *drafts, int64_t before_ms);
void drafts_close(struct drafts *drafts);

#endif
