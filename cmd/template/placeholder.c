/*
 * Between its braces a placeholder has a selector, which is a number, a name or nothing, and then
 * an ending, which says what part of the value is meant.
 */
#include "template/placeholder.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/quote.h"
#include "template/edit.h"

enum { MAX_COLUMN_DIGITS = 6, MAX_NAME_BYTES = 255, MISSPELT_BYTES = 2 };

static const char *const ENDINGS[USUAL_PARTS] = { "}", ".}", "/}", "//}", "/.}", "#}", "%}" };

static const struct {
	const char *spelling;
	enum part part;
} PLUS_WORDS[] = {
	{ "{##}", PART_TOTAL },
	{ "{0#}", PART_PADDED_NUMBER },
	{ "{0%}", PART_PADDED_SLOT },
	{ "{slot}", PART_SLOT },
	{ "{uniq}", PART_UNIQUE },
	{ "{choose_k}", PART_ASCENDING },
};
static const char *const REMOTE_WORDS[] = { "{host}", "{sshlogin}", "{hgrp}", "{agrp}" };

static bool
is_letter(char byte)
{
	return !isascii(byte) || isalpha(byte) || byte == '_';
}

/* The length of what looks like a name at the start of a string, or 0. */
static size_t
names_span(const char *string)
{
	size_t length = 0;

	if (!is_letter(*string))
		return 0;
	while (is_letter(string[length]) || is_in(string[length], "0123456789- "))
		length++;
	return length;
}

/* Are the two the same but for letter case and one stretch of a few bytes? */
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

/* Is it meant as a column?  With a blank it may as well be code, such as the {print s} of awk. */
static bool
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

/* How many values have the name.  Letter case counts only if it has to.  column is from 1. */
static size_t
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

static void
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

/* The length of the prefix if the string begins with it, or else 0. */
static size_t
prefix_at(const char *string, const char *prefix)
{
	return has_prefix(string, prefix) ? strlen(prefix) : 0;
}

/* A new spelling in braces takes a selector too, so that --er {x} gives {1x}. */
static const char *
ending_of(const struct syntax *syntax, enum part part)
{
	const char *renamed = syntax->renamed[part];

	if (renamed == NULL)
		return ENDINGS[part];
	return part != PART_WHOLE && *renamed == '{' ? renamed + 1 : "";
}

/* These return where the placeholder ends, or NULL. */
static const char *
end_of_ending(const char *at, const struct syntax *syntax, struct placeholder *placeholder)
{
	enum part parts = placeholder->column > 0 ? PART_NUMBER : USUAL_PARTS;
	size_t length;

	for (placeholder->part = 0; placeholder->part < parts; placeholder->part++)
		if ((length = prefix_at(at, ending_of(syntax, placeholder->part))) > 0)
			return at + length;
	if (!syntax->plus)
		return NULL;
	placeholder->part = PART_EDIT;
	placeholder->spelling = (struct span){ at, length = strcspn(at, "}") };
	return at[length] == '}' && edit_is_spelled(placeholder->spelling) ? at + length + 1 : NULL;
}

/* The words of --plus that stand for the item may have a column's number, as in {2uniq}. */
static const char *
end_of_plus_word(const char *at, const struct syntax *syntax, struct placeholder *placeholder)
{
	for (size_t i = 0; syntax->plus && i < LENGTH(PLUS_WORDS); i++) {
		size_t length = prefix_at(at, PLUS_WORDS[i].spelling + 1);

		placeholder->part = PLUS_WORDS[i].part;
		if (length > 0 && (placeholder->column == 0 || placeholder_is_item(*placeholder)))
			return at + length;
	}
	return NULL;
}

static const char *
end_of_numbered(const char *at, const struct syntax *syntax, struct placeholder *placeholder)
{
	const char *end;
	size_t digits;

	*placeholder = (struct placeholder){ .from_end = *at == '-' };
	at += placeholder->from_end;
	digits = strspn(at, DIGITS);
	if (*at == '0' || digits > MAX_COLUMN_DIGITS || (placeholder->from_end && digits == 0))
		return NULL;
	placeholder->column = digits > 0 ? strtoul(at, NULL, 10) : 0;
	if (digits > 0 && (end = end_of_plus_word(at + digits, syntax, placeholder)) != NULL)
		return end;
	return end_of_ending(at + digits, syntax, placeholder);
}

/* A name stays a placeholder under -I. */
static const char *
end_after_name(const char *at, const struct syntax *syntax, struct placeholder *placeholder)
{
	*placeholder = (struct placeholder){ .column = 1 };
	return *at == '}' ? at + 1 : end_of_ending(at, syntax, placeholder);
}

/* The longest name that the header has, and how many values have it. */
static size_t
find_name(const char *at, const struct syntax *syntax, struct span *name, size_t *column)
{
	struct placeholder placeholder;
	size_t matches;

	*name = (struct span){ at, strcspn(at, "{}") };
	for (name->size = MIN(name->size, MAX_NAME_BYTES); name->size > 0; name->size--)
		if ((matches = names_find(&syntax->names, *name, column)) > 0 &&
		    end_after_name(at + name->size, syntax, &placeholder) != NULL)
			return matches;
	return 0;
}

