#include "stream/merge_source.h"

#include <string.h>
#include <sys/socket.h>

#include "base/error.h"
#include "base/message.h"
#include "caller/frames.h"
#include "caller/spawner.h"

static struct marshal
marshal_for(const weft_run *run, enum marshal_pass pass)
{
	return (struct marshal){
		.pass = pass,
		.spawner = run->spawner,
		.is_confined = run->is_confined,
	};
}

int
merge_source_check(weft_stream *source, const weft_run *run)
{
	struct marshal marshal = marshal_for(run, MARSHAL_CHECK);

	/* A stream is full of the caller's addresses. */
	if (spawner_lineage(run->spawner) != NULL)
		return fail(ELIBACC);
	marshal_stream(&marshal, source);
	return marshal.error != 0 ? fail(marshal.error) : 0;
}

/* Returns the channel, or -1. */
static int
submit(struct stage *stage, const struct merge_input *input)
{
	struct marshal marshal = marshal_for(stage->run, MARSHAL_PACK);
	weft_spec spec = { .fn = merge_worker_main, .descriptors = marshal.descriptors };
	int channel;

	if (buffer_append(&marshal.packed, input, sizeof(*input)) == -1)
		return -1;
	marshal_stream(&marshal, input->source);
	spec.descriptor_count = marshal.descriptor_count;
	spec.input = (weft_bytes){ buffer_data(&marshal.packed), buffer_size(&marshal.packed) };
	channel =
	    marshal.error == 0 ? handle_submit_direct(stage->scope, &spec) : fail(marshal.error);
	/* At once, so that the scope takes the descriptors before too many are waiting. */
	handle_flush(stage->scope);
	buffer_free(&marshal.packed);
	return channel;
}

int
merge_source_open(
    struct merge_source *end, struct stage *stage, weft_stream *source, enum merge_mode mode)
{
	const struct merge_input input = {
		.source = source,
		.quota = stage->run->settings.quota[WEFT_OUTPUT_BYTES],
		.spawner = stage->run->spawner,
		.mode = mode,
	};

	*end = (struct merge_source){ .channel = submit(stage, &input) };
	assembly_init(&end->assembly);
	return end->channel != -1 ? 0 : -1;
}

void
merge_source_close(struct merge_source *end)
{
	fd_close(&end->channel);
	buffer_free(&end->inbox);
	outcome_clear(&end->assembly.parts);
}

int
merge_source_grant(struct merge_source *end, size_t credits)
{
	uint32_t grant = (uint32_t)credits;

	if (message_send(end->channel, &grant, sizeof(grant), NULL, MSG_DONTWAIT) == -1)
		return errno == ECONNRESET ? fail(EPIPE) : -1;
	end->unused += credits;
	return 0;
}

static bool
is_sound_verdict(struct verdict verdict)
{
	bool succeeded = verdict.cause == WEFT_CAUSE_RETURNED && verdict.code == 0;

	return weft_kind_name(verdict.kind) != NULL && weft_cause_name(verdict.cause) != NULL &&
	    (verdict.kind == WEFT_COMPLETED) == succeeded;
}

static bool
is_sound_element(const struct frame *frame, weft_bytes body)
{
	struct conclusion conclusion;

	if (body.size != sizeof(conclusion) && body.size != sizeof(struct traced_conclusion))
		return false;
	memcpy(&conclusion, body.data, sizeof(conclusion));
	return is_sound_verdict(conclusion.verdict) &&
	    (frame->type == FRAME_OUTCOME || conclusion.verdict.kind != WEFT_COMPLETED);
}

static uint32_t
credits_in(weft_bytes body)
{
	uint32_t credits = 0;

	if (body.size == sizeof(credits))
		memcpy(&credits, body.data, sizeof(credits));
	return credits;
}

static bool
is_sound(const struct merge_source *end, const struct frame *frame, weft_bytes body, uint64_t quota)
{
	if (frame->type < STORED_COUNT)
		return end->unused > 0 && body.size > 0 && body.size <= quota - end->stored;
	if (frame_is_element(frame))
		return end->unused > 0 && is_sound_element(frame, body);
	return (frame->type == FRAME_IDLE || frame->type == FRAME_READY) && end->stored == 0 &&
	    credits_in(body) <= end->unused;
}

int
merge_source_peek(struct merge_source *end, uint64_t quota, struct frame *frame)
{
	weft_bytes body;
	int result;

	while ((result = inbox_peek(&end->inbox, frame, &body)) == 1) {
		if (!is_sound(end, frame, body, quota))
			return -1;
		if (frame->type >= STORED_COUNT)
			break;
		assembly_store(&end->assembly, frame->type, body);
		end->stored += body.size;
		inbox_skip(&end->inbox, frame);
	}
	return result;
}

void
merge_source_take_element(struct merge_source *end, struct element *element)
{
	int error = end->assembly.error;
	struct conclusion conclusion;
	struct frame frame;
	weft_bytes body;

	inbox_peek(&end->inbox, &frame, &body);
	memcpy(&conclusion, body.data, sizeof(conclusion));
	assembly_finish(&end->assembly, (size_t)frame.index, &conclusion, &element->outcome);
	if (body.size > sizeof(conclusion))
		element->outcome.trace = frames_unpack_claimed(
		    (const char *)body.data + offsetof(struct traced_conclusion, trace),
		    conclusion.verdict);
	if (error != 0)
		element_spoil(element, WEFT_CAUSE_SYSTEM, error);
	element->is_last = frame.type == FRAME_LAST_OUTCOME;
	inbox_skip(&end->inbox, &frame);
	end->stored = 0;
	end->unused--;
	end->received++;
}

size_t
merge_source_take_news(struct merge_source *end)
{
	struct frame frame;
	weft_bytes body;
	size_t credits;

	inbox_peek(&end->inbox, &frame, &body);
	end->unused -= credits = credits_in(body);
	inbox_skip(&end->inbox, &frame);
	return credits;
}
