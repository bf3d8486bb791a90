/*
 * What a job prints at its terminal.  Where the reads cut it makes no difference, and the sequences
 * that undo it leave nothing switched.
 */
#include "fuzz/target.h"
#include "once/modes.h"

/* The size of a read, then the bytes. */
const struct input seeds[] = {
	SEED("\0plain"),
	SEED("\2\033[?1049h\033[?1;1000;1006h\033[?25l\033=\033[1;31m\033[2;9r\033[>4;2m"),
	SEED("\7\033[?7l\033[?7h\033\033[0m\033[?;;h\033[?99999999999999999999999h\033[\0m"),
	SEED("\377\033[?1;1;1;1;1;1;1;1;1;1;1;1;1;1;1;1;1;1;1;1;1;1;1;1;1;1;1h"),
	{ 0 },
};

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct input input = { (const char *)data, size };
	size_t width = 1 + (size_t)take_byte(&input);
	struct modes whole = { 0 }, cut = { 0 };
	struct text undoing = { 0 };

	modes_follow(&whole, (struct span){ input.data, input.size });
	while (input.size > 0) {
		struct input piece = take_bytes(&input, width);

		modes_follow(&cut, (struct span){ piece.data, piece.size });
	}
	REQUIRE(cut.switched == whole.switched);
	modes_undo(&cut, &undoing);
	modes_follow(&whole, text_span(&undoing));
	REQUIRE(whole.switched == 0);
	text_free(&undoing);
	return 0;
}
