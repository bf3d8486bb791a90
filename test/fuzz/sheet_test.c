/*
 * Tables for --csv.  How the bytes arrive has no say, rows that are not refused are equally wide,
 * and those rows written out again as clean CSV read as the same values.
 */
#include <csv.h>

#include "fuzz/target.h"
#include "input/list.h"

/* The size of a piece, and whether there is a header; then the table. */
const struct input seeds[] = {
	SEED("\2\1\xef\xbb\xbfTitle;;\r\n;;\r\nname;size;\r\n\"a;\r\nb\";1,5;\r\nc;2;\r\n"),
	SEED("\0\0a,b\rc,\"d\"\"e\"\r5\" disk, f \rshort\r\"x\"y,z"),
	SEED("\1\1sep=|\na|b\n1|2\n"),
	SEED("\3\0a\tb\n\n1\t2\n\"open\t3\n"),
	SEED("\3\0001,5;2\n3,5;4\n"),
	{ 0 },
};

struct result {
	struct text values, refusals;
	struct text clean; /* the rows that were not refused */
	size_t width;
	bool failed;
};

static void
write_value(struct text *out, const char *value)
{
	size_t room = 2 * strlen(value) + 2;

	text_resize(
	    out, out->size + csv_write(text_reserve(out, room), room, value, strlen(value)));
}

static void
take_row(struct result *result, struct row row)
{
	size_t width = count_strings(row.values);

	REQUIRE(width > 0 && row.values.data[row.values.size - 1] == '\0');
	REQUIRE(memchr(row.values.data, '\r', row.values.size) == NULL);
	if (row.refusal != NULL)
		text_puts(&result->refusals, row.refusal);
	if (row.refusal != NULL || row.is_blank)
		return;
	REQUIRE(result->width == 0 || result->width == width);
	result->width = width;
	text_add(&result->values, row.values.data, row.values.size);
	for (const char *value = NULL; next_string(row.values, &value);) {
		write_value(&result->clean, value);
		text_putc(&result->clean, --width > 0 ? ',' : '\n');
	}
}

static struct result
read_table(struct input table, size_t most, struct sheet_rules sheet)
{
	const struct list_rules rules = {
		.format.cr_ends_line = true, .csv = true, .sheet = sheet
	};
	const struct list_origin origin = { .path = "-" }; /* which is never read */
	struct result result = { 0 };
	struct reading reading;
	struct input piece;
	struct row row;
	enum pull pull;

	reading_open(&reading, &origin, &rules);
	while (!is_final(pull = reading_next(&reading, &row)))
		if (pull == PULL_READY)
			take_row(&result, row);
		else if ((piece = take_bytes(&table, most)).size > 0)
			reader_add(&reading.reader, piece.data, piece.size);
		else
			reading.reader.ended = true;
	result.failed = pull == PULL_ERROR;
	REQUIRE(result.failed == (reading.reader.error.size > 0));
	reading_close(&reading);
	return result;
}

static bool
equal(const struct text *a, const struct text *b)
{
	return a->size == b->size && memcmp(text_string(a), text_string(b), a->size) == 0;
}

static void
result_free(struct result *result)
{
	text_free(&result->values);
	text_free(&result->refusals);
	text_free(&result->clean);
}

/* A byte order mark is dropped from the start of any line, even inside quotes. */
static void
check_round_trip(const struct result *first)
{
	struct input clean = { text_string(&first->clean), first->clean.size };
	struct result again = read_table(clean, SIZE_MAX, (struct sheet_rules){ .separator = ',' });

	REQUIRE(!again.failed && again.refusals.size == 0);
	REQUIRE(
	    equal(&first->values, &again.values) || strstr(clean.data, "\n\xef\xbb\xbf") != NULL);
	result_free(&again);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct input table = { (const char *)data, size };
	size_t most = 1U + take_byte(&table);
	const struct sheet_rules rules = { .has_header = take_byte(&table) % 2,
		.command = "{name} {a/.}" };
	struct result at_once = read_table(table, SIZE_MAX, rules);
	struct result in_pieces = read_table(table, most, rules);

	REQUIRE(at_once.failed == in_pieces.failed);
	if (!at_once.failed) {
		REQUIRE(equal(&at_once.values, &in_pieces.values));
		REQUIRE(equal(&at_once.refusals, &in_pieces.refusals));
	}
	check_round_trip(&at_once);
	result_free(&at_once);
	result_free(&in_pieces);
	return 0;
}
