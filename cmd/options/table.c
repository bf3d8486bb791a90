#include "options/table.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/quote.h"
#include "options/values.h"

enum { HELP_COLUMN = 24, NAME_SIZE = 64 };

/* A place in a table. */
struct cursor {
	const struct option_group *group;
	const struct option_row *row;
};

/* The options of one letter, as getopt wants them, and the row of each. */
struct letters {
	struct text spec;
	struct cursor rows[UCHAR_MAX + 1];
};

/* The options on the command line, in order. */
static struct given {
	const struct option_row *row;
	char name[NAME_SIZE];
} * given;
static size_t given_count;

/* Steps through the rows of all groups, from a cursor that has only the first group. */
static bool
next_row(struct cursor *at)
{
	at->row = at->row == NULL ? at->group->rows : at->row + 1;
	while (at->row != NULL && at->row->spellings == NULL && at->row->help == NULL)
		at->row = (++at->group)->rows;
	return at->row != NULL;
}

/* Steps from an empty span through the spellings of a row. */
static bool
next_spelling(const struct option_row *row, struct span *spelling)
{
	const char *at = spelling->data == NULL ? row->spellings : spelling->data + spelling->size;

	if (at == NULL || *at == '\0')
		return false;
	at += *at == ' ';
	*spelling = (struct span){ at, strcspn(at, " ") };
	return true;
}

static bool
is_long(struct span spelling)
{
	return spelling.data[1] == '-';
}

static bool
needs_value(const struct option_row *row)
{
	return row->value != NULL && row->value[0] != '[';
}

static void
add_letters(struct letters *letters, struct cursor at)
{
	const char *colons = at.row->value == NULL ? "" : needs_value(at.row) ? ":" : "::";

	for (struct span spelling = { 0 };
	     next_spelling(at.row, &spelling) && !is_long(spelling);) {
		text_printf(&letters->spec, "%c%s", spelling.data[1], colons);
		letters->rows[(unsigned char)spelling.data[1]] = at;
	}
}

static void
use_row(const struct option_group *table, struct cursor at, const char *name, const char *value)
{
	APPEND(given, given_count, ((struct given){ .row = at.row }));
	snprintf(given[given_count - 1].name, NAME_SIZE, "%s", name);
	if (at.row->set != NULL)
		at.row->set((struct option_use){
		    table, at.row, name, value, (char *)at.group->options + at.row->field });
}

/* GNU parallel has most long names both with and without their inner hyphens. */
static bool
is_spelt(const char *word, struct span spelling)
{
	const char *end = spelling.data + spelling.size;

	for (const char *at = spelling.data;; at++, word++) {
		word += strspn(word, "-");
		while (at < end && *at == '-')
			at++;
		if (at == end || *at != *word)
			return at == end && (*word == '\0' || *word == '=');
	}
}

static bool
find_long(
    const struct option_group *table, const char *word, struct cursor *at, struct span *spelling)
{
	for (*at = (struct cursor){ .group = table }; next_row(at);)
		for (*spelling = (struct span){ 0 }; next_spelling(at->row, spelling);)
			if (is_long(*spelling) && is_spelt(word, *spelling))
				return true;
	return false;
}

/* Options that are only there to be refused do not count, lest they spoil an abbreviation. */
static bool
find_abbreviated(
    const struct option_group *table, const char *word, struct cursor *found, struct span *spelling)
{
	size_t length = strcspn(word, "=");

	found->row = NULL;
	for (struct cursor at = { .group = table }; next_row(&at);)
		for (struct span each = { 0 };
		     at.row->set != table_refuse && next_spelling(at.row, &each);) {
			if (found->row == at.row || length > each.size ||
			    memcmp(each.data, word, length) != 0)
				continue;
			if (found->row != NULL)
				return false;
			*found = at;
			*spelling = each;
		}
	return found->row != NULL;
}

static bool
take_long(const struct option_group *table, int argc, char **argv)
{
	const char *word = optind < argc ? argv[optind] : "", *value = strchr(word, '=');
	struct span spelling;
	struct cursor at;
	char name[NAME_SIZE];

	if (!has_prefix(word, "--") || strcmp(word, "--") == 0)
		return false;
	if (!find_long(table, word, &at, &spelling) &&
	    !find_abbreviated(table, word, &at, &spelling))
		usage_error("%s: unknown or ambiguous option", quoted(word));
	snprintf(name, sizeof(name), "%.*s", (int)spelling.size, spelling.data);
	if (strcspn(word, "=") == strlen("--x")) /* GNU parallel reads --p as -p */
		usage_error("%s is too short; did you mean %s?", quoted(word), name);
	optind++;
	if (value != NULL && at.row->value == NULL && at.row->set != table_refuse)
		usage_error("%s takes no value", name);
	if (value != NULL)
		value++;
	else if (needs_value(at.row) && (value = argv[optind++]) == NULL)
		usage_error("%s needs a value", quoted(word));
	use_row(table, at, name, value);
	return true;
}

