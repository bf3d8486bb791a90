/*
 * A map reads its source in the caller, and gives each element a place that it keeps until the
 * consumer has it.  Bounding the places bounds the reading, the tasks and the finished results at
 * once.  A task's tag is its place.
 */
#include <stdlib.h>
#include <sys/param.h>

#include "base/error.h"
#include "caller/spawner.h"
#include "stream/stage.h"

struct map {
	weft_stream stream;
	struct stage stage;
	weft_stream *source;
	weft_fn *fn;
	void *arg;
	bool is_ordered;
	size_t workers, window;
	size_t read, delivered;
	bool is_source_idle, has_read_all;
	struct place *reading; /* for the pull in progress, which may throw */
	struct places waiting; /* for their task or their turn, in input order */
	struct places ready;
};

static void
forward_event(void *context, const weft_event *event)
{
	const weft_run *run = context;
	weft_event untagged = *event;

	untagged.tag = NULL;
	run->watcher(run->context, &untagged);
}

static void
forward_question(void *context, weft_question *question)
{
	const weft_run *run = context;

	question->tag = NULL;
	run->answerer(run->answerer_context, question);
}

static int
start(struct map *map)
{
	weft_run run = *map->stage.run;

	TAILQ_INIT(&map->waiting);
	TAILQ_INIT(&map->ready);
	run.buffer = (int)map->window;
	if (run.watcher != NULL)
		weft_watch(&run, forward_event, map->stage.run);
	if (run.answerer != NULL)
		weft_on_ask(&run, forward_question, map->stage.run);
	return stage_open(
	    &map->stage, &run, (struct handle_options){ .default_limit = (int)map->workers });
}

static void
make_ready(struct map *map, struct place *place)
{
	TAILQ_REMOVE(&map->waiting, place, link);
	TAILQ_INSERT_TAIL(&map->ready, place, link);
}

static void
fill(struct map *map, struct place *place)
{
	place->is_filled = true;
	if (stage_is_fatal(&map->stage, &place->element.outcome))
		stage_fail(&map->stage, ECANCELED);
	if (!map->is_ordered && !place->element.is_last)
		make_ready(map, place);
	while ((place = TAILQ_FIRST(&map->waiting)) != NULL && place->is_filled)
		make_ready(map, place);
}

/* The outcome takes the place of the input, and comes from where that did. */
static void
settle(struct map *map, struct place *place, weft_outcome outcome)
{
	stage_heed_cause(&map->stage, outcome.cause);
	outcome.tag = NULL;
	outcome.source = place->element.outcome.source;
	place->element.outcome = outcome;
	fill(map, place);
}

static void
refuse(struct map *map, struct place *place, int error)
{
	struct verdict verdict = { WEFT_NEVER_STARTED, WEFT_CAUSE_SYSTEM, error };
	weft_outcome outcome;

	if (error == EPIPE)
		verdict = (struct verdict){ WEFT_NEVER_STARTED, WEFT_CAUSE_SCOPE_LOST, 0 };
	outcome_init(&outcome, place->element.outcome.index, verdict);
	settle(map, place, outcome);
}

static void
submit(struct map *map, struct place *place)
{
	const weft_spec spec = {
		.fn = map->fn, .arg = map->arg, .input = place->element.outcome.value, .tag = place
	};
	/* Its index is its position in the input, where some elements get no task. */
	const struct submission submission = {
		.index = place->element.outcome.index, .use = INPUT_COPIED, .direct = -1
	};
	int error = handle_submit_as(map->stage.scope, &spec, &submission) == -1 ? errno : 0;

	element_clear(&place->element);
	if (error != 0)
		refuse(map, place, error);
}

static void
admit(struct map *map, struct place *place)
{
	TAILQ_INSERT_TAIL(&map->waiting, place, link);
	place->element.outcome.index = map->read++;
	if (place->element.outcome.kind == WEFT_COMPLETED)
		submit(map, place);
	else
		fill(map, place);
}

static void
read_one(struct map *map)
{
	struct place *place = map->reading = place_new();
	enum step step = place != NULL ? stream_pull(map->source, &place->element) : STEP_ERROR;

	map->reading = NULL;
	if (step == STEP_ELEMENT) {
		admit(map, place);
		return;
	}
	if (step == STEP_ERROR)
		stage_fail(&map->stage, errno);
	map->is_source_idle = step == STEP_WAIT;
	map->has_read_all = step == STEP_END;
	free(place);
}

static bool
is_reading(const struct map *map)
{
	return !map->has_read_all && map->stage.error == 0;
}

static bool
has_room(const struct map *map)
{
	return is_reading(map) && map->read - map->delivered < map->window;
}

/* What has been read must be on its way before a pull that may block, and the run not stopped. */
static bool
may_pull(struct map *map)
{
	if (!map->source->may_block)
		return true;
	handle_flush(map->stage.scope);
	stage_heed_stop(&map->stage);
	return is_reading(map);
}

