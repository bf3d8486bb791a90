/* The state of the run as a whole: whether it is paused, winding down or being killed, and why. */
#ifndef CMD_STATE_H
#define CMD_STATE_H

#include "job/job.h"
#include "options/options.h"

struct run_state {
	const struct options *options;
	weft_scope *scope;
	weft_cause ending;   /* why no job starts any more, or 0 */
	int64_t deadline_ms; /* NEVER if there is none, or it has passed */
	bool is_paused, is_killing;
	bool is_overdue; /* the deadline has passed */

	/* For --halt.  Jobs are counted only until the run begins to end. */
	uint64_t successes, failures;
	uint64_t total; /* the jobs that have been read */
	bool is_total_final;
	bool needs_total; /* a percentage has been reached, unless there are more jobs */
	bool is_halted;
	bool goal_reached; /* the halt is the end that was hoped for, and no failure of the run */
};

void state_pause(struct run_state *state, bool paused);
void state_wind_down(struct run_state *state, weft_cause cause); /* running jobs may finish */
void state_stop(struct run_state *state, weft_cause cause); /* they are stopped, with the grace */
void state_check_deadline(struct run_state *state);
/* These two halt the run if it is time.  A job is counted after its last try. */
void state_set_total(struct run_state *state, uint64_t jobs, bool is_final);
void state_count_job(struct run_state *state, struct job *job, const struct template *template);

#endif
