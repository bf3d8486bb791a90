#include "options/table.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/quote.h"
#include "options/values.h"

enum { FIRST_ROW = 256, HELP_COLUMN = 24 };

/* The table as getopt_long wants it.  A long option's code is FIRST_ROW plus its row. */
struct parser {
	const struct flag *table;
	struct text letters;
	struct option *names;
	size_t name_count;
	const struct flag *by_letter[FIRST_ROW];
};

static bool
is_end(const struct flag *row)
{
	return row->spellings == NULL && row->help == NULL;
}

/* Steps from an empty span through the spellings of a row. */
static bool
next_spelling(const struct flag *row, struct span *spelling)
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
argument_of(const struct flag *row)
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
add_spelling(struct parser *parser, const struct flag *row, struct span spelling)
{
	static const char *const colons[] = {
		[no_argument] = "", [required_argument] = ":", [optional_argument] = "::"
	};

	if (is_long(spelling)) {
		add_name(parser,
		    (struct option){ checked(strndup(spelling.data + 2, spelling.size - 2)),
		        argument_of(row), NULL, FIRST_ROW + (int)(row - parser->table) });
		return;
	}
	text_putc(&parser->letters, spelling.data[1]);
	text_puts(&parser->letters, colons[argument_of(row)]);
	parser->by_letter[(unsigned char)spelling.data[1]] = row;
}

static bool
take_option(const struct parser *parser, struct options *o, int argc, char **argv)
{
	const char *word = optind < argc ? argv[optind] : "";
	int index = -1, code = getopt_long(argc, argv, parser->letters.data, parser->names, &index);
	const struct flag *row;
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
	row = code >= FIRST_ROW ? &parser->table[code - FIRST_ROW] : parser->by_letter[code];
	if (code >= FIRST_ROW)
		snprintf(name, sizeof(name), "--%s", parser->names[index].name);
	else
		snprintf(name, sizeof(name), "-%c", code);
	if (row->set != NULL)
		row->set(
		    o, (struct given){ parser->table, row, name, optarg, (char *)o + row->field });
	return true;
}

void
flags_refuse(struct options *o, struct given given)
{
	(void)o;
	usage_error("%s is not supported; %s", given.name, given.row->help);
}

char **
flags_parse(const struct flag *table, struct options *o, int argc, char **argv)
{
	struct parser parser = { .table = table };

	text_puts(&parser.letters, "+:"); /* stop at the command, and leave the messages to us */
	for (const struct flag *row = table; !is_end(row); row++)
		for (struct span spelling = { 0 }; next_spelling(row, &spelling);)
			add_spelling(&parser, row, spelling);
	add_name(&parser, (struct option){ 0 });
	while (take_option(&parser, o, argc, argv))
		continue;
	for (size_t i = 0; i < parser.name_count; i++)
		free((char *)parser.names[i].name);
	free(parser.names);
	text_free(&parser.letters);
	return argv + optind;
}

static void
print_row(const struct flag *row)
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

void
flags_print_help(const struct flag *table)
{
	for (const struct flag *row = table; !is_end(row); row++)
		if (row->spellings == NULL)
			puts(row->help);
		else if (row->help != NULL && row->set != flags_refuse)
			print_row(row);
}

void
flags_print_list(const struct flag *table)
{
	for (const struct flag *row = table; !is_end(row); row++)
		for (struct span spelling = { 0 };
		     row->set != flags_refuse && next_spelling(row, &spelling);)
			printf("%.*s\t%s\t%s\n", (int)spelling.size, spelling.data,
			    row->value != NULL ? row->value : "",
			    row->help != NULL ? row->help : "");
}
