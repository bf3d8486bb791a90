/*
 * A merge has a task for each source, and queues the elements as they come up the tasks' channels.
 * A task's outcome comes only when its worker is dead, so by then its channel holds all that it
 * will.  That outcome is how a source ends: well, with an error, or with one more element.
 *
 * A race is a merge that gives each source a single pull, and keeps the first to make use of it.
 */
#include <limits.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/error.h"
#include "stream/merge_source.h"

#define NOBODY SIZE_MAX

struct merge {
	weft_stream stream;
	struct stage stage;
	weft_stream **sources; /* each is closed, and NULL, once its worker is gone */
	size_t count;
	bool is_race;

	struct merge_source *ends;
	struct pollfd *channels; /* -1 for a source that is no longer heard */
	size_t opened, running;
	struct credit_pool pool;
	struct places arrived;
	size_t winner;
	int racer_error;   /* of the first source that failed before any had won */
	bool is_giving_up; /* it has stopped the run itself */
};

static bool
is_undecided(const struct merge *merge)
{
	return merge->is_race && merge->winner == NOBODY;
}

static bool
has_lost(const struct merge *merge, size_t source)
{
	return merge->winner != NOBODY && merge->winner != source;
}

static int
open_ends(struct merge *merge)
{
	enum merge_mode mode = merge->is_race ? MERGE_RACING : MERGE_STEADY;

	if (merge->pool.total < merge->count)
		mode = MERGE_TAKING_TURNS;
	for (size_t i = 0; i < merge->count; i++) {
		struct merge_source *end = &merge->ends[merge->opened++];

		if (merge_source_open(end, &merge->stage, merge->sources[i], mode) == -1)
			return -1;
		merge->channels[i] = (struct pollfd){ .fd = end->channel, .events = POLLIN };
		end->holder.takes_batches = merge->sources[i]->type->pull_at_hand != NULL;
		credit_join(&merge->pool, &end->holder);
	}
	merge->running = merge->count;
	credit_divide(&merge->pool);
	return 0;
}

static int
start(struct merge *merge)
{
	weft_run run = *merge->stage.run;

	TAILQ_INIT(&merge->arrived);
	credit_init(&merge->pool,
	    merge->is_race ? merge->count : stage_buffer(&merge->stage, merge->count));
	run.buffer = 0;
	weft_limit(&run, (int)merge->count);
	run.settings.never_waits = true;
	/* The policy is applied to the elements, as they are delivered. */
	if (stage_open(&merge->stage, &run, (struct handle_options){ .keeps_going = true }) == -1 ||
	    (merge->ends = calloc(merge->count, sizeof(*merge->ends))) == NULL ||
	    (merge->channels = calloc(merge->count, sizeof(*merge->channels))) == NULL)
		return -1;
	return open_ends(merge);
}

/* What the workers have sent by now is still delivered. */
static void
give_up(struct merge *merge, int error)
{
	stage_fail(&merge->stage, error);
	stage_stop(&merge->stage);
	merge->is_giving_up = true;
}

static void
grant(struct merge *merge)
{
	struct credit_holder *next;
	size_t amount;

	while (merge->stage.error == 0 && (next = credit_next(&merge->pool, &amount)) != NULL) {
		if (merge_source_grant((struct merge_source *)next, amount) == 0)
			credit_give(&merge->pool, next, amount);
		else if (errno != EAGAIN && errno != EPIPE)
			give_up(merge, errno);
	}
}

static void
dismiss(struct merge *merge, size_t source)
{
	merge->channels[source].fd = -1;
	if (handle_abandon(merge->stage.scope, source) == -1 && errno != ESRCH)
		give_up(merge, errno);
}

/* Only news of deaths has been queued so far, and it goes with the losers and their credits. */
static void
crown(struct merge *merge, size_t winner)
{
	struct credit_holder *holder = &merge->ends[winner].holder;

	merge->winner = winner;
	places_clear(&merge->arrived);
	for (size_t i = 0; i < merge->count; i++)
		if (i != winner)
			dismiss(merge, i);
	credit_init(&merge->pool, stage_buffer(&merge->stage, merge->count));
	*holder = (struct credit_holder){ .takes_batches = holder->takes_batches };
	credit_join(&merge->pool, holder);
	credit_give(&merge->pool, holder, 1);
	credit_divide(&merge->pool);
}

static int
take_element(struct merge *merge, size_t source, const struct frame *frame)
{
	struct element *element;

	if (is_undecided(merge) && frame->type == FRAME_OUTCOME)
		crown(merge, source);
	if ((element = places_push(&merge->arrived)) == NULL)
		return -1;
	merge_source_take_element(&merge->ends[source], element);
	element->outcome.source = source;
	return 0;
}

