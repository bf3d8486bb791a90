/* Hands jobs to the library, takes in their output and outcomes, and tries them again. */
#ifndef CMD_RUNNER_H
#define CMD_RUNNER_H

#include "output/ordering.h"
#include "output/refusals.h"
#include "run/spec.h"
#include "run/state.h"

/* The sums of some jobs' needs. */
struct taken {
	uint64_t slots, memory;
};

struct runner {
	const struct options *options;
	struct template *template;
	struct run_state *state;
	struct ordering *ordering;
	struct spec_maker specs;
	struct refusals refusals;
	struct job_queue running; /* the jobs that the library has, started or not; oldest first */
	size_t submitted, capacity; /* how many those are, and the most that there may be */
	size_t held_count;          /* how many of them await room on the disk */
	struct job_queue lingering; /* exited, and not yet reported as lingering */
	struct job_queue retrying;  /* in the order in which their next tries are due */
	struct taken by_running, by_retrying;
	bool queues_ahead; /* jobs wait for their slots in the library, and not in weft */
	bool *slot_taken;  /* if the command asks for {%} */
	uint64_t done, failed;
	uint64_t changes;         /* the number of submits and outcomes so far */
	int64_t earliest_exit_ms; /* see SHUTDOWN_LAST_WAIT_MS */
	bool saw_event;           /* during the latest runner_listen */
	bool is_resumable;        /* for the caller to set */
	bool lost_supervisor;     /* the library lost a process; the caller clears it */
	bool scope_is_gone;
};

/* Opens the scope, and with it starts the clock of the run's state. */
void runner_open(struct runner *runner, const struct options *options, struct template *template,
    struct run_state *state, struct ordering *ordering);
/* Gives the job to the ordering.  Once the run is ending, it finishes at once as never started. */
void runner_start(struct runner *runner, struct job *job);
void runner_retry(struct runner *runner); /* does the same for the first job of retrying */
/* Lets held jobs write again if no earlier job is left whose printing could make room. */
void runner_release_held(struct runner *runner);
/* Takes in output and at most one outcome.  Returns false if there was neither. */
bool runner_listen(struct runner *runner);

#endif