static const char *
end_of_named(const char *at, const struct syntax *syntax, struct placeholder *placeholder)
{
	struct span name;
	size_t column;

	if (!syntax->names.expected || find_name(at, syntax, &name, &column) != 1)
		return NULL;
	at = end_after_name(at + name.size, syntax, placeholder);
	placeholder->column = column;
	return at;
}

static size_t
renamed_at(const char *string, const struct syntax *syntax, struct placeholder *placeholder)
{
	size_t longest = 0;

	for (enum part part = 0; part < USUAL_PARTS; part++)
		if (syntax->renamed[part] != NULL &&
		    prefix_at(string, syntax->renamed[part]) > longest) {
			longest = strlen(syntax->renamed[part]);
			placeholder->part = part;
		}
	return longest;
}

size_t
placeholder_at(const char *string, struct syntax syntax, struct placeholder *placeholder)
{
	const char *end;
	size_t length;

	*placeholder = (struct placeholder){ .part = PART_WHOLE };
	if (syntax.none)
		return 0;
	if ((length = renamed_at(string, &syntax, placeholder)) > 0 || *string != '{')
		return length;
	if (syntax.has_output && (length = prefix_at(string, OUTPUT_PLACEHOLDER)) > 0) {
		placeholder->part = PART_OUTPUT;
		return length;
	}
	if ((end = end_of_numbered(string + 1, &syntax, placeholder)) == NULL &&
	    (end = end_of_named(string + 1, &syntax, placeholder)) == NULL) {
		*placeholder = (struct placeholder){ 0 };
		end = end_of_plus_word(string + 1, &syntax, placeholder);
	}
	return end != NULL ? (size_t)(end - string) : 0;
}

static void
check_edit(struct span spelling, struct text *error)
{
	struct edit *edit = edit_new(spelling);

	if (edit == NULL) {
		text_puts(error, "the pattern in {");
		text_add(error, spelling.data, spelling.size);
		text_puts(error,
		    "} is malformed or needs Perl; there are . [] * + ? ^ $ \\d \\s \\w, one level "
		    "of (), and | within those for a suffix; a backslash makes a sign plain");
	}
	edit_free(edit);
}

/* {a,b} is left to the shell. */
static void
check_name(const char *at, const struct syntax *syntax, struct text *error)
{
	struct placeholder placeholder;
	struct span name;
	size_t column, matches = find_name(at, syntax, &name, &column);

	if (matches == 0)
		name.size = names_span(at);
	if (name.size == 0 || at[name.size] == ',' || !names_may_mean(&syntax->names, name) ||
	    end_after_name(at + name.size, syntax, &placeholder) == NULL)
		return;
	text_printf(error, "%s column is named {", matches == 0 ? "no" : "more than one");
	escape(error, name);
	text_puts(error, "}; the header has ");
	names_list(&syntax->names, error);
}

void
placeholder_check(const char *string, struct syntax syntax, struct text *error)
{
	struct placeholder placeholder;

	if (placeholder_at(string, syntax, &placeholder) > 0) {
		if (placeholder.part == PART_EDIT)
			check_edit(placeholder.spelling, error);
		return;
	}
	for (size_t i = 0; syntax.plus && i < LENGTH(REMOTE_WORDS); i++)
		if (prefix_at(string, REMOTE_WORDS[i]) > 0)
			text_printf(
			    error, "there are no remote hosts, and so no %s", REMOTE_WORDS[i]);
	if (error->size == 0 && syntax.names.at != NULL)
		check_name(string + 1, &syntax, error);
}

/* is_wanted may be NULL, for any placeholder. */
static bool
has_placeholder(const char *string, struct syntax syntax, bool (*is_wanted)(struct placeholder))
{
	struct placeholder placeholder;

	for (; *string != '\0'; string++)
		if (placeholder_at(string, syntax, &placeholder) > 0 &&
		    (is_wanted == NULL || is_wanted(placeholder)))
			return true;
	return false;
}

bool
placeholder_within(const char *string, struct syntax syntax)
{
	return has_placeholder(string, syntax, NULL);
}

bool
placeholder_item_within(const char *string, struct syntax syntax)
{
	return has_placeholder(string, syntax, placeholder_is_text);
}

bool
placeholder_slot_within(const char *string, struct syntax syntax)
{
	return has_placeholder(string, syntax, placeholder_is_slot);
}

bool
placeholder_is_slot(struct placeholder placeholder)
{
	return placeholder.part == PART_SLOT || placeholder.part == PART_PADDED_SLOT;
}

bool
placeholder_is_item(struct placeholder placeholder)
{
	return placeholder.part < PART_NUMBER || placeholder.part >= PART_UNIQUE;
}

bool
placeholder_is_text(struct placeholder placeholder)
{
	return placeholder_is_item(placeholder) || placeholder.part == PART_OUTPUT;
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
