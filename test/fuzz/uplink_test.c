/*
 * What a node sends.  Any bytes come back from their frame, wherever srun cuts it into lines and
 * whatever label it adds.  Any lines at all are safe to take, and give only parts that exist.
 */
#include "fuzz/target.h"
#include "output/uplink.h"

/* The length of a line, the task and the part; then the bytes. */
const struct input seeds[] = {
	SEED("\0\0\0plain"),
	SEED("\2\7\1a\0b\n\035\036\037c\037"),
	SEED("\377\377\2 12: \035row\037Jc\036\n3: \035\n3: a\036\nsrun: error\n"),
	SEED("\1\1\5\035\036\n\035z\036\n\035\037a\036\n99999999999999999999: x\n"),
	{ 0 },
};

static void
check_round_trip(struct input bytes, size_t width, int task, enum uplink_part part)
{
	struct text sent = { 0 }, line = { 0 };
	struct frame frame = { 0 };

	frame_put(&sent, part, (struct span){ bytes.data, bytes.size });
	REQUIRE(strcspn(sent.data, "\n") == sent.size - 1);
	for (struct input rest = { sent.data, sent.size - 1 }; rest.size > 0;) {
		struct input piece = take_bytes(&rest, width);
		struct span labelled;

		text_resize(&line, 0);
		text_printf(&line, "%3d: %.*s", task, (int)piece.size, piece.data);
		labelled = text_span(&line);
		REQUIRE(take_label(&labelled) == (uint64_t)task);
		frame_add_line(&frame, labelled);
		REQUIRE(frame.state == (rest.size > 0 ? FRAME_BEGUN : FRAME_WHOLE));
	}
	REQUIRE(frame.part == part && frame.bytes.size == bytes.size);
	REQUIRE(memcmp(text_string(&frame.bytes), bytes.data, bytes.size) == 0);
	text_free(&frame.bytes);
	text_free(&line);
	text_free(&sent);
}

static void
check_raw(struct input input)
{
	struct frame frame = { 0 };

	while (input.size > 0) {
		const char *end = memchr(input.data, '\n', input.size);
		struct span line = { input.data,
			end != NULL ? (size_t)(end - input.data) : input.size };
		size_t size = line.size;

		take_bytes(&input, size + 1);
		REQUIRE((take_label(&line) == UINT64_MAX) == (line.size == size));
		frame_add_line(&frame, line);
		REQUIRE(frame.state != FRAME_WHOLE || frame.part < UPLINK_PARTS);
	}
	text_free(&frame.bytes);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct input input = { (const char *)data, size };
	size_t width = 1 + (size_t)take_byte(&input);
	int task = take_byte(&input);
	enum uplink_part part = (enum uplink_part)(take_byte(&input) % UPLINK_PARTS);

	check_round_trip(input, width, task, part);
	check_raw(input);
	return 0;
}
