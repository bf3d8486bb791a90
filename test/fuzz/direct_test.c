/*
 * What a merge hears from a source's worker, which may be hostile: no element without a credit or
 * over the quota, no impossible outcome, and the bytes that were sent.
 */
#include "caller/frames.h"
#include "fuzz/target.h"
#include "stream/merge_source.h"

enum { CREDITS = 4, QUOTA = 100 };

static const struct {
	struct frame value;
	char value_bytes[4];
	struct frame output;
	char output_bytes[3];
	struct frame element;
	struct conclusion completed;
	struct frame idle;
	uint32_t credits;
	struct frame ready, last;
	struct traced_conclusion crashed;
	char cut;
} __attribute__((packed)) sound = {
	{ FRAME_VALUE, 4 },
	"val",
	{ FRAME_STDOUT, 3 },
	"ou",
	{ FRAME_OUTCOME, sizeof(struct conclusion) },
	{ { WEFT_COMPLETED, WEFT_CAUSE_RETURNED, 0 } },
	{ FRAME_IDLE, 4 },
	2,
	{ FRAME_READY },
	{ FRAME_LAST_OUTCOME, sizeof(struct traced_conclusion), 1 },
	{ { { WEFT_CRASHED, WEFT_CAUSE_SIGNAL, 11 } }, { .signal = 11, .frame_count = 1 } },
	30,
};

const struct input seeds[] = { { (const char *)&sound, sizeof(sound) }, { 0 } };

/*
 * Passes the frames up to the next that is not stored, and compares their bytes with the
 * outcome's.
 */
static void
check_bytes(const weft_outcome *outcome, struct input *sent)
{
	weft_bytes rest[] = { outcome->value, outcome->output, outcome->diagnostics };
	struct frame frame;

	do {
		memcpy(&frame, take_bytes(sent, sizeof(frame)).data, sizeof(frame));

		struct input body = take_bytes(sent, frame.size);

		if (frame.type < STORED_COUNT) {
			weft_bytes *part = &rest[frame.type];

			REQUIRE(body.size <= part->size &&
			    memcmp(part->data, body.data, body.size) == 0);
			*part = (weft_bytes){ (const char *)part->data + body.size,
				part->size - body.size };
		}
	} while (frame.type < STORED_COUNT);
	for (int i = 0; i < STORED_COUNT; i++)
		REQUIRE(rest[i].size == 0 && *(const char *)rest[i].data == '\0');
}

static void
check_element(const struct element *element, struct input *sent)
{
	const weft_outcome *outcome = &element->outcome;
	bool completed = outcome->kind == WEFT_COMPLETED;

	REQUIRE(outcome->value.size + outcome->output.size + outcome->diagnostics.size <= QUOTA);
	REQUIRE(weft_kind_name(outcome->kind) != NULL && weft_cause_name(outcome->cause) != NULL);
	REQUIRE(completed == (outcome->cause == WEFT_CAUSE_RETURNED && outcome->code == 0));
	REQUIRE(!completed || !element->is_last);
	check_bytes(outcome, sent);
}

/* Returns false at garbage. */
static bool
hear(struct merge_source *end, struct input *sent)
{
	struct element element = { 0 };
	struct frame frame;
	int result;

	while ((result = merge_source_peek(end, QUOTA, &frame)) == 1) {
		if (frame_is_element(&frame)) {
			merge_source_take_element(end, &element);
			check_element(&element, sent);
			element_clear(&element);
		} else {
			merge_source_take_news(end);
			take_bytes(sent, sizeof(frame) + frame.size);
		}
		REQUIRE(end->unused <= CREDITS && end->unused + end->received <= CREDITS);
	}
	REQUIRE(result == -1 || buffer_size(&end->inbox) < sizeof(frame) + FRAME_MAX);
	return result == 0;
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct input wire = { (const char *)data, size > 0 ? size - 1 : 0 }, sent = wire;
	struct merge_source end = { .channel = -1, .unused = CREDITS };

	assembly_init(&end.assembly);
	while (wire.size > 0) {
		struct input piece = take_bytes(&wire, 1U + data[size - 1]);

		REQUIRE(buffer_append(&end.inbox, piece.data, piece.size) == 0);
		if (!hear(&end, &sent))
			break;
	}
	merge_source_close(&end);
	return 0;
}
