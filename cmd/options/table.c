#include "options/table.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/quote.h"
#include "options/values.h"

enum { FIRST_ROW = 256, HELP_COLUMN = 24 };

/* A place in a table. */
struct cursor {
	const struct option_group *group;
	const struct option_row *row;
};

/* The table as getopt_long wants it.  A long option's code is FIRST_ROW plus its index in rows. */
struct parser {
	const struct option_group *table;
	struct text letters;
	struct option *names;
	struct cursor *rows;
	size_t name_count, row_count;
	struct cursor by_letter[FIRST_ROW];
};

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

static int
argument_of(const struct option_row *row)
{
	if (row->value == NULL)
		return no_argument;
	return row->value[0] == '[' ? optional_argument : required_argument;
}

static void
add_name(struct parser *parser, struct option name)
{
	parser->names = grow(parser->names, parser->name_count, sizeof(name));
	parser->names[parser->name_count++] = name;
}

static void
add_spelling(struct parser *parser, struct cursor at, struct span spelling)
{
	static const char *const colons[] = {
		[no_argument] = "", [required_argument] = ":", [optional_argument] = "::"
	};

	/* getopt_long is not told of these, lest they spoil the abbreviations of others. */
	if (is_long(spelling) && at.row->set == table_refuse)
		return;
	if (is_long(spelling)) {
		add_name(parser,
		    (struct option){ checked(strndup(spelling.data + 2, spelling.size - 2)),
		        argument_of(at.row), NULL, FIRST_ROW + (int)parser->row_count });
		return;
	}
	text_putc(&parser->letters, spelling.data[1]);
	text_puts(&parser->letters, colons[argument_of(at.row)]);
	parser->by_letter[(unsigned char)spelling.data[1]] = at;
}

/* The spellings of a row share one code, or getopt_long would call a prefix of two ambiguous. */
static void
add_row(struct parser *parser, struct cursor at)
{
	for (struct span spelling = { 0 }; next_spelling(at.row, &spelling);)
		add_spelling(parser, at, spelling);
	parser->rows = grow(parser->rows, parser->row_count, sizeof(at));
	parser->rows[parser->row_count++] = at;
}

static void
use_row(const struct parser *parser, struct cursor at, const char *name, const char *value)
{
	if (at.row->set != NULL)
		at.row->set((struct option_use){ parser->table, at.row, name, value,
		    (char *)at.group->options + at.row->field });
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
find_long(const struct parser *parser, const char *word, struct cursor *at, struct span *spelling)
{
	for (*at = (struct cursor){ .group = parser->table }; next_row(at);)
		for (*spelling = (struct span){ 0 }; next_spelling(at->row, spelling);)
			if (is_long(*spelling) && is_spelt(word, *spelling))
				return true;
	return false;
}

/* A long option that is spelt out.  Letters and abbreviations are left to getopt_long. */
static bool
take_long(const struct parser *parser, int argc, char **argv)
{
	const char *word = optind < argc ? argv[optind] : "", *value = strchr(word, '=');
	struct span spelling;
	struct cursor at;
	char name[64];

	if (strncmp(word, "--", 2) != 0 || !find_long(parser, word, &at, &spelling))
		return false;
	snprintf(name, sizeof(name), "%.*s", (int)spelling.size, spelling.data);
	optind++;
	if (value != NULL && argument_of(at.row) == no_argument && at.row->set != table_refuse)
		usage_error("%s takes no value", name);
	if (value != NULL)
		value++;
	else if (argument_of(at.row) == required_argument && (value = argv[optind++]) == NULL)
		usage_error("%s needs a value", quoted(word));
	use_row(parser, at, name, value);
	return true;
}

static bool
take_option(const struct parser *parser, int argc, char **argv)
{
	const char *word = optind < argc ? argv[optind] : "";
	int index = -1, code = getopt_long(argc, argv, parser->letters.data, parser->names, &index);
	struct cursor at;
	char name[64];

	if (code == -1)
		return false;
	if (code == '?')
		usage_error("%s: unknown or ambiguous option", quoted(word));
	if (index >= 0 && strcspn(word, "=") == strlen("--x")) /* GNU parallel reads --p as -p */
		usage_error(
		    "%s is too short; did you mean --%s?", quoted(word), parser->names[index].name);
	if (code == ':')
		usage_error("%s needs a value", quoted(word));
	at = code >= FIRST_ROW ? parser->rows[code - FIRST_ROW] : parser->by_letter[code];
	if (code >= FIRST_ROW)
		snprintf(name, sizeof(name), "--%s", parser->names[index].name);
	else
		snprintf(name, sizeof(name), "-%c", code);
	use_row(parser, at, name, optarg);
	return true;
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
table_set_limit(struct option_use use)
{
	*(int64_t *)use.target = parse_duration(use.name, use.value, 1);
}

void
table_set_size(struct option_use use)
{
	*(uint64_t *)use.target = parse_size(use.name, use.value, INT64_MAX);
}

void
table_refuse(struct option_use use)
{
	usage_error("%s is not supported; %s", use.name, use.row->help);
}

char **
table_parse(const struct option_group *table, int argc, char **argv)
{
	struct parser parser = { .table = table };

	text_puts(&parser.letters, "+:"); /* stop at the command, and leave the messages to us */
	for (struct cursor at = { .group = table }; next_row(&at);)
		add_row(&parser, at);
	add_name(&parser, (struct option){ 0 });
	while (take_long(&parser, argc, argv) || take_option(&parser, argc, argv))
		continue;
	for (size_t i = 0; i < parser.name_count; i++)
		free((char *)parser.names[i].name);
	free(parser.names);
	free(parser.rows);
	text_free(&parser.letters);
	return argv + optind;
}

void
table_list_with_values(const struct option_group *table, struct text *spellings)
{
	for (struct cursor at = { .group = table }; next_row(&at);)
		if (argument_of(at.row) == required_argument)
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
		text_printf(
		    &usage, argument_of(row) == optional_argument ? "%s" : " %s", row->value);
	printf("%-*s %s\n", HELP_COLUMN, text_string(&usage), row->help);
	text_free(&usage);
}

static bool
is_chosen(const struct option_row *row, const char *chosen)
{
	char first[32];

	if (chosen == NULL || row->spellings == NULL)
		return chosen == NULL;
	snprintf(first, sizeof(first), "%.*s", (int)strcspn(row->spellings, " "), row->spellings);
	return is_one_of(first, chosen);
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
