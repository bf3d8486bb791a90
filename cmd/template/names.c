#include "template/names.h"

#include <ctype.h>
#include <string.h>

#include "common/quote.h"

static bool
some_have(const struct names *names, char byte)
{
	for (size_t i = 0; i < names->count; i++)
		if (strchr(names->at[i], byte) != NULL)
			return true;
	return false;
}

static bool
is_letter(char byte)
{
	return !isascii(byte) || isalpha(byte) || byte == '_';
}

/* A blank counts only where the header may have one, which leaves awk its {print x}. */
size_t
names_span(const struct names *names, const char *string)
{
	const char *others =
	    names->at == NULL || some_have(names, ' ') ? "0123456789- " : "0123456789-";
	size_t length = 0;

	if (!is_letter(*string))
		return 0;
	while (is_letter(string[length]) || is_in(string[length], others))
		length++;
	return length;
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
		return names_span(names, name.data) == name.size;
	matches = count_matches(names, name, column, strncmp);
	return matches > 0 ? matches : count_matches(names, name, column, strncasecmp);
}

void
names_list(const struct names *names, struct text *out)
{
	for (size_t i = 0; i < names->count; i++)
		text_printf(out, "%s%s", i > 0 ? ", " : "", quoted(names->at[i]));
}
