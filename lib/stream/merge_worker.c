/* This runs in a worker, which may be confined: on its channel it only reads and writes. */
#include "stream/merge_worker.h"

#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "caller/frames.h"
#include "stream/marshal.h"

struct merge_worker {
	const struct merge_input *input;
	weft_stream *source;
	pid_t worker;
	enum merge_mode mode;
	uint64_t credits;
};

static int
send_news(const struct merge_worker *self, enum notice_type type, uint64_t number)
{
	struct notice notice = { .type = type, .number = number };

	return fd_write_all(self->input->channel, &(struct iovec){ &notice, sizeof(notice) }, 1);
}

static int
send_outcome(const struct merge_worker *self, enum notice_type type, const weft_outcome *outcome)
{
	struct notice notice = {
		type,
		outcome->index,
		{ outcome->value.size, outcome->output.size, outcome->diagnostics.size },
		outcome_to_summary(outcome),
		outcome->trace != NULL ? sizeof(struct trace) : 0,
	};
	struct trace trace;
	struct iovec parts[] = {
		{ &notice, sizeof(notice) },
		{ (void *)outcome->value.data, outcome->value.size },
		{ (void *)outcome->output.data, outcome->output.size },
		{ (void *)outcome->diagnostics.data, outcome->diagnostics.size },
		{ &trace, (size_t)notice.trace_size },
	};

	if (outcome->trace != NULL)
		frames_pack(&trace, outcome->trace);
	return fd_write_all(self->input->channel, parts, 2 + PART_COUNT);
}

static int
send_element(struct merge_worker *self, struct element *element)
{
	weft_outcome *outcome = &element->outcome;
	int result;

	if (outcome->value.size + outcome->output.size + outcome->diagnostics.size >
	    self->input->quota)
		element_spoil(element, WEFT_CAUSE_QUOTA, WEFT_OUTPUT_BYTES);
	result =
	    send_outcome(self, element->is_last ? NOTICE_LAST_ELEMENT : NOTICE_ELEMENT, outcome);
	element_clear(element);
	self->credits--;
	return result;
}

static int
await_credit(struct merge_worker *self)
{
	uint32_t grants[256];

	while (self->credits == 0) {
		ssize_t size =
		    TEMP_FAILURE_RETRY(read(self->input->channel, grants, sizeof(grants)));

		if (size <= 0)
			return size == 0 ? fail(EPIPE) : -1;
		for (size_t i = 0; i < (size_t)size / sizeof(*grants); i++)
			self->credits += grants[i];
	}
	return 0;
}

static int
await_source(struct merge_worker *self)
{
	if (self->mode != MERGE_TAKING_TURNS) {
		stream_wait(self->source);
		return 0;
	}
	if (send_news(self, NOTICE_IDLE, self->credits) == -1)
		return -1;
	self->credits = 0;
	stream_wait(self->source);
	return send_news(self, NOTICE_READY, 0);
}

/* A racer that has died gets no more credit, but how it ends is still to be told. */
static int
await_end(const struct merge_worker *self)
{
	struct element element;
	int result;

	while ((result = stream_next(self->source, &element)) == 1)
		element_clear(&element);
	return result;
}

/* 1 to go on, 0 at the end, or -1. */
static int
pull_once(struct merge_worker *self)
{
	struct element element;
	enum step step = await_credit(self) == 0 ? stream_pull(self->source, &element) : STEP_ERROR;

	/* If a pull forks and both copies return, only the original reports. */
	if (self->source->may_block && getpid() != self->worker)
		return 0;
	if (step == STEP_WAIT)
		return await_source(self) == 0 ? 1 : -1;
	if (step != STEP_ELEMENT)
		return step;
	if (send_element(self, &element) == -1)
		return -1;
	if (self->mode == MERGE_RACING) {
		if (element.is_last)
			return await_end(self);
		self->mode = MERGE_STEADY;
	}
	return 1;
}

int
merge_worker_main(weft_task *task, void *unused)
{
	/* The input is this worker's own copy, so the source may live in it. */
	struct merge_input *input = (struct merge_input *)weft_input(task).data;
	struct marshal marshal = {
		.pass = MARSHAL_UNPACK,
		.spawner = input->spawner,
		.cursor = (char *)(input + 1),
	};
	struct merge_worker self = {
		.input = input,
		.source = marshal_stream(&marshal, input->source),
		.worker = getpid(),
		.mode = input->mode,
	};
	int result;

	(void)unused;
	if (marshal.error != 0)
		return marshal.error;
	while ((result = pull_once(&self)) == 1)
		continue;
	return result == 0 ? 0 : errno;
}
