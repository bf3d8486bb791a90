#include "options.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "about.h"
#include "common/quote.h"
#include "values.h"

enum { DEFAULT_BLOCK = 1 << 20, DEFAULT_GRACE_MS = 1000 };

enum {
	ALLOW_NET = 256,
	ALLOW_READ,
	ALLOW_WRITE,
	BAR,
	BLOCK,
	CONTAIN,
	CPU_TIME,
	DEADLINE,
	DRY_RUN,
	ENV,
	FEATURES,
	GRACE,
	HALT,
	JOBLOG,
	LINE_BUFFER,
	LINGER,
	MEMORY,
	PIPE,
	RESUME,
	RESUME_FAILED_TOO,
	RETRIES,
	SANDBOX,
	SHARD,
	SHELL,
	TAG,
	TIMEOUT
};

/* -r is xargs's "no input runs nothing", which always holds. */
static const char SHORT_OPTIONS[] = "+:0a:C:d:hI:j:kn:P:qruVX";

static const struct option LONG_OPTIONS[] = {
	{ "allow-net", no_argument, NULL, ALLOW_NET },
	{ "allow-read", required_argument, NULL, ALLOW_READ },
	{ "allow-write", required_argument, NULL, ALLOW_WRITE },
	{ "arg-file", required_argument, NULL, 'a' },
	{ "bar", no_argument, NULL, BAR },
	{ "block", required_argument, NULL, BLOCK },
	{ "colsep", required_argument, NULL, 'C' },
	{ "contain", no_argument, NULL, CONTAIN },
	{ "cpu-time", required_argument, NULL, CPU_TIME },
	{ "deadline", required_argument, NULL, DEADLINE },
	{ "delimiter", required_argument, NULL, 'd' },
	{ "dry-run", no_argument, NULL, DRY_RUN },
	{ "env", required_argument, NULL, ENV },
	{ "features", no_argument, NULL, FEATURES },
	{ "grace", required_argument, NULL, GRACE },
	{ "halt", required_argument, NULL, HALT },
	{ "help", no_argument, NULL, 'h' },
	{ "joblog", required_argument, NULL, JOBLOG },
	{ "jobs", required_argument, NULL, 'j' },
	{ "keep-order", no_argument, NULL, 'k' },
	{ "line-buffer", no_argument, NULL, LINE_BUFFER },
	{ "linger", required_argument, NULL, LINGER },
	{ "max-args", required_argument, NULL, 'n' },
	{ "max-procs", required_argument, NULL, 'j' },
	{ "memory", required_argument, NULL, MEMORY },
	{ "no-run-if-empty", no_argument, NULL, 'r' },
	{ "null", no_argument, NULL, '0' },
	{ "pipe", no_argument, NULL, PIPE },
	{ "quote", no_argument, NULL, 'q' },
	{ "resume", no_argument, NULL, RESUME },
	{ "resume-failed", no_argument, NULL, RESUME_FAILED_TOO },
	{ "retries", required_argument, NULL, RETRIES },
	{ "sandbox", no_argument, NULL, SANDBOX },
	{ "shard", required_argument, NULL, SHARD },
	{ "shell", optional_argument, NULL, SHELL },
	{ "tag", no_argument, NULL, TAG },
	{ "timeout", required_argument, NULL, TIMEOUT },
	{ "ungroup", no_argument, NULL, 'u' },
	{ "version", no_argument, NULL, 'V' },
	{ NULL, 0, NULL, 0 },
};

static void
add_string(struct strings *strings, const char *string)
{
	strings->at = grow(strings->at, strings->count, sizeof(*strings->at));
	strings->at[strings->count++] = string;
}

static struct source *
add_source(struct options *o, struct source source)
{
	o->sources = grow(o->sources, o->source_count, sizeof(source));
	o->sources[o->source_count] = source;
	return &o->sources[o->source_count++];
}

static void
set_input_option(struct options *o, int option, const char *name, const char *value)
{
	switch (option) {
	case 'a':
		add_source(o, (struct source){ .path = value });
		break;
	case '0':
	case 'd':
		parse_separator(name, option == '0' ? "\\0" : value, &o->delimiter);
		o->format.delimiter = text_span(&o->delimiter);
		break;
	case 'C':
		parse_separator(name, value, &o->column_separator);
		break;
	case 'n':
		o->max_items = (size_t)parse_count(name, value);
		break;
	case 'I':
		if (*value == '\0')
			usage_error("-I needs at least one character");
		o->replace = strcmp(value, "{}") != 0 ? value : NULL;
		break;
	case SHELL:
		o->shell_program = value;
		break;
	case BLOCK:
		o->format.block = parse_size(name, value, MAX_BLOCK_BYTES);
		break;
	case SHARD:
		parse_shard(name, value, &o->shard, &o->shards);
		break;
	case JOBLOG:
		o->joblog = value;
		break;
	}
}

static void
set_control_option(struct options *o, int option, const char *name, const char *value)
{
	switch (option) {
	case 'j':
	case 'P':
		o->slots = parse_slots(name, value);
		break;
	case TIMEOUT:
		o->timeout_ms = parse_duration(name, value, 1);
		break;
	case DEADLINE:
		o->deadline_ms = parse_duration(name, value, 0);
		break;
	case GRACE:
		o->grace_ms = parse_duration(name, value, 0);
		break;
	case LINGER:
		o->linger_ms = parse_duration(name, value, 0);
		break;
	case RETRIES:
		o->tries = strcmp(value, "0") == 0 ? 1 : parse_count(name, value);
		break;
	case HALT:
		o->halt = parse_halt(name, value);
		break;
	}
}

