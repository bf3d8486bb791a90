/* --colsep.  The fields of a record are all of it, in order, but for the separators. */
#include "fuzz/target.h"
#include "input/separator.h"

/* The separator, then the record. */
const struct input seeds[] = {
	SEED(",\0a,\"b,\"\"c\",5\" disk, \"open"),
	SEED("[,;\\t]+\0,a;;b\t"),
	SEED("\\s+\0 a \t b"),
	SEED("\\|\\x7c\0a||b|||"),
	SEED("|~|\0a|~|\"|~|\""),
	{ 0 },
};

static void
check_gap(const struct separator *separator, const char *gap, size_t size)
{
	if (!separator->any)
		REQUIRE(
		    size == separator->bytes.size && memcmp(gap, separator->bytes.data, size) == 0);
	else if (separator->repeats)
		REQUIRE(size > 0 && strspn(gap, separator->bytes.data) == size);
	else
		REQUIRE(size == 1 && is_in(*gap, separator->bytes.data));
}

static void
check_fields(const struct separator *separator, const char *record)
{
	struct span rest = span_of(record);
	struct field field;

	do {
		const char *start = rest.data, *gap;

		field = separator_take_field(separator, &rest);
		gap = start + field.bytes.size;
		REQUIRE(field.bytes.data == start && rest.size == strlen(rest.data));
		REQUIRE(field.last == (*gap == '\0'));
		if (!field.last)
			check_gap(separator, gap, (size_t)(rest.data - gap));
	} while (!field.last);
	REQUIRE(separator_leaves_quote_open(separator, span_of(record)) ==
	    (field.kind == FIELD_OPEN_QUOTE));
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct input input = { (const char *)data, size };
	char *string = take_string(&input), *record = take_string(&input);
	struct separator separator = { 0 };

	if (separator_parse(&separator, string) == NULL)
		check_fields(&separator, record);
	text_free(&separator.bytes);
	free(string);
	free(record);
	return 0;
}
