/* To add an option, give it a row in TABLE: parsing, --help and completion all read that. */
#include "options/options.h"

#include <stdlib.h>
#include <string.h>

#include "common/quote.h"
#include "options/help.h"
#include "options/table.h"
#include "template/word.h"

enum { DEFAULT_BLOCK = 1 << 20, DEFAULT_GRACE_MS = 1000 };

static struct source *
add_source(struct options *o, struct source source)
{
	o->sources = grow(o->sources, o->source_count, sizeof(source));
	o->sources[o->source_count] = source;
	return &o->sources[o->source_count++];
}

static void
add_string(struct strings *strings, const char *string)
{
	strings->at = grow(strings->at, strings->count, sizeof(*strings->at));
	strings->at[strings->count++] = string;
}

static void
set_true(struct options *o, struct given given)
{
	(void)o;
	*(bool *)given.field = true;
}

static void
set_string(struct options *o, struct given given)
{
	(void)o;
	*(const char **)given.field = given.value;
}

static void
set_time(struct options *o, struct given given)
{
	(void)o;
	*(int64_t *)given.field = parse_duration(given.name, given.value, 0);
}

static void
set_limit(struct options *o, struct given given)
{
	(void)o;
	*(int64_t *)given.field = parse_duration(given.name, given.value, 1);
}

static void
add_file(struct options *o, struct given given)
{
	add_source(o, (struct source){ .path = given.value });
}

static void
set_delimiter(struct options *o, struct given given)
{
	parse_separator(given.name, given.value != NULL ? given.value : "\\0", &o->delimiter);
	o->format.delimiter = text_span(&o->delimiter);
}

static void
set_columns(struct options *o, struct given given)
{
	const char *expected;

	text_free(&o->columns.bytes);
	o->columns = (struct separator){ 0 };
	if ((expected = separator_parse(&o->columns, given.value)) != NULL)
		bad_value(given.name, given.value, expected);
	o->format.columns = &o->columns;
	text_resize(&o->column_separator, 0);
	text_puts(&o->column_separator, o->columns.any ? given.value : o->columns.bytes.data);
}

static void
set_max_items(struct options *o, struct given given)
{
	if (strcmp(given.value, "0") == 0)
		usage_error(
		    "%s '0': expected 1 or more; to leave the item out, write --shell ': {}; COMMAND'",
		    given.name);
	o->max_items = (size_t)parse_count(given.name, given.value);
}

static void
set_block(struct options *o, struct given given)
{
	o->format.block = parse_block_size(given.name, given.value, MAX_BLOCK_BYTES);
}

static void
set_shard(struct options *o, struct given given)
{
	parse_shard(given.name, given.value, &o->shard, &o->shards);
}

static void
set_replace(struct options *o, struct given given)
{
	if (*given.value == '\0')
		usage_error("-I needs at least one character");
	o->replace = strcmp(given.value, "{}") != 0 ? given.value : NULL;
}

static void
set_shell(struct options *o, struct given given)
{
	o->shell = true;
	o->shell_program = given.value;
}

static void
set_slots(struct options *o, struct given given)
{
	o->slots = parse_slots(given.name, given.value);
}

static void
set_tries(struct options *o, struct given given)
{
	if (strcmp(given.value, "0") == 0)
		usage_error("--retries 0 is without end in GNU parallel; "
		            "give the most tries, as in --retries 1 or --retries 1000");
	o->tries = parse_count(given.name, given.value);
}

static void
set_halt(struct options *o, struct given given)
{
	o->halt = parse_halt(given.name, given.value);
}

static void
set_grouping(struct options *o, struct given given)
{
	o->grouping = is_one_of(given.name, "-u --ungroup") ? GROUP_NOT : GROUP_BY_LINE;
}

static void
set_resume(struct options *o, struct given given)
{
	if (strcmp(given.name, "--resume") != 0)
		o->resume = RESUME_FAILED;
	else if (o->resume == RESUME_NOT)
		o->resume = RESUME_UNFINISHED;
}

static void
allow_path(struct options *o, struct given given)
{
	o->sandbox = true;
	add_string(given.field, given.value);
}

static void
allow_net(struct options *o, struct given given)
{
	(void)given;
	o->sandbox = o->allow_net = true;
}