static void
refill(struct map *map)
{
	map->is_source_idle = false;
	if (has_room(map))
		stage_heed_stop(&map->stage);
	while (has_room(map) && !map->is_source_idle && may_pull(map))
		read_one(map);
	handle_flush(map->stage.scope);
}

/* Returns whether an element is ready. */
static bool
collect(struct map *map)
{
	weft_outcome outcome;

	while (TAILQ_EMPTY(&map->ready) && stage_take(&map->stage, &outcome))
		settle(map, outcome.tag, outcome);
	return !TAILQ_EMPTY(&map->ready);
}

/* Reused workers are fed in batches, when half of the window's slack has been used. */
static bool
is_well_stocked(const struct map *map)
{
	return map->stage.run->settings.reuse > 1 &&
	    map->read - map->delivered > map->workers + (map->window - map->workers) / 2;
}

static enum step
map_pull(weft_stream *stream, struct element *element)
{
	struct map *map = (struct map *)stream;

	if (map->stage.is_done)
		return stage_end(&map->stage);
	if (map->stage.scope == NULL && start(map) == -1)
		return STEP_ERROR;
	if (!is_well_stocked(map) || !collect(map))
		refill(map);
	if (!collect(map))
		return is_reading(map) || map->delivered < map->read ? STEP_WAIT :
		                                                       stage_end(&map->stage);
	places_pop(&map->ready, element);
	map->delivered++;
	return stage_deliver(&map->stage, element);
}

static void
map_watch(const weft_stream *stream, struct wait *wait)
{
	const struct map *map = (const struct map *)stream;

	stage_watch(&map->stage, wait);
	if (!has_room(map))
		return;
	if (map->is_source_idle) {
		stage_watch_stop(&map->stage, wait);
		map->source->type->watch(map->source, wait);
	} else {
		wait->until = 0;
	}
}

static void
map_marshal(weft_stream *stream, struct marshal *marshal)
{
	struct map *map = (struct map *)stream;

	stage_marshal(&map->stage, marshal);
	/* Under a spawner of its own, the function does not run in the merge's copy of memory. */
	if (map->stage.run->spawner == NULL)
		marshal_function(marshal, (any_function *)map->fn);
	marshal_opaque(marshal, map->arg);
	map->source = marshal_stream(marshal, map->source);
}

static void
map_halt(weft_stream *stream)
{
	struct map *map = (struct map *)stream;

	stage_stop(&map->stage);
	stream_halt(map->source, ECANCELED);
	stage_halt(&map->stage);
	free(map->reading);
	places_clear(&map->waiting);
	places_clear(&map->ready);
}

static void
map_close(weft_stream *stream)
{
	struct map *map = (struct map *)stream;

	weft_free(map->stage.run);
	stream_free(map->source);
}

static const struct stream_type map_type = {
	.size = sizeof(struct map),
	.pull = map_pull,
	.watch = map_watch,
	.marshal = map_marshal,
	.halt = map_halt,
	.close = map_close,
};

static int
configure(struct map *map, const weft_run *settings)
{
	const weft_run *run;

	if (stage_init_for_functions(&map->stage, settings) == -1)
		return -1;
	run = map->stage.run;
	map->workers = run->has_limit ? (size_t)run->limit : WEFT_DEFAULT_MAX_WORKERS;
	map->window = stage_buffer(&map->stage, map->workers);
	if (map->fn == NULL || map->window < map->workers ||
	    (map->arg != NULL && run->spawner != NULL))
		return fail(EINVAL);
	if ((map->fn = spawner_resolve(run->spawner, map->fn)) == NULL)
		return -1;
	/* Order is what needs a buffer, unless one was asked for to feed reused workers ahead. */
	if (!map->is_ordered && (run->settings.reuse == 1 || run->buffer == 0))
		map->window = map->workers;
	return 0;
}

static weft_stream *
map_new(weft_stream *over, weft_fn *fn, void *arg, const weft_run *settings, bool is_ordered)
{
	struct map *map;

	if (stream_take(over) == -1)
		return NULL;
	if ((map = stream_new(&map_type)) == NULL) {
		stream_free(over);
		return NULL;
	}
	map->stream.most_events = HANDLE_POLL_COUNT + 1 + over->most_events;
	map->stream.may_block = over->may_block;
	map->stream.owner = over->owner;
	map->source = over;
	map->fn = fn;
	map->arg = arg;
	map->is_ordered = is_ordered;
	if (configure(map, settings) == 0)
		return &map->stream;
	stream_free(&map->stream);
	return NULL;
}

weft_stream *
weft_map_ordered(weft_stream *over, weft_fn *fn, void *arg, const weft_run *settings)
{
	return map_new(over, fn, arg, settings, true);
}

weft_stream *
weft_map_unordered(weft_stream *over, weft_fn *fn, void *arg, const weft_run *settings)
{
	return map_new(over, fn, arg, settings, false);
}