static void
take_news(struct merge *merge, struct merge_source *end, const struct frame *frame)
{
	end->holder.is_idle = frame->type == FRAME_IDLE;
	credit_return(&merge->pool, &end->holder, merge_source_take_news(end));
}

static int
take_frames(struct merge *merge, size_t source)
{
	uint64_t quota = merge->stage.run->settings.quota[WEFT_OUTPUT_BYTES];
	struct merge_source *end = &merge->ends[source];
	struct frame frame;
	int result;

	while ((result = merge_source_peek(end, quota, &frame)) == 1) {
		if (!frame_is_element(&frame))
			take_news(merge, end, &frame);
		else if (take_element(merge, source, &frame) == -1)
			return -1;
	}
	if (result == -1) {
		end->is_garbled = true;
		dismiss(merge, source);
	}
	return 0;
}

/* Returns whether there may be more to hear. */
static bool
hear(struct merge *merge, size_t source)
{
	struct merge_source *end = &merge->ends[source];
	int result = merge->channels[source].fd != -1 ? inbox_read(&end->inbox, end->channel) : 0;

	if (result == 0 || (result == 1 && take_frames(merge, source) == 0))
		return result == 1;
	if (errno != EPIPE)
		give_up(merge, errno);
	merge->channels[source].fd = -1;
	return false;
}

static void
hear_all(struct merge *merge)
{
	if (TEMP_FAILURE_RETRY(poll(merge->channels, merge->count, 0)) == -1) {
		give_up(merge, errno);
		return;
	}
	for (size_t i = 0; i < merge->count; i++)
		if (merge->channels[i].revents != 0)
			hear(merge, i);
}

/* Takes over the outcome's bytes. */
static void
tell_death(struct merge *merge, size_t source, weft_outcome *outcome)
{
	struct merge_source *end = &merge->ends[source];
	struct element *element = places_push(&merge->arrived);

	if (element == NULL) {
		outcome_clear(outcome);
		give_up(merge, ENOMEM);
		return;
	}
	*element = (struct element){ .outcome = *outcome, .is_last = true };
	if (end->is_garbled)
		element_spoil(element, WEFT_CAUSE_SYSTEM, EPROTO);
	stage_heed_cause(&merge->stage, element->outcome.cause);
	element->outcome.index = end->received;
	element->outcome.source = source;
	credit_give(&merge->pool, &end->holder, 1);
}

static void
note_source_error(struct merge *merge, int error)
{
	if (!is_undecided(merge))
		give_up(merge, error);
	else if (merge->racer_error == 0)
		merge->racer_error = error;
}

static bool
has_died(const struct merge *merge, const weft_outcome *outcome)
{
	if (merge->ends[outcome->index].is_garbled)
		return true;
	return outcome->cause != WEFT_CAUSE_RETURNED &&
	    !(merge->is_giving_up && outcome->cause == WEFT_CAUSE_CANCELLED);
}

static void
judge(struct merge *merge, size_t source, weft_outcome *outcome)
{
	struct merge_source *end = &merge->ends[source];

	credit_leave(&merge->pool, &end->holder);
	credit_return(&merge->pool, &end->holder, end->unused);
	/* The credit of a racer that drops out is no use to the others. */
	if (!is_undecided(merge))
		credit_divide(&merge->pool);
	if (outcome->cause == WEFT_CAUSE_RETURNED && !merge->is_giving_up)
		end->is_garbled |= buffer_size(&end->inbox) > 0 || end->stored > 0;
	if (has_died(merge, outcome)) {
		tell_death(merge, source, outcome);
		return;
	}
	if (outcome->kind == WEFT_FAILED)
		note_source_error(merge, outcome->code > 0 ? outcome->code : EPROTO);
	outcome_clear(outcome);
}

static void
retire(struct merge *merge, weft_outcome *outcome)
{
	size_t source = outcome->index;
	weft_stream *stream = merge->sources[source];

	while (hear(merge, source))
		continue;
	if (has_lost(merge, source))
		outcome_clear(outcome);
	else
		judge(merge, source, outcome);
	merge->channels[source].fd = -1;
	merge_source_close(&merge->ends[source]);
	merge->sources[source] = NULL;
	merge->running--;
	stream_free(stream);
}

/* A race delivers nothing until its losers are gone. */
static bool
may_deliver(const struct merge *merge)
{
	bool has_winner_left = merge->winner != NOBODY && merge->sources[merge->winner] != NULL;

	return !TAILQ_EMPTY(&merge->arrived) &&
	    (!merge->is_race || merge->running == (has_winner_left ? 1 : 0));
}