static void
add_variable(struct options *o, struct given given)
{
	if (*given.value == '\0' || *given.value == '=')
		usage_error("%s needs the name of a variable", given.name);
	add_string(&o->variables, given.value);
	if (strchr(given.value, '=') == NULL) /* it may be a list of names, as in GNU parallel */
		for (const char *at = given.value; (at = strchr(at, ',')) != NULL;)
			add_string(&o->variables, ++at);
}

static void
set_memory(struct options *o, struct given given)
{
	o->memory = parse_size(given.name, given.value, INT64_MAX);
}

static void
tell(struct options *o, struct given given)
{
	(void)o;
	if (is_one_of(given.name, "-h --help"))
		show_help(given.table);
	if (is_one_of(given.name, "-V --version"))
		show_version();
	if (strcmp(given.name, "--features") == 0)
		show_features();
	show_options(given.table);
}

/* What a row does: it calls a function, or has one set a field of the type that is named. */
/* clang-format off */
#define CALL(function) function, 0
#define SET(function, type, field) function, \
	_Generic(((struct options *)NULL)->field, __typeof__(type): offsetof(struct options, field))
#define SWITCH(field) SET(set_true, bool, field)
#define STRING(field) SET(set_string, const char *, field)
#define TIME(field) SET(set_time, int64_t, field)
#define LIMIT(field) SET(set_limit, int64_t, field)
#define REFUSE NULL, CALL(flags_refuse)
#define ALLOW(field) SET(allow_path, struct strings, field)