static bool
take_letter(const struct option_group *table, const struct letters *letters, int argc, char **argv)
{
	const char *word = optind < argc ? argv[optind] : "";
	int letter = getopt(argc, argv, letters->spec.data);

	if (letter == '?')
		usage_error("%s: unknown or ambiguous option", quoted(word));
	if (letter == ':')
		usage_error("%s needs a value", quoted(word));
	if (letter != -1)
		use_row(table, letters->rows[letter], (char[]){ '-', (char)letter, '\0' }, optarg);
	return letter != -1;
}

void
table_set_true(struct option_use use)
{
	*(bool *)use.target = true;
}

void
table_set_string(struct option_use use)
{
	*(const char **)use.target = use.value;
}

void
table_set_time(struct option_use use)
{
	*(int64_t *)use.target = parse_duration(use.name, use.value, 0);
}

void
table_set_size(struct option_use use)
{
	*(uint64_t *)use.target = parse_size(use.name, use.value, false, INT64_MAX);
}

void
table_set_count(struct option_use use)
{
	*(int *)use.target = parse_count(use.name, use.value);
}

void
table_add_string(struct option_use use)
{
	struct strings *strings = use.target;

	APPEND(strings->at, strings->count, use.value);
}

void
table_refuse(struct option_use use)
{
	usage_error("%s is not supported; %s", use.name, use.row->help);
}

char **
table_parse(const struct option_group *table, int argc, char **argv)
{
	struct letters letters = { 0 };

	text_puts(&letters.spec, "+:"); /* stop at the command, and leave the messages to us */
	for (struct cursor at = { .group = table }; next_row(&at);)
		add_letters(&letters, at);
	while (take_long(table, argc, argv) || take_letter(table, &letters, argc, argv))
		continue;
	text_free(&letters.spec);
	return argv + optind;
}

void
table_list_with_values(const struct option_group *table, struct text *spellings)
{
	for (struct cursor at = { .group = table }; next_row(&at);)
		if (needs_value(at.row))
			text_printf(
			    spellings, "%s%s", spellings->size > 0 ? " " : "", at.row->spellings);
}

static void
print_row(const struct option_row *row)
{
	struct text usage = { 0 };

	for (struct span spelling = { 0 }; next_spelling(row, &spelling);) {
		text_puts(&usage, usage.size > 0 ? ", " : is_long(spelling) ? "      " : "  ");
		text_add(&usage, spelling.data, spelling.size);
		if (is_long(spelling))
			break;
	}
	if (row->value != NULL)
		text_printf(&usage, needs_value(row) ? " %s" : "%s", row->value);
	printf("%-*s %s\n", HELP_COLUMN, text_string(&usage), row->help);
	text_free(&usage);
}

static bool
is_chosen(const struct option_row *row, const char *chosen)
{
	struct span first = { 0 };

	return chosen == NULL || (next_spelling(row, &first) && span_is_one_of(first, chosen));
}

const char *
table_first_given_but(const char *list)
{
	for (size_t i = 0; i < given_count; i++)
		if (!is_chosen(given[i].row, list))
			return given[i].name;
	return NULL;
}

void
table_print_help(const struct option_group *table, const char *chosen)
{
	for (struct cursor at = { .group = table }; next_row(&at);) {
		if (at.row->help == NULL || at.row->set == table_refuse ||
		    !is_chosen(at.row, chosen))
			continue;
		if (at.row->spellings == NULL)
			puts(at.row->help);
		else
			print_row(at.row);
	}
}

void
table_print_list(const struct option_group *table)
{
	for (struct cursor at = { .group = table }; next_row(&at);)
		for (struct span spelling = { 0 };
		     at.row->set != table_refuse && next_spelling(at.row, &spelling);)
			printf("%.*s\t%s\t%s\n", (int)spelling.size, spelling.data,
			    at.row->value != NULL ? at.row->value : "",
			    at.row->help != NULL ? at.row->help : "");
}
