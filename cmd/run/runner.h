/* The running jobs: hands them to the library, tries them again, and says when to halt. */
#ifndef CMD_CREW_H
#define CMD_CREW_H

#include "output/ordering.h"

struct crew {
	const struct options *options;
	struct template *template;
	struct relay *relay;
	weft_scope *scope;
	const char **environment;
	size_t submitted, capacity; /* jobs whose outcome is awaited, and the most there may be */
	bool *slot_taken;           /* if the command asks for {%} */
	struct job_queue lingering, retrying;
	bool heard, paused;

	uint64_t successes, failures; /* until the run began to end */
	uint64_t done, failed;        /* all along */
	weft_cause ending;            /* why no job starts any more, or 0 */
	int64_t deadline_ms;          /* NEVER if there is none, or it has passed */
	bool killing, goal_reached;
	bool is_overdue; /* the deadline has passed */
	bool has_loss;   /* of a supervising process; for the caller to clear */
	bool scope_is_gone;
};

void crew_open(struct crew *crew, const struct options *options, struct template *template,
    struct relay *relay);
bool crew_has_room(const struct crew *crew);
/* Gives the job to the relay.  Once the run is ending, it finishes at once as never started. */
void crew_start(struct crew *crew, struct job *job);
void crew_retry(struct crew *crew); /* starts the jobs that are due another try */
/* Takes in output and at most one outcome.  Returns false if there was no news. */
bool crew_listen(struct crew *crew);
/* Says which jobs have only background processes left.  Returns when to call again. */
int64_t crew_report_lingering(struct crew *crew);
void crew_check_deadline(struct crew *crew);
void crew_pause(struct crew *crew, bool paused);
void crew_wind_down(struct crew *crew, weft_cause cause); /* the running jobs may finish */
void crew_stop(struct crew *crew, weft_cause cause);      /* they are stopped, with the grace */
void crew_kill(struct crew *crew);                        /* after a stop: skips the grace */
void crew_close(struct crew *crew);

#endif
