/* The run behind a map, a merge or a command, and the error that its stream is to end with. */
#ifndef STREAM_STAGE_H
#define STREAM_STAGE_H

#include "caller/handle.h"
#include "stream/marshal.h"

struct stage {
	weft_run *run;
	weft_scope *scope; /* from the first pull until the halt */
	int64_t deadline_at;
	int error;    /* follows the work that is under way */
	bool is_done; /* the end or the error comes next, whatever is under way */
};

/* Takes a snapshot of the settings, which may be NULL. */
int stage_init(struct stage *stage, const weft_run *settings);
/* The same, for a stream whose tasks are functions. */
int stage_init_for_functions(struct stage *stage, const weft_run *settings);
void stage_marshal(struct stage *stage, struct marshal *marshal);
/* The buffer that was set, or the default for that many workers. */
size_t stage_buffer(const struct stage *stage, size_t workers);

/* run is the stage's own, or a shallow copy with changes. */
int stage_open(struct stage *stage, const weft_run *run, struct handle_options options);
/* Begins what stage_halt waits for, so that the graces of several stages run together. */
void stage_stop(struct stage *stage);
void stage_halt(struct stage *stage);

/* Whether there was an outcome to take, without waiting. */
bool stage_take(struct stage *stage, weft_outcome *outcome);
/* Adds HANDLE_POLL_COUNT events. */
void stage_watch(const struct stage *stage, struct wait *wait);
/* For when no outcome may come to tell of a stop.  Adds one event at most. */
void stage_watch_stop(const struct stage *stage, struct wait *wait);

/* The first error stands. */
void stage_fail(struct stage *stage, int error);
/* These fail the stage if the run has been stopped, or if an outcome's cause says that it was. */
void stage_heed_stop(struct stage *stage);
void stage_heed_cause(struct stage *stage, weft_cause cause);

/* Whether cancel-siblings makes this the stream's last element. */
bool stage_is_fatal(const struct stage *stage, const weft_outcome *outcome);
/* The answers to a pull: for an element on its way out, and when there are no more. */
enum step stage_deliver(struct stage *stage, const struct element *element);
enum step stage_end(const struct stage *stage);

#endif
