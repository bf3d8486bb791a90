/* The run behind a map, a merge or a command, and the error that its stream is to end with. */
#ifndef STREAM_STAGE_H
#define STREAM_STAGE_H

#include "caller/handle.h"
#include "stream/marshal.h"

struct crew {
	weft_run *run;
	weft_scope *scope; /* from the first pull until the halt */
	int64_t deadline_at;
	int error;    /* follows the work that is under way */
	bool is_done; /* the end or the error comes next, whatever is under way */
};

/* Takes a snapshot of the settings, which may be NULL. */
int crew_init(struct crew *crew, const weft_run *settings);
/* The same, for a stream whose tasks are functions. */
int crew_init_for_functions(struct crew *crew, const weft_run *settings);
void crew_travel(struct crew *crew, struct recipe *recipe);
/* The buffer that was set, or the default for that many workers. */
size_t crew_buffer(const struct crew *crew, size_t workers);

/* run is the crew's own, or a shallow copy with changes. */
int crew_open(struct crew *crew, const weft_run *run, struct manner manner);
/* Begins what crew_halt waits for, so that the graces of several stages run together. */
void crew_stop(struct crew *crew);
void crew_halt(struct crew *crew);

/* Whether there was an outcome to take, without waiting. */
bool crew_take(struct crew *crew, weft_outcome *outcome);
/* Adds LINK_POLL_COUNT events. */
void crew_watch(const struct crew *crew, struct wait *wait);
/* For when no outcome may come to tell of a stop.  Adds one event at most. */
void crew_watch_stop(const struct crew *crew, struct wait *wait);

/* The first error stands. */
void crew_fail(struct crew *crew, int error);
/* These fail the crew if the run has been stopped, or if an outcome's cause says that it was. */
void crew_heed_stop(struct crew *crew);
void crew_heed_cause(struct crew *crew, weft_cause cause);

/* Whether cancel-siblings makes this the stream's last element. */
bool crew_is_fatal(const struct crew *crew, const weft_outcome *outcome);
/* The answers to a pull: for an element on its way out, and when there are no more. */
enum step crew_deliver(struct crew *crew, const struct element *element);
enum step crew_end(const struct crew *crew);

#endif
