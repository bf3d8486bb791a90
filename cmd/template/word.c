#include "template/word.h"

#include <stdlib.h>
#include <string.h>

#include "common/quote.h"

enum { MAX_COLUMN_DIGITS = 6 };

static const char *const ENDINGS[] = { "}", ".}", "/}", "//}", "/.}", "#}", "%}" };

static size_t
braces_at(const char *string, struct placeholder *placeholder)
{
	const char *number;
	size_t digits;
	bool from_end;

	if (string[0] != '{')
		return 0;
	from_end = string[1] == '-';
	number = string + 1 + from_end;
	digits = strspn(number, "0123456789");
	if (*number == '0' || digits > MAX_COLUMN_DIGITS || (from_end && digits == 0))
		return 0;
	for (size_t i = 0; i < (digits > 0 ? PART_NUMBER : LENGTH(ENDINGS)); i++)
		if (strncmp(number + digits, ENDINGS[i], strlen(ENDINGS[i])) == 0) {
			placeholder->part = (enum part)i;
			placeholder->column = digits > 0 ? strtoul(number, NULL, 10) : 0;
			placeholder->from_end = from_end;
			return (size_t)(number - string) + digits + strlen(ENDINGS[i]);
		}
	return 0;
}

/* What stands before the ending for a part, as in {name/.}; or nothing. */
static struct span
name_before(const char *string, enum part part)
{
	size_t length = strcspn(string + 1, "{}") + 2, ending = strlen(ENDINGS[part]);

	if (length <= ending + 1 || strncmp(string + length - ending, ENDINGS[part], ending) != 0)
		return span_of("");
	return (struct span){ string + 1, length - ending - 1 };
}

static size_t
name_at(const char *string, const struct names *names, struct placeholder *placeholder)
{
	for (enum part part = 0; names->expected && *string == '{' && part < PART_NUMBER; part++) {
		struct span name = name_before(string, part);
		size_t column;

		if (names_find(names, name, &column) == 1) {
			*placeholder = (struct placeholder){ .part = part, .column = column };
			return 1 + name.size + strlen(ENDINGS[part]);
		}
	}
	return 0;
}

size_t
placeholder_at(const char *string, struct syntax syntax, struct placeholder *placeholder)
{
	size_t length;

	*placeholder = (struct placeholder){ .part = PART_WHOLE };
	if (syntax.none)
		return 0;
	if (syntax.whole != NULL && strncmp(string, syntax.whole, strlen(syntax.whole)) == 0)
		return strlen(syntax.whole);
	if ((length = braces_at(string, placeholder)) == 0)
		return name_at(string, &syntax.names, placeholder);
	return syntax.whole != NULL && placeholder->part == PART_WHOLE ? 0 : length;
}

void
placeholder_check_name(const char *string, struct syntax syntax, struct text *error)
{
	struct placeholder placeholder;

	if (syntax.names.at == NULL || placeholder_at(string, syntax, &placeholder) > 0)
		return;
	for (enum part part = 0; part < PART_NUMBER && error->size == 0; part++) {
		struct span name = name_before(string, part);
		size_t column, matches = names_find(&syntax.names, name, &column);

		if (matches == 0 &&
		    (name.size == 0 || names_span(&syntax.names, name.data) != name.size))
			continue;
		text_printf(error, "%s column is named {", matches == 0 ? "no" : "more than one");
		escape(error, name);
		text_puts(error, "}; the header has ");
		names_list(&syntax.names, error);
	}
}

bool
placeholder_within(const char *string, struct syntax syntax)
{
	struct placeholder placeholder;

	for (; *string != '\0'; string++)
		if (placeholder_at(string, syntax, &placeholder) > 0)
			return true;
	return false;
}

bool
placeholder_is_item(struct placeholder placeholder)
{
	return placeholder.part < PART_NUMBER;
}

bool
placeholder_is_every_value(struct placeholder placeholder)
{
	return placeholder_is_item(placeholder) && placeholder.column == 0;
}

size_t
placeholder_position(struct placeholder placeholder, size_t count, size_t turn)
{
	if (placeholder.column == 0)
		return turn;
	if (placeholder.column > count)
		return count;
	return placeholder.from_end ? count - placeholder.column : placeholder.column - 1;
}

static struct span
without_end_slashes(struct span path)
{
	while (path.size > 1 && path.data[path.size - 1] == '/')
		path.size--;
	return path;
}

static struct span
last_component(struct span path)
{
	const char *slash = memrchr(path.data, '/', path.size);

	if (slash == NULL || path.size == 1)
		return path;
	return (struct span){ slash + 1, path.size - (size_t)(slash + 1 - path.data) };
}

/* Leading dots belong to the name, or out/{.} would turn into out/ for .cache. */
static struct span
without_extension(struct span path)
{
	struct span name = last_component(path);
	const char *dot = memrchr(name.data, '.', name.size);

	if (dot != NULL && dot > name.data + strspn(name.data, "."))
		path.size = (size_t)(dot - path.data);
	return path;
}

static struct span
directory_of(struct span path)
{
	if (memchr(path.data, '/', path.size) == NULL)
		return span_of(".");
	if (path.size > 1)
		path.size -= last_component(path).size;
	return without_end_slashes(path);
}

struct span
placeholder_cut(enum part part, const char *value)
{
	struct span path = span_of(value);

	switch (part) {
	case PART_STEM:
		return without_extension(path);
	case PART_BASE:
		return last_component(without_end_slashes(path));
	case PART_DIRECTORY:
		return directory_of(without_end_slashes(path));
	case PART_BASE_STEM:
		return without_extension(last_component(without_end_slashes(path)));
	default:
		return path;
	}
}

void
word_parse(struct word *word, const char *string, struct syntax syntax)
{
	struct placeholder placeholder;
	bool repeats = false;

	while (*string != '\0') {
		size_t length = placeholder_at(string, syntax, &placeholder);

		if (length == 0) {
			text_putc(&word->text, *string++);
			continue;
		}
		word_add_hole(word, placeholder);
		repeats |= placeholder_is_every_value(placeholder);
		string += length;
	}
	if (repeats)
		word_repeat(word, 0, 0);
}

void
word_add_hole(struct word *word, struct placeholder placeholder)
{
	word->holes = grow(word->holes, word->count, sizeof(*word->holes));
	word->holes[word->count++] =
	    (struct hole){ .at = word->text.size, .placeholder = placeholder };
}

void
word_add_holes(struct word *word, const struct word *from)
{
	for (size_t i = 0; i < from->count; i++)
		word_add_hole(word, from->holes[i].placeholder);
}

void
word_repeat(struct word *word, size_t from, size_t first_hole)
{
	for (size_t i = first_hole; i < word->count; i++) {
		word->holes[i].repeats = true;
		word->holes[i].from = from;
		word->holes[i].to = word->text.size;
	}
}

void
word_free(struct word *word)
{
	text_free(&word->text);
	free(word->holes);
	*word = (struct word){ 0 };
}