static void
gather(struct merge *merge)
{
	weft_outcome outcome;

	hear_all(merge);
	while (merge->running > 0 && stage_take(&merge->stage, &outcome))
		retire(merge, &outcome);
	grant(merge);
}

static enum step
deliver(struct merge *merge, struct element *element)
{
	places_pop(&merge->arrived, element);
	credit_return(&merge->pool, &merge->ends[element->outcome.source].holder, 1);
	/* The last of one source may not be the last of all. */
	element->is_last &= merge->is_race || merge->count == 1;
	return stage_deliver(&merge->stage, element);
}

static enum step
merge_pull(weft_stream *stream, struct element *element)
{
	struct merge *merge = (struct merge *)stream;

	if (merge->stage.is_done)
		return stage_end(&merge->stage);
	if (merge->stage.scope == NULL && start(merge) == -1)
		return STEP_ERROR;
	grant(merge);
	if (!may_deliver(merge))
		gather(merge);
	if (may_deliver(merge))
		return deliver(merge, element);
	if (merge->running > 0)
		return STEP_WAIT;
	if (is_undecided(merge))
		stage_fail(&merge->stage, merge->racer_error);
	return stage_end(&merge->stage);
}

static void
merge_watch(const weft_stream *stream, struct wait *wait)
{
	const struct merge *merge = (const struct merge *)stream;

	stage_watch(&merge->stage, wait);
	for (size_t i = 0; i < merge->count; i++)
		if (merge->channels[i].fd != -1)
			wait_for(wait, merge->channels[i].fd);
}

static void
merge_marshal(weft_stream *stream, struct marshal *marshal)
{
	struct merge *merge = (struct merge *)stream;

	stage_marshal(&merge->stage, marshal);
	if (merge->stage.scope != NULL)
		return;
	merge->sources =
	    marshal_block(marshal, merge->sources, merge->count * sizeof(weft_stream *));
	for (size_t i = 0; i < merge->count; i++)
		merge->sources[i] = marshal_stream(marshal, merge->sources[i]);
}

static void
merge_halt(weft_stream *stream)
{
	struct merge *merge = (struct merge *)stream;

	stage_halt(&merge->stage);
	for (size_t i = 0; i < merge->opened; i++)
		merge_source_close(&merge->ends[i]);
	free(merge->ends);
	free(merge->channels);
	places_clear(&merge->arrived);
}

static void
merge_close(weft_stream *stream)
{
	struct merge *merge = (struct merge *)stream;
	weft_stream *sources = stream_chain(merge->sources, merge->count);

	free(merge->sources);
	weft_free(merge->stage.run);
	stream_free_chain(sources);
}

static const struct stream_type merge_type = {
	.size = sizeof(struct merge),
	.pull = merge_pull,
	.watch = merge_watch,
	.marshal = merge_marshal,
	.halt = merge_halt,
	.close = merge_close,
};

/* Only on success do the sources become the merge's. */
static int
configure(struct merge *merge, weft_stream *const *streams, size_t count, const weft_run *settings)
{
	weft_run run;

	/* A merge has a worker for each source, so its buffer may well be below the limit. */
	if (settings != NULL) {
		run = *settings;
		run.limit = MIN(run.limit, 1);
		settings = &run;
	}
	if (count > INT_MAX)
		return fail(EINVAL);
	if (stage_init_for_functions(&merge->stage, settings) == -1 ||
	    (merge->sources = calloc(MAX(count, 1), sizeof(weft_stream *))) == NULL)
		return -1;
	for (size_t i = 0; i < count; i++) {
		if (merge_source_check(streams[i], merge->stage.run) == -1)
			return -1;
		merge->sources[i] = streams[i];
	}
	merge->count = count;
	merge->stage.is_done = count == 0;
	merge->stream.most_events = HANDLE_POLL_COUNT + count;
	merge->winner = NOBODY;
	return 0;
}

static weft_stream *
merge_new(weft_stream *const *streams, size_t count, const weft_run *settings, bool is_race)
{
	struct merge *merge;

	if (stream_take_all(streams, count) == -1)
		return NULL;
	if ((merge = stream_new(&merge_type)) != NULL &&
	    configure(merge, streams, count, settings) == 0) {
		merge->is_race = is_race;
		return &merge->stream;
	}
	stream_free((weft_stream *)merge);
	stream_free_chain(stream_chain(streams, count));
	return NULL;
}

weft_stream *
weft_merge(weft_stream *const *streams, size_t count, const weft_run *settings)
{
	return merge_new(streams, count, settings, false);
}

weft_stream *
weft_race_streams(weft_stream *const *streams, size_t count, const weft_run *settings)
{
	return merge_new(streams, count, settings, true);
}
