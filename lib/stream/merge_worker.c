#include "stream/merge_worker.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "caller/frames.h"
#include "proto/packed.h"
#include "stream/marshal.h"
#include "worker/direct.h"
#include "worker/task.h"

struct merge_worker {
	const struct merge_input *input;
	weft_stream *source;
	int channel;
	pid_t worker;
	enum merge_mode mode;
	uint32_t credits;
	size_t batched; /* how much of batch is still to be sent */
};

/* Small elements that a source has at hand go up in one system call. */
static char batch[32 << 10];

static int
send_news(const struct merge_worker *self, enum frame_type type, weft_bytes body)
{
	return direct_send(self->channel, 0, &(struct direct_frame){ type, body }, 1);
}

static int
send_outcome(const struct merge_worker *self, enum frame_type type, const weft_outcome *outcome)
{
	struct traced_conclusion last;
	const struct direct_frame frames[] = {
		{ FRAME_VALUE, outcome->value },
		{ FRAME_STDOUT, outcome->output },
		{ FRAME_STDERR, outcome->diagnostics },
		{ type,
		    { &last, outcome->trace != NULL ? sizeof(last) : sizeof(last.conclusion) } },
	};

	last.conclusion = outcome_to_conclusion(outcome);
	if (outcome->trace != NULL)
		frames_pack(&last.trace, outcome->trace);
	return direct_send(self->channel, outcome->index, frames, STORED_COUNT + 1);
}

static int
send_batch(struct merge_worker *self)
{
	size_t size = self->batched;

	self->batched = 0;
	return direct_send_frames(self->channel, batch, size);
}

static void
batch_frame(struct merge_worker *self, enum frame_type type, size_t index, weft_bytes body)
{
	const struct frame head = { type, (uint32_t)body.size, index };

	memcpy(mempcpy(batch + self->batched, &head, sizeof(head)), body.data, body.size);
	self->batched += sizeof(head) + body.size;
}

/* Returns false unless the outcome is a bare value for which the batch has room. */
static bool
batch_outcome(struct merge_worker *self, enum frame_type type, const weft_outcome *outcome)
{
	const struct conclusion conclusion = outcome_to_conclusion(outcome);

	if (outcome->output.size > 0 || outcome->diagnostics.size > 0 || outcome->trace != NULL ||
	    2 * sizeof(struct frame) + outcome->value.size + sizeof(conclusion) >
	        sizeof(batch) - self->batched)
		return false;
	if (outcome->value.size > 0)
		batch_frame(self, FRAME_VALUE, outcome->index, outcome->value);
	batch_frame(self, type, outcome->index, (weft_bytes){ &conclusion, sizeof(conclusion) });
	return true;
}

static int
send_element(struct merge_worker *self, struct element *element)
{
	enum frame_type type = element->is_last ? FRAME_LAST_OUTCOME : FRAME_OUTCOME;
	weft_outcome *outcome = &element->outcome;
	int result = 0;

	if (outcome->value.size + outcome->output.size + outcome->diagnostics.size >
	    self->input->quota)
		element_spoil(element, WEFT_CAUSE_QUOTA, WEFT_OUTPUT_BYTES);
	if (!batch_outcome(self, type, outcome) && (result = send_batch(self)) == 0)
		result = send_outcome(self, type, outcome);
	element_clear(element);
	self->credits--;
	return result;
}

/* Nothing stays in the batch during a real pull, which could block or crash. */
static int
send_all_at_hand(struct merge_worker *self)
{
	const struct stream_type *type = self->source->type;
	struct element element;

	while (self->credits > 0 && type->pull_at_hand != NULL &&
	    type->pull_at_hand(self->source, &element) == STEP_ELEMENT)
		if (send_element(self, &element) == -1)
			return -1;
	return send_batch(self);
}

static int
await_credit(struct merge_worker *self)
{
	uint32_t grants[256];
	ssize_t size =
	    self->credits == 0 ? direct_receive(self->channel, grants, sizeof(grants)) : 0;

	for (ssize_t i = 0; i < size / (ssize_t)sizeof(*grants); i++)
		self->credits += grants[i];
	return size == -1 ? -1 : 0;
}

static int
await_source(struct merge_worker *self)
{
	if (self->mode != MERGE_TAKING_TURNS) {
		stream_wait(self->source);
		return 0;
	}
	if (send_news(self, FRAME_IDLE, (weft_bytes){ &self->credits, sizeof(self->credits) }) ==
	    -1)
		return -1;
	self->credits = 0;
	stream_wait(self->source);
	return send_news(self, FRAME_READY, no_bytes);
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
	if (send_element(self, &element) == -1 || send_all_at_hand(self) == -1)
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
		.channel = task->direct,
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