static const struct flag TABLE[] = {
	{ .help = "Input:" },
	{ "-a --arg-file", "FILE", CALL(add_file), "read items from FILE" },
	{ "-0 --null", NULL, CALL(set_delimiter), "items end in NUL" },
	{ "-d --delimiter", "STR", CALL(set_delimiter), "items end in STR" },
	{ "-C --colsep", "STR", CALL(set_columns),
	    "split items into {1}, {2}... at STR, such as , \\t or \\s+" },
	{ "-n --max-args", "N", CALL(set_max_items), "N items to a job" },
	{ "-X", NULL, SWITCH(fill), "as many items to a job as fit" },
	{ "--pipe", NULL, SWITCH(pipe), "give each job a block of the input on its stdin" },
	{ "--block", "SIZE", CALL(set_block), "the size of a block (1M)" },
	{ "--shard", "K/N", CALL(set_shard), "take only share K of N of the items" },
	{ .spellings = "-r --no-run-if-empty" }, /* from xargs; it always holds */

	{ .help = "Command:" },
	{ "-I", "STR", CALL(set_replace), "write STR in place of {}" },
	{ "--shell", "[=PROGRAM]", CALL(set_shell),
	    "COMMAND is a script for bash; items stay data" },
	{ "-q --quote", NULL, SWITCH(quote), "pass on words such as '>' and ';' as they are" },
	{ "--dry-run", NULL, SWITCH(dry_run), "print the commands and run nothing" },

	{ .help = "Control (TIME is seconds, or as in 500ms, 2m, 1h):" },
	{ "-j -P --jobs --max-procs", "N", CALL(set_slots), "jobs at once (the CPUs available)" },
	{ "--timeout", "TIME", LIMIT(timeout_ms), "stop a job that takes longer" },
	{ "--deadline", "TIME", TIME(deadline_ms), "stop the whole run after this long" },
	{ "--grace", "TIME", TIME(grace_ms), "from SIGTERM to SIGKILL (1s)" },
	{ "--linger", "TIME", TIME(linger_ms), "wait no longer for a job's background processes" },
	{ "--retries", "N", CALL(set_tries), "try a failing job up to N times in all" },
	{ "--halt", "WHEN,WHY", CALL(set_halt), "WHEN: now, soon; WHY: fail=N, success=N, done=N" },

	{ .help = "Output (by default each job's is printed whole when it ends):" },
	{ "-k --keep-order", NULL, SWITCH(keep_order), "in the order of the input" },
	{ "--line-buffer", NULL, CALL(set_grouping), "line by line, as it comes" },
	{ "-u --ungroup", NULL, CALL(set_grouping), "as it comes" },
	{ "--tag", NULL, SWITCH(tag), "begin each line with the item and a tab" },
	{ "--bar", NULL, SWITCH(bar), "show progress on the terminal" },

	{ .help = "Job log:" },
	{ "--joblog", "FILE", STRING(joblog), "write a row for each job" },
	{ "--resume", NULL, CALL(set_resume), "run only what the log shows as unfinished" },
	{ "--resume-failed", NULL, CALL(set_resume), "and what failed" },

	{ .help = "Confinement:" },
	{ "--sandbox", NULL, SWITCH(sandbox), "no network, and no files but the system's programs" },
	{ "--allow-read", "PATH", ALLOW(readable),
	    "let a sandboxed job read and run what is under PATH" },
	{ "--allow-write", "PATH", ALLOW(writable), "let it read and write there" },
	{ "--allow-net", NULL, CALL(allow_net), "let it use the network" },
	{ "--env", "NAME[=VALUE]", CALL(add_variable),
	    "give jobs this variable, even in the sandbox" },
	{ "--memory", "SIZE", CALL(set_memory), "address space for each process" },
	{ "--cpu-time", "TIME", LIMIT(cpu_ms), "CPU time for each process" },
	{ "--contain", NULL, SWITCH(contain), "run jobs in PID namespaces" },
	{ "--features", NULL, CALL(tell), "show what this system can enforce" },
	{ "-h --help", NULL, CALL(tell), "show this text" },
	{ "-V --version", NULL, CALL(tell), "show the version" },
	{ "--list-options", NULL, CALL(tell), NULL },

	{ "--results --result --res", REFUSE, "redirect, as in --shell 'COMMAND {} >DIR/{#}'" },
	{ "--tagstring --tag-string", REFUSE, "--tag begins each line with the item" },
	{ "-m --xargs", REFUSE, "-X gives a job as many items as fit" },
	{ "-s --max-chars", REFUSE, "-X fills up to 128 KiB, and -n bounds the items" },
	{ "-L -l -N --max-lines --max-replace-args", REFUSE, "-n N gives a job N lines" },
	{ "-i --replace", REFUSE, "{} works as it is, and -I STR renames it" },
	{ "-t --verbose", REFUSE, "--dry-run prints the commands, and --joblog records them" },
	{ "--process-slot-var", REFUSE, "write the command as env NAME={%} COMMAND; slots count from 1" },
	{ 0 }
};
/* clang-format on */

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
	if (o->command_size == 0)
		usage_error("no command");
	if (o->resume != RESUME_NOT && o->joblog == NULL)
		usage_error("resuming needs a --joblog");
	if (o->joblog != NULL && (strcmp(o->joblog, "-") == 0 || o->joblog[0] == '+'))
		usage_error("--joblog takes the name of a file, and only a resume adds to it");
	if (o->format.block > 0 && !o->pipe)
		usage_error("--block needs --pipe");
	if (o->pipe && (o->max_items > 0 || o->fill || o->format.columns != NULL))
		usage_error("--pipe cannot go with -n, -X or --colsep");
	if (o->pipe && (o->source_count > 1 || o->sources[0].path == NULL))
		usage_error("--pipe reads stdin, or one file given with -a");
	if (o->keep_order && o->grouping == GROUP_NOT)
		usage_error("-k cannot go with -u");
}

static void
check_variables(const struct options *o)
{
	for (size_t i = 0; i < o->variables.count; i++)
		if (placeholder_within(o->variables.at[i], (struct syntax){ .whole = o->replace }))
			usage_error("--env %s: placeholders are not replaced there; "
			            "write the command as env NAME=VALUE COMMAND, "
			            "or for plain text export NAME and give --env NAME",
			    quoted(o->variables.at[i]));
}

void
options_parse(struct options *o, int argc, char **argv)
{
	*o = (struct options){ .tries = 1, .grace_ms = DEFAULT_GRACE_MS };
	o->timeout_ms = o->deadline_ms = o->linger_ms = o->cpu_ms = UNSET;
	take_operands(o, flags_parse(TABLE, o, argc, argv));
	check_combination(o);
	check_variables(o);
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
	text_free(&o->columns.bytes);
	text_free(&o->column_separator);
}