static void
set_confinement_option(struct options *o, int option, const char *name, const char *value)
{
	switch (option) {
	case ALLOW_READ:
		add_string(&o->readable, value);
		break;
	case ALLOW_WRITE:
		add_string(&o->writable, value);
		break;
	case ENV:
		if (*value == '\0' || *value == '=')
			usage_error("%s needs the name of a variable", name);
		add_string(&o->variables, value);
		break;
	case MEMORY:
		o->memory = parse_size(name, value, INT64_MAX);
		break;
	case CPU_TIME:
		o->cpu_ms = parse_duration(name, value, 1);
		break;
	}
}

static void
set_switch(struct options *o, int option)
{
	o->fill |= option == 'X';
	o->pipe |= option == PIPE;
	o->shell |= option == SHELL;
	o->quote |= option == 'q';
	o->dry_run |= option == DRY_RUN;
	o->keep_order |= option == 'k';
	o->tag |= option == TAG;
	o->bar |= option == BAR;
	o->allow_net |= option == ALLOW_NET;
	o->contain |= option == CONTAIN;
	o->sandbox |= option == SANDBOX || option == ALLOW_NET || option == ALLOW_READ ||
	    option == ALLOW_WRITE;
	if (option == 'u' || option == LINE_BUFFER)
		o->grouping = option == 'u' ? GROUP_NOT : GROUP_BY_LINE;
	if (option == RESUME_FAILED_TOO || (option == RESUME && o->resume == RESUME_NOT))
		o->resume = option == RESUME ? RESUME_UNFINISHED : RESUME_FAILED;
}

static void
set_option(struct options *o, int option, const char *name)
{
	if (option == 'h')
		show_help();
	if (option == 'V')
		show_version();
	if (option == FEATURES)
		show_features();
	set_switch(o, option);
	set_input_option(o, option, name, optarg);
	set_control_option(o, option, name, optarg);
	set_confinement_option(o, option, name, optarg);
}

static bool
take_option(struct options *o, int argc, char **argv)
{
	const char *word = optind < argc ? argv[optind] : "";
	int index = -1, option = getopt_long(argc, argv, SHORT_OPTIONS, LONG_OPTIONS, &index);
	char name[32];

	if (option == -1)
		return false;
	if (option == '?')
		usage_error("%s: unknown or ambiguous option", quoted(word));
	if (option == ':')
		usage_error("%s needs a value", quoted(word));
	if (index >= 0)
		snprintf(name, sizeof(name), "--%s", LONG_OPTIONS[index].name);
	else
		snprintf(name, sizeof(name), "-%c", option);
	set_option(o, option, name);
	return true;
}

static size_t
words_before_list(char **words)
{
	size_t count = 0;

	for (; words[count] != NULL && !is_one_of(words[count], "::: ::::"); count++)
		if (is_one_of(words[count], ":::+ ::::+"))
			usage_error(
			    "%s is not supported; join the lists with paste(1) and use --colsep",
			    words[count]);
	return count;
}

static void
take_operands(struct options *o, char **words)
{
	o->command = words;
	o->command_size = words_before_list(words);
	for (words += o->command_size; *words != NULL;) {
		bool files = strcmp(*words++, "::::") == 0;
		size_t count = words_before_list(words);

		if (!files || count == 0)
			add_source(o, (struct source){ .arguments = words, .count = count });
		for (size_t i = 0; files && i < count; i++)
			add_source(o, (struct source){ .path = words[i] });
		words += count;
	}
	if (o->source_count == 0)
		add_source(o, (struct source){ .path = "-" });
}

static void
check_combination(const struct options *o)
{
	const struct text *separator = &o->column_separator;

	if (o->command_size == 0)
		usage_error("no command");
	if (o->resume != RESUME_NOT && o->joblog == NULL)
		usage_error("resuming needs a --joblog");
	if (o->joblog != NULL && (strcmp(o->joblog, "-") == 0 || o->joblog[0] == '+'))
		usage_error("--joblog takes the name of a file, and only a resume adds to it");
	if (o->format.block > 0 && !o->pipe)
		usage_error("--block needs --pipe");
	if (o->pipe && (o->max_items > 0 || o->fill || separator->size > 0))
		usage_error("--pipe cannot go with -n, -X or --colsep");
	if (o->pipe && (o->source_count > 1 || o->sources[0].path == NULL))
		usage_error("--pipe reads stdin, or one file given with -a");
	if (o->keep_order && o->grouping == GROUP_NOT)
		usage_error("-k cannot go with -u");
	if (strlen(text_string(separator)) != separator->size)
		usage_error("--colsep cannot hold a NUL");
}

void
options_parse(struct options *o, int argc, char **argv)
{
	*o = (struct options){ .tries = 1, .grace_ms = DEFAULT_GRACE_MS };
	o->timeout_ms = o->deadline_ms = o->linger_ms = o->cpu_ms = UNSET;
	while (take_option(o, argc, argv))
		continue;
	take_operands(o, argv + optind);
	check_combination(o);
	if (o->slots == 0)
		o->slots = default_slots();
	if (o->pipe && o->format.block == 0)
		o->format.block = DEFAULT_BLOCK;
}

void
options_free(struct options *o)
{
	free(o->sources);
	free(o->readable.at);
	free(o->writable.at);
	free(o->variables.at);
	text_free(&o->delimiter);
	text_free(&o->column_separator);
}
