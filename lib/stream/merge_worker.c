/* This runs in a worker, which may be confined: on its channel it only reads and writes. */
#include "stream/merge_worker.h"

#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "stream/marshal.h"

struct pump {
	const struct pump_orders *orders;
	weft_stream *source;
	pid_t worker;
	enum pump_mode mode;
	uint64_t credits;
};

static int
send_news(const struct pump *pump, enum notice_type type, uint64_t number)
{
	struct notice notice = { .type = type, .number = number };

	return fd_write_all(pump->orders->channel, &(struct iovec){ &notice, sizeof(notice) }, 1);
}

static int
send_outcome(const struct pump *pump, enum notice_type type, const weft_outcome *outcome)
{
	struct notice notice = {
		type,
		outcome->index,
		{ outcome->value.size, outcome->output.size, outcome->diagnostics.size },
		{ { outcome->kind, outcome->cause, outcome->code }, outcome->started_ns,
		    outcome->wall_ns, { outcome->cpu_ns, outcome->peak_rss, outcome->leftovers },
		    outcome->cut_short },
	};
	struct iovec parts[] = {
		{ &notice, sizeof(notice) },
		{ (void *)outcome->value.data, outcome->value.size },
		{ (void *)outcome->output.data, outcome->output.size },
		{ (void *)outcome->diagnostics.data, outcome->diagnostics.size },
	};

	return fd_write_all(pump->orders->channel, parts, 1 + PART_COUNT);
}

static int
send_element(struct pump *pump, struct element *element)
{
	weft_outcome *outcome = &element->outcome;
	int result;

	if (outcome->value.size + outcome->output.size + outcome->diagnostics.size >
	    pump->orders->quota)
		element_spoil(element, WEFT_CAUSE_QUOTA, WEFT_OUTPUT_BYTES);
	result =
	    send_outcome(pump, element->is_last ? NOTICE_LAST_ELEMENT : NOTICE_ELEMENT, outcome);
	element_clear(element);
	pump->credits--;
	return result;
}

static int
await_credit(struct pump *pump)
{
	uint32_t grants[256];

	while (pump->credits == 0) {
		ssize_t size =
		    TEMP_FAILURE_RETRY(read(pump->orders->channel, grants, sizeof(grants)));

		if (size <= 0)
			return size == 0 ? fail(EPIPE) : -1;
		for (size_t i = 0; i < (size_t)size / sizeof(*grants); i++)
			pump->credits += grants[i];
	}
	return 0;
}

static int
await_source(struct pump *pump)
{
	if (pump->mode != PUMP_TAKING_TURNS) {
		stream_wait(pump->source);
		return 0;
	}
	if (send_news(pump, NOTICE_IDLE, pump->credits) == -1)
		return -1;
	pump->credits = 0;
	stream_wait(pump->source);
	return send_news(pump, NOTICE_READY, 0);
}

/* A racer that has died gets no more credit, but how it ends is still to be told. */
static int
await_end(const struct pump *pump)
{
	struct element element;
	int result;

	while ((result = stream_next(pump->source, &element)) == 1)
		element_clear(&element);
	return result;
}

/* 1 to go on, 0 at the end, or -1. */
static int
pump_once(struct pump *pump)
{
	struct element element;
	enum step step = await_credit(pump) == 0 ? stream_pull(pump->source, &element) : STEP_ERROR;

	/* If a pull forks and both copies return, only the original reports. */
	if (pump->source->may_block && getpid() != pump->worker)
		return 0;
	if (step == STEP_WAIT)
		return await_source(pump) == 0 ? 1 : -1;
	if (step != STEP_ELEMENT)
		return step;
	if (send_element(pump, &element) == -1)
		return -1;
	if (pump->mode == PUMP_RACING) {
		if (element.is_last)
			return await_end(pump);
		pump->mode = PUMP_STEADY;
	}
	return 1;
}

int
pump_main(weft_task *task, void *unused)
{
	/* The input is this worker's own copy, so the source may live in it. */
	struct pump_orders *orders = (struct pump_orders *)weft_input(task).data;
	struct recipe recipe = {
		.stage = RECIPE_UNPACK,
		.spawner = orders->spawner,
		.cursor = (char *)(orders + 1),
	};
	struct pump pump = {
		.orders = orders,
		.source = recipe_stream(&recipe, orders->source),
		.worker = getpid(),
		.mode = orders->mode,
	};
	int result;

	(void)unused;
	if (recipe.error != 0)
		return recipe.error;
	while ((result = pump_once(&pump)) == 1)
		continue;
	return result == 0 ? 0 : errno;
}
