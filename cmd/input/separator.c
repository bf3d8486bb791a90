/*
 * GNU parallel takes --colsep for a Perl pattern.  A set of characters, or a run of them, means
 * the same here.  What would be of no use as a pattern is literal, and the rest is refused.
 */
#include "input/separator.h"

#include <ctype.h>
#include <string.h>

#include "common/quote.h"

static const char OPERATORS[] = ".|*+?^$()[]{}";

/* Steps over one byte, as itself or escaped.  Returns false if there is none, or it is a NUL. */
static bool
take_byte(const char **at, struct text *bytes)
{
	char byte = **at;
	size_t length = unescape(*at, &byte);

	if (length == 0 && byte == '\\' && (*at)[1] != '\0') {
		if (isalnum((unsigned char)(byte = (*at)[1])))
			return false;
		length = 2;
	}
	if (byte == '\0')
		return false;
	text_putc(bytes, byte);
	*at += length > 0 ? length : 1;
	return true;
}

/* A byte of a longer character cannot be a separator by itself. */
static bool
take_member(const char **at, struct text *bytes, const char *operators)
{
	if (has_prefix(*at, "\\s")) {
		text_puts(bytes, " \t\n\v\f\r");
		*at += 2;
		return true;
	}
	return !is_in(**at, operators) && take_byte(at, bytes) &&
	    isascii(bytes->data[bytes->size - 1]);
}

/* Ranges, named classes and [^...] are left out. */
static bool
take_set(const char **at, struct text *bytes)
{
	if (*++*at == '^')
		return false;
	do {
		bool is_range = bytes->size > 0 && **at == '-' && (*at)[1] != ']';

		if (is_range || !take_member(at, bytes, "[]"))
			return false;
	} while (**at != ']');
	++*at;
	return true;
}

static bool
parse_pattern(struct separator *separator, const char *at)
{
	struct text *bytes = &separator->bytes;
	bool is_set = *at == '[' || has_prefix(at, "\\s");

	if (!(*at == '[' ? take_set(&at, bytes) : take_member(&at, bytes, OPERATORS)))
		return false;
	separator->repeats = strcmp(at, "+") == 0;
	separator->any = separator->repeats || (is_set && *at == '\0');
	return separator->any;
}

/* Strings such as . or || or |~| would match anywhere as patterns, or be an error. */
static bool
is_useless_as_pattern(const char *string)
{
	size_t size = strlen(string);

	return strspn(string, OPERATORS) == size || string[0] == '|' ||
	    (string[size - 1] == '|' && string[size - 2] != '\\');
}

const char *
separator_parse(struct separator *separator, const char *string)
{
	if (*string == '\0')
		return "at least one character";
	if (parse_pattern(separator, string))
		return NULL;
	text_resize(&separator->bytes, 0);
	for (const char *at = string, *operators = is_useless_as_pattern(string) ? "" : OPERATORS;
	     *at != '\0';)
		if (is_in(*at, operators) || !take_byte(&at, &separator->bytes))
			return "a literal string with no NUL, and a \\ before each of .|*+?^$()[]{}; "
			       "or a pattern like one of [,;] [,;]+ ,+ \\s \\s+";
	return NULL;
}

static bool
is_member(const struct separator *separator, char byte)
{
	return is_in(byte, separator->bytes.data);
}

/* The first separator; if there is none, the empty span at the end. */
static struct span
find(const struct separator *separator, const char *at, const char *end)
{
	const struct text *bytes = &separator->bytes;
	size_t size = 1;

	if (!separator->any) {
		at = memmem(at, (size_t)(end - at), bytes->data, bytes->size);
		return at != NULL ? (struct span){ at, bytes->size } : (struct span){ end, 0 };
	}
	while (at < end && !is_member(separator, *at))
		at++;
	while (separator->repeats && at + size < end && is_member(separator, at[size]))
		size++;
	return (struct span){ at, at < end ? size : 0 };
}

/* Only a spreadsheet's separators imply quoting.  In a web server's log, a quote is a byte. */
static bool
is_of_csv(const struct separator *separator)
{
	return !separator->any && is_in(separator->bytes.data[0], ",;\t|");
}

/* The closing quote of a field that begins with one, or NULL.  For other fields, their start. */
static const char *
end_of_quotes(const char *start, const char *end)
{
	const char *at = start;

	while (at < end && *at == ' ')
		at++;
	if (at == end || *at != '"')
		return start;
	for (at++; (at = memchr(at, '"', (size_t)(end - at))) != NULL; at += 2)
		if (at + 1 == end || at[1] != '"')
			return at;
	return NULL;
}

struct field
separator_take_field(const struct separator *separator, struct span *record)
{
	const char *start = record->data, *end = start + record->size;
	const char *closing = is_of_csv(separator) ? end_of_quotes(start, end) : start;
	struct span found = find(separator, start, end);
	enum field_kind kind = FIELD_PLAIN;

	if (closing == NULL) {
		kind = FIELD_OPEN_QUOTE;
		found = (struct span){ end, 0 };
	} else if (found.data < closing) {
		kind = FIELD_QUOTED_SEPARATOR;
		found = find(separator, closing, end);
	}
	*record = (struct span){ found.data + found.size, (size_t)(end - found.data) - found.size };
	return (struct field){ { start, (size_t)(found.data - start) }, kind, found.size == 0 };
}

bool
separator_leaves_quote_open(const struct separator *separator, struct span record)
{
	struct field field;

	if (memchr(record.data, '"', record.size) == NULL)
		return false;
	do
		field = separator_take_field(separator, &record);
	while (!field.last);
	return field.kind == FIELD_OPEN_QUOTE;
}
