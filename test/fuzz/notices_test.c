/*
 * What a merge hears from a source's worker, which may be hostile: no element without a credit or
 * over the quota, no impossible outcome, and the bytes that were sent.
 */
#include "fuzz/target.h"
#include "proto/trace.h"
#include "stream/merge_source.h"

enum { CREDITS = 4, QUOTA = 100 };

static const struct {
	struct notice element;
	char bytes[8];
	struct notice idle, ready, last;
	char cut;
} __attribute__((packed)) sound = {
	{ NOTICE_ELEMENT, 0, { 4, 3, 1 }, { { WEFT_COMPLETED, WEFT_CAUSE_RETURNED, 0 } } },
	"val out",
	{ NOTICE_IDLE, 2 },
	{ NOTICE_READY },
	{ NOTICE_LAST_ELEMENT, 1, { 0 }, { { WEFT_CRASHED, WEFT_CAUSE_SIGNAL, 11 } } },
	30,
};

const struct input seeds[] = { { (const char *)&sound, sizeof(sound) }, { 0 } };

static void
check_part(weft_bytes part, struct input *sent)
{
	REQUIRE(part.size <= sent->size);
	REQUIRE(memcmp(part.data, take_bytes(sent, part.size).data, part.size) == 0);
	REQUIRE(((const char *)part.data)[part.size] == '\0');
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
	check_part(outcome->value, sent);
	check_part(outcome->output, sent);
	check_part(outcome->diagnostics, sent);
}

/* Returns false at garbage. */
static bool
hear(struct merge_source *end, struct input *sent)
{
	struct notice notice;
	int result;

	while ((result = merge_source_peek(end, QUOTA, &notice)) == 1) {
		struct element element = { 0 };

		take_bytes(sent, sizeof(notice));
		merge_source_accept(end, &notice, &element);
		REQUIRE(end->unused <= CREDITS && end->unused + end->received <= CREDITS);
		if (notice_is_element(&notice)) {
			check_element(&element, sent);
			take_bytes(sent, (size_t)notice.trace_size);
			element_clear(&element);
		}
	}
	REQUIRE(result == -1 ||
	    buffer_size(&end->inbox) < sizeof(notice) + QUOTA + sizeof(struct trace));
	return result == 0;
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct input wire = { (const char *)data, size > 0 ? size - 1 : 0 }, sent = wire;
	struct merge_source end = { .channel = -1, .unused = CREDITS };

	while (wire.size > 0) {
		struct input piece = take_bytes(&wire, 1U + data[size - 1]);

		REQUIRE(buffer_append(&end.inbox, piece.data, piece.size) == 0);
		if (!hear(&end, &sent))
			break;
	}
	merge_source_close(&end);
	return 0;
}
