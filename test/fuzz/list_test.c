/*
 * Item lists.  How the bytes arrive has no say, and the records put together again are the input:
 * all of it with a delimiter, and all but its line ends and marks as a list of lines.
 */
#include "fuzz/target.h"
#include "input/reader.h"

/* The sizes of a piece and of the delimiter, then the delimiter, then the list. */
const struct input seeds[] = {
	SEED("\2\0\xef\xbb\xbfone\r\n\n \t\r\ntwo words\n\xfe last"),
	SEED("\0\1\0one\0\0two\nlines\0"),
	SEED("\1\2aaxaaayaaaaz"),
	SEED("\3\0\xff\xfeo\0n\0e\0\n\0"),
	SEED("\7\0old\rmac\r"),
	{ 0 },
};

struct reading {
	struct text joined, sizes;
	bool failed;
};

static void
take_record(struct reading *reading, struct span record, struct format format)
{
	struct span end = format.delimiter.size > 0 ? format.delimiter : span_of("\n");

	REQUIRE(memmem(record.data, record.size, end.data, end.size) == NULL);
	REQUIRE(memchr(record.data, '\0', record.size) == NULL);
	text_add(&reading->joined, record.data, record.size);
	text_printf(&reading->sizes, "%zu ", record.size);
	text_add(&reading->joined, end.data, end.size);
}

static struct reading
read_in_pieces(struct input list, size_t most, struct format format)
{
	struct reading reading = { 0 };
	struct reader reader;
	struct span record;
	enum pull pull;

	reader = (struct reader){ .format = format };
	while ((pull = reader_next(&reader, &record)) == PULL_READY || pull == PULL_WAIT) {
		struct input piece;

		if (pull == PULL_READY) {
			if (!reader_is_blank(&reader, record))
				take_record(&reading, record, format);
			continue;
		}
		REQUIRE(!reader.ended);
		if ((piece = take_bytes(&list, most)).size > 0)
			reader_add(&reader, piece.data, piece.size);
		else
			reader.ended = true;
	}
	reading.failed = pull == PULL_ERROR;
	REQUIRE(reading.failed == (reader.error.size > 0));
	reader_free(&reader);
	return reading;
}

static bool
equal(struct span a, struct span b)
{
	return a.size == b.size && memcmp(a.data, b.data, a.size) == 0;
}

static void
add_clean_lines(struct text *clean, struct input list)
{
	while (list.size > 0) {
		const char *end = memchr(list.data, '\n', list.size);
		size_t size = end != NULL ? (size_t)(end - list.data) : list.size, blanks = 0;
		struct input line = take_bytes(&list, size);

		take_byte(&list);
		if (line.size >= 3 && memcmp(line.data, "\xef\xbb\xbf", 3) == 0)
			take_bytes(&line, 3);
		while (line.size > 0 && line.data[line.size - 1] == '\r')
			line.size--;
		while (blanks < line.size && is_in(line.data[blanks], " \t"))
			blanks++;
		if (blanks < line.size)
			text_printf(clean, "%.*s\n", (int)line.size, line.data);
	}
}

static void
check_nothing_is_lost(struct span joined, struct input list, struct format format)
{
	struct text expected = { 0 };

	if (format.delimiter.size == 0)
		add_clean_lines(&expected, list);
	else
		text_add(&expected, list.data, list.size);
	if (joined.size > expected.size) /* the last had no delimiter */
		text_add(&expected, format.delimiter.data, format.delimiter.size);
	REQUIRE(equal(joined, text_span(&expected)));
	text_free(&expected);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct input list = { (const char *)data, size };
	size_t most = 1U + take_byte(&list);
	struct input delimiter = take_bytes(&list, take_byte(&list) % 4);
	const struct format format = { { delimiter.data, delimiter.size } };
	struct reading readings[] = { read_in_pieces(list, SIZE_MAX, format),
		read_in_pieces(list, most, format) };

	REQUIRE(readings[0].failed == readings[1].failed);
	if (!readings[0].failed) {
		REQUIRE(equal(text_span(&readings[0].sizes), text_span(&readings[1].sizes)));
		check_nothing_is_lost(text_span(&readings[0].joined), list, format);
		check_nothing_is_lost(text_span(&readings[1].joined), list, format);
	}
	for (size_t i = 0; i < LENGTH(readings); i++) {
		text_free(&readings[i].joined);
		text_free(&readings[i].sizes);
	}
	return 0;
}
