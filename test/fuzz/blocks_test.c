/*
 * The blocks of --pipe.  How the bytes arrive has no say, the header and the blocks put together
 * again are the input, and every cut is inside a boundary.
 */
#include "fuzz/target.h"
#include "input/blocks.h"

/* Piece, size, lines, records, header lines, CSV, cut and boundary sizes; boundary; input. */
const struct input seeds[] = {
	SEED("\4\10\0\0\0\0\1\1\nshort\nlonger than a block\n1\n2\n3\n4\n5\0\nend"),
	SEED("\0\6\0\0\0\0\1\2\n>>a\nAC>GT\n>b\nT\n>c\n"),
	SEED("\1\0\0\1\0\0\0\1>>a\n>>b\n"),
	SEED("\2\0\2\2\1\0\1\1\nh\n1\n2\n3\n4\n5\n"),
	SEED("\2\3\0\0\1\1\1\1\n\"a\nb\",c\n\"1\n2\",3\n4,5\n"),
	SEED("\0\7\0\0\0\1\0\0a;5\" b\r\n2;\"c\rd\"\r3;\"e\"f\n4;\"open"),
	SEED("\1\7\0\0\0\1\0\0a\" b,\"c\"\"d\", \"e"),
	SEED("\1\3\0\0\0\0\0\0no boundary"),
	SEED("\1\3\0\0\0\0\2\2aaxaaayaaaaz"),
	{ 0 },
};

static void
check_cut(struct input all, size_t at, const struct block_rules *rules)
{
	struct span boundary = rules->boundary;

	REQUIRE(at == all.size || (rules->csv && is_in(all.data[at - 1], "\r\n")) ||
	    (at >= rules->cut_at && at - rules->cut_at + boundary.size <= all.size &&
	        memcmp(all.data + at - rules->cut_at, boundary.data, boundary.size) == 0));
}

/* Only a single record may be longer than a block. */
static void
check_size(struct span block, const struct block_rules *rules)
{
	struct span boundary = rules->boundary;

	REQUIRE(block.size > 0);
	if (block.size > rules->size && rules->records == 0 && rules->lines <= 1 && !rules->csv &&
	    rules->cut_at == boundary.size)
		REQUIRE(memmem(block.data, block.size - 1, boundary.data, boundary.size) == NULL);
}

/* Returns where the cuts are. */
static struct text
cut_in_pieces(struct input all, size_t most, struct block_rules rules)
{
	struct blocks blocks;
	struct input left = all, piece;
	struct text cuts = { 0 };
	struct reader reader = { 0 };
	struct span block;
	size_t done = 0;
	enum pull pull;

	blocks_init(&blocks, rules);
	while (!is_final(pull = blocks_next(&blocks, &reader, &block))) {
		REQUIRE(pull == PULL_READY || (pull == PULL_WAIT && !reader.ended));
		if (pull == PULL_READY) {
			REQUIRE(memcmp(all.data + blocks.header.size + done, block.data,
			            block.size) == 0);
			check_size(block, &rules);
			check_cut(all, blocks.header.size + (done += block.size), &rules);
			text_printf(&cuts, "%zu ", done);
		} else if ((piece = take_bytes(&left, most)).size > 0) {
			reader_add(&reader, piece.data, piece.size);
		} else {
			reader.ended = true;
		}
	}
	REQUIRE(pull == PULL_END ? blocks.header.size + done == all.size : rules.csv);
	REQUIRE(memcmp(all.data, text_string(&blocks.header), blocks.header.size) == 0);
	blocks_free(&blocks);
	reader_free(&reader);
	return cuts;
}

/* The quick test never says more than the parser. */
static void
check_quick_test(struct input input, char separator)
{
	struct span line = { input.data, input.size > 0 ? strnlen(input.data, input.size) : 0 };
	struct cells cells;

	cells_init(&cells, separator, false);
	if (line.size > 0 && cells_is_surely_row(&cells, line)) {
		enum row_state state = cells_add_line(&cells, line);

		REQUIRE(state == ROW_WHOLE || state == ROW_GARBLED);
	}
	cells_free(&cells);
}

static struct block_rules
take_rules(struct input *input)
{
	struct block_rules rules = { .line_end = span_of("\n") };
	struct input boundary;

	rules.size = take_byte(input);
	rules.lines = take_byte(input) % 4;
	rules.records = take_byte(input) % 4;
	rules.header_lines = take_byte(input) % 3;
	rules.csv = take_byte(input) % 2;
	rules.cut_at = take_byte(input);
	boundary = take_bytes(input, take_byte(input) % 4);
	rules.boundary = (struct span){ boundary.data, boundary.size };
	if (rules.csv) {
		rules.delimiter = rules.boundary;
		boundary.size = rules.cut_at = MAX(boundary.size, 1);
		rules.boundary = rules.line_end =
		    rules.delimiter.size > 0 ? rules.delimiter : span_of("\n");
	}
	rules.cut_at %= boundary.size + 1;
	rules.size = MAX(rules.size, 1);
	if (boundary.size == 0)
		rules.records = 0;
	return rules;
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct input input = { (const char *)data, size };
	size_t most = 1U + take_byte(&input);
	struct block_rules rules = take_rules(&input);
	struct text at_once = cut_in_pieces(input, SIZE_MAX, rules);
	struct text in_pieces = cut_in_pieces(input, most, rules);

	REQUIRE(strcmp(text_string(&at_once), text_string(&in_pieces)) == 0);
	check_quick_test(input, most % 2 == 0 ? ',' : '\t');
	text_free(&at_once);
	text_free(&in_pieces);
	return 0;
}
