/*
 * A worker's records, in pieces of any size: whatever the parser accepts, put together again, must
 * be the bytes that were sent, and it must stop exactly at the first record that is not sound.
 */
#include "fuzz/target.h"
#include "proto/record.h"

enum { INDEX = 3 };

static const struct {
	struct record value;
	char bytes[8];
	struct record returned, overflow, last, allocate, filed;
	char cut;
} __attribute__((packed)) sound = {
	{ RECORD_VALUE, 8, INDEX },
	"a value",
	{ RECORD_RETURN, -1, INDEX, 100 },
	{ RECORD_OVERFLOW, 0, INDEX },
	{ RECORD_LAST_RETURN, 0, INDEX },
	{ RECORD_ALLOCATE, 0, INDEX },
	{ RECORD_FILED_RETURN, 1, INDEX, 200 },
	5,
};

const struct input seeds[] = { { (const char *)&sound, sizeof(sound) },
	SEED("a task that prints on the wrong descriptor\n"), { 0 } };

/* Returns how many bytes come ahead of the first bad record's end, or SIZE_MAX if there is none. */
static size_t
find_garbage(struct input wire, size_t *value_bytes, size_t *other_records)
{
	size_t size = wire.size;
	struct record record;

	while (wire.size >= sizeof(record)) {
		memcpy(&record, take_bytes(&wire, sizeof(record)).data, sizeof(record));
		if (record.type < RECORD_VALUE || record.type > RECORD_ALLOCATE ||
		    record.index != INDEX || record.wall < 0 ||
		    (record.type == RECORD_VALUE && record.number <= 0))
			return size - wire.size;
		if (record.type == RECORD_VALUE)
			*value_bytes += take_bytes(&wire, (size_t)record.number).size;
		else
			++*other_records;
	}
	return SIZE_MAX;
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct input wire = { (const char *)data, size > 0 ? size - 1 : 0 };
	size_t cut = size > 0 ? 1U + data[size - 1] : 1, values = 0, others = 0;
	size_t garbage_at = find_garbage(wire, &values, &others), stopped_at = SIZE_MAX;
	struct record_parser parser = { 0 };
	weft_bytes input = { 0 }, piece;

	while (stopped_at == SIZE_MAX && wire.size + input.size > 0) {
		if (input.size == 0) {
			input.data = wire.data;
			input.size = take_bytes(&wire, cut).size;
		}

		enum parsed parsed = record_parse(&parser, INDEX, &input, &piece);
		const char *end = input.data;

		if (parsed == PARSED_GARBAGE)
			stopped_at = (size_t)(end - (const char *)data);
		REQUIRE(parsed != PARSED_NOTHING || input.size == 0);
		REQUIRE(parsed != PARSED_VALUE || (const char *)piece.data + piece.size == end);
		REQUIRE(parsed != PARSED_RECORD ||
		    memcmp(&parser.record, end - sizeof(parser.record), sizeof(parser.record)) ==
		        0);
		values -= parsed == PARSED_VALUE ? piece.size : 0;
		others -= parsed == PARSED_RECORD;
	}
	REQUIRE(stopped_at == garbage_at && values == 0 && others == 0);
	return 0;
}
