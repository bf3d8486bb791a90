/* The running jobs: hands them to the library, tries them again, and says when to halt. */
#ifndef CMD_RUNNER_H
#define CMD_RUNNER_H

#include "output/ordering.h"
#include "output/refusals.h"
#include "run/halt.h"
#include "run/spec.h"

struct runner {
	const struct options *options;
	struct template *template;
	struct ordering *ordering;
	weft_scope *scope;
	struct spec_maker specs;
	struct refusals refusals;
	size_t submitted, capacity; /* jobs whose outcome is awaited, and the most there may be */
	bool *slot_taken;           /* if the command asks for {%} */
	struct job_queue running;   /* those, the oldest first */
	struct job *first_queued;   /* of them that the library has no slot for yet, or NULL */
	struct job_queue lingering;
	struct job_queue retrying; /* in the order that they are due */
	size_t retry_count;
	size_t held_count;        /* of the running that await room on the disk */
	int64_t recall_ms;        /* when to take back the queued, or NEVER */
	size_t recalled;          /* those, until their outcomes have come */
	uint64_t changes;         /* starts and ends so far */
	int64_t earliest_exit_ms; /* by when a shutdown that ended the last jobs would have reached
	                             weft */
	bool heard, paused;
	bool is_resumable; /* for the caller to set */

	struct halt_count halt; /* until the run began to end */
	uint64_t done, failed;  /* all along */
	weft_cause ending;      /* why no job starts any more, or 0 */
	int64_t deadline_ms;    /* NEVER if there is none, or it has passed */
	bool killing, is_halted;
	bool is_overdue; /* the deadline has passed */
	bool has_loss;   /* of a supervising process; for the caller to clear */
	bool scope_is_gone;
};

void runner_open(struct runner *runner, const struct options *options, struct template *template,
    struct ordering *ordering);
/* Gives the job to the ordering.  Once the run is ending, it finishes at once as never started. */
void runner_start(struct runner *runner, struct job *job);
/* The same for the first of those that are retrying. */
void runner_retry(struct runner *runner);
/* Tells how many jobs have been read, for a percentage in --halt. */
void runner_set_total(struct runner *runner, uint64_t jobs, bool is_final);
/* Stops the youngest job, to be started again later.  Returns false if none can be spared now. */
bool runner_evict(struct runner *runner);
void runner_release_held(struct runner *runner); /* those that no longer have output ahead */
void runner_report_running(const struct runner *runner);
/* Starts no more jobs.  From then on runner_recall must be called, which returns when next. */
void runner_drain(struct runner *runner);
int64_t runner_recall(struct runner *runner);
/* Takes in output and at most one outcome.  Returns false if there was no news. */
bool runner_listen(struct runner *runner);
/* Says which jobs have only background processes left.  Returns when to call again. */
int64_t runner_report_lingering(struct runner *runner);
void runner_check_deadline(struct runner *runner);
void runner_pause(struct runner *runner, bool paused);
void runner_wind_down(struct runner *runner, weft_cause cause); /* the running jobs may finish */
void runner_stop(struct runner *runner, weft_cause cause); /* they are stopped, with the grace */
void runner_kill(struct runner *runner);                   /* after a stop: skips the grace */

#endif
