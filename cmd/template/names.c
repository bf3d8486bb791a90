#include "template/names.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#include "common/quote.h"

enum { MISSPELT_BYTES = 2 };

static bool
is_letter(char byte)
{
	return !isascii(byte) || isalpha(byte) || byte == '_';
}

size_t
names_span(const char *string)
{
	size_t length = 0;

	if (!is_letter(*string))
		return 0;
	while (is_letter(string[length]) || is_in(string[length], "0123456789- "))
		length++;
	return length;
}

/* They are the same but for one stretch of a few bytes, in any letter case. */
static bool
is_near(struct span a, struct span b)
{
	size_t shorter = MIN(a.size, b.size), head = 0, tail = 0;

	while (head < shorter && strncasecmp(a.data + head, b.data + head, 1) == 0)
		head++;
	while (head + tail < shorter &&
	    strncasecmp(a.data + a.size - tail - 1, b.data + b.size - tail - 1, 1) == 0)
		tail++;
	return head + tail + MISSPELT_BYTES >= MAX(a.size, b.size);
}

bool
names_may_mean(const struct names *names, struct span name)
{
	for (size_t i = 0; i < names->count; i++)
		if (is_near(name, span_of(names->at[i])))
			return true;
	return memchr(name.data, ' ', name.size) == NULL;
}

static size_t
count_matches(const struct names *names, struct span name, size_t *column,
    int (*compare)(const char *, const char *, size_t))
{
	size_t matches = 0;

	for (size_t i = 0; i < names->count; i++)
		if (strlen(names->at[i]) == name.size &&
		    compare(names->at[i], name.data, name.size) == 0) {
			*column = i + 1;
			matches++;
		}
	return matches;
}

size_t
names_find(const struct names *names, struct span name, size_t *column)
{
	size_t matches;

	*column = 1;
	if (!names->expected || name.size == 0)
		return 0;
	if (names->at == NULL)
		return names_span(name.data) == name.size;
	matches = count_matches(names, name, column, strncmp);
	return matches > 0 ? matches : count_matches(names, name, column, strncasecmp);
}

void
names_list(const struct names *names, struct text *out)
{
	bool looks_like_csv = false, looks_like_title = names->count == 1;

	for (size_t i = 0; i < names->count; i++) {
		text_printf(out, "%s%s", i > 0 ? ", " : "", quoted(names->at[i]));
		looks_like_csv |= strpbrk(names->at[i], "\",;") != NULL;
		looks_like_title |= *names->at[i] == '\0';
	}
	if (looks_like_csv && !names->is_sheet)
		text_puts(out,
		    "; to read quotes, commas and semicolons as a spreadsheet does, add --csv");
	else if (looks_like_title && !names->is_sheet)
		text_puts(out, "; if that is a title, --csv skips it");
}
