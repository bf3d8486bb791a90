#include <stdio.h>
#include <sys/param.h>

#include "base/buffer.h"
#include "proto/record.h"
#include "support/tasks.h"

enum { INDEX = 7 };

static void
put_record(struct buffer *wire, uint32_t type, int32_t number)
{
	ASSERT_OK(
	    buffer_append(wire, &(struct record){ type, number, INDEX, 0 }, sizeof(struct record)));
}

static void
put_value(struct buffer *wire, const char *text)
{
	put_record(wire, RECORD_VALUE, (int32_t)strlen(text));
	ASSERT_OK(buffer_append(wire, text, strlen(text)));
}

/* Spells out each value as itself, and any other record as its number in brackets. */
static void
transcribe(const struct buffer *wire, size_t cut, char *text)
{
	struct record_parser parser = { 0 };

	for (size_t at = 0; at < buffer_size(wire); at += cut) {
		weft_bytes input = { buffer_data(wire) + at, MIN(cut, buffer_size(wire) - at) };
		weft_bytes piece;

		while (input.size > 0) {
			enum parsed parsed = record_parse(&parser, INDEX, &input, &piece);

			if (parsed == PARSED_VALUE)
				text = mempcpy(text, piece.data, piece.size);
			else if (parsed == PARSED_RECORD)
				text += sprintf(text, "[%d]", parser.record.number);
			else
				ck_assert_int_eq(parsed, PARSED_NOTHING);
		}
	}
	*text = '\0';
}

START_TEST(pieces_of_any_size_give_the_same)
{
	struct buffer wire = { 0 };
	char text[256];

	put_value(&wire, "warp");
	put_value(&wire, " and a value that is longer than a record");
	put_record(&wire, RECORD_RETURN, -5);
	put_record(&wire, RECORD_OVERFLOW, 0);
	put_record(&wire, RECORD_LAST_RETURN, 256);
	for (size_t cut = 1; cut <= buffer_size(&wire); cut++) {
		transcribe(&wire, cut, text);
		ck_assert_str_eq(text, "warp and a value that is longer than a record[-5][0][256]");
	}
	buffer_free(&wire);
}
END_TEST

START_TEST(garbage_is_named)
{
	static const struct record garbage[] = {
		{ 0, 0, INDEX, 0 },
		{ RECORD_VALUE - 1, 1, INDEX, 0 },
		{ RECORD_LAST_RETURN + 100, 0, INDEX, 0 },
		{ RECORD_VALUE, 0, INDEX, 0 },
		{ RECORD_VALUE, -1, INDEX, 0 },
		{ RECORD_RETURN, 0, INDEX + 1, 0 },
		{ RECORD_RETURN, 0, INDEX, -1 },
	};

	for (size_t i = 0; i < COUNT(garbage); i++) {
		weft_bytes input = { &garbage[i], sizeof(garbage[i]) }, piece;
		struct record_parser parser = { 0 };

		ck_assert_msg(
		    record_parse(&parser, INDEX, &input, &piece) == PARSED_GARBAGE, "row %zu", i);
	}
}
END_TEST

SUITE(ONCE(pieces_of_any_size_give_the_same), ONCE(garbage_is_named))
