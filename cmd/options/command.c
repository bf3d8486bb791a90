#include "options/command.h"

#include <bsd/stdlib.h>
#include <string.h>

#include "common/jobserver.h"
#include "common/quote.h"
#include "options/values.h"
#include "template/shell.h"

enum { LEAST_NICE = -20, MOST_NICE = 19 };

/* Any other option is refused with --once, so a new one cannot be ignored by oversight. */
static const char FOR_ONCE[] =
    "--once --workdir --nice --shell --pipefail -q --dry-run -t --json --will-cite "
    "--timeout --deadline --grace --linger --retries --retry-delay --ok-status --retry-status "
    "--sandbox --allow-read --allow-write --allow-net --explain --env --memory --total-memory "
    "--address-space --cpu-time --pids-limit --cgroup --contain";

static const struct {
	const char *option, *usual;
} RENAMERS[USUAL_PARTS] = { { "-I", "{}" }, { "--er", "{.}" }, { "--bnr", "{/}" },
	{ "--dnr", "{//}" }, { "--bner", "{/.}" }, { "--seqreplace", "{#}" },
	{ "--slotreplace", "{%}" } };

const char *
command_options_renamer(enum part part)
{
	return RENAMERS[part].option;
}

static void
rename_part(struct option_use use, enum part part)
{
	struct command_options *o = use.target;

	if (*use.value == '\0')
		usage_error("%s needs at least one character", use.name);
	o->syntax.renamed[part] = strcmp(use.value, RENAMERS[part].usual) != 0 ? use.value : NULL;
}

static void
set_renamed(struct option_use use)
{
	for (enum part part = 0; part < USUAL_PARTS; part++)
		if (is_one_of(RENAMERS[part].option, use.row->spellings))
			rename_part(use, part);
}

static void
set_replace(struct option_use use)
{
	struct command_options *o = use.target;

	o->has_bare_i = use.value == NULL;
	if (use.value != NULL)
		rename_part(use, PART_WHOLE);
}

static void
set_workdir(struct option_use use)
{
	struct command_options *o = use.target;

	if (*use.value == '\0')
		usage_error("%s needs the name of a directory", use.name);
	if (strcmp(use.value, "...") == 0)
		usage_error(
		    "%s ... is not supported; name one for each job, as in tmp/{#}", use.name);
	o->workdir = use.value;
}

static void
set_nice(struct option_use use)
{
	struct command_options *o = use.target;
	const char *problem;

	o->nice = (int)strtonum(use.value, LEAST_NICE, MOST_NICE, &problem);
	if (problem != NULL)
		bad_value(use.name, use.value, "a niceness from -20 to 19");
	o->has_nice = true;
}

static void
set_shell(struct option_use use)
{
	struct command_options *o = use.target;

	o->shell = true;
	o->shell_program = use.value;
}

static void
set_once(struct option_use use)
{
	((struct command_options *)use.target)->once = true;
	trouble_status = TROUBLE_IN_ONCE;
}

/* clang-format off */
#define GROUP struct command_options

const struct option_row COMMAND_ROWS[] = {
	{ .help = "Command:" },
	{ "-I", "STR", CALL(set_renamed), "write STR in place of {}" },
	{ "-i --replace", "[=STR]", CALL(set_replace), NULL },
	{ "--er --extensionreplace", "STR", CALL(set_renamed), NULL },
	{ "--bnr --basenamereplace", "STR", CALL(set_renamed), NULL },
	{ "--dnr --dirnamereplace", "STR", CALL(set_renamed), NULL },
	{ "--bner --basenameextensionreplace", "STR", CALL(set_renamed), NULL },
	{ "--seqreplace", "STR", CALL(set_renamed), NULL },
	{ "--slotreplace", "STR", CALL(set_renamed), NULL },
	{ "--plus", NULL, SWITCH(syntax.plus), "more placeholders: {%SUFFIX} {/OLD/NEW} {/..} ..." },
	{ "--once", NULL, CALL(set_once), "no items: run COMMAND once, and exit as it does" },
	{ "--commands", NULL, SWITCH(commands), "no COMMAND: run each item as a shell command" },
	{ "--workdir --work-dir --wd", "DIR", CALL(set_workdir), "start jobs in DIR" },
	{ "--nice", "N", CALL(set_nice), "run at niceness N" },
	{ "--shell", "[=PROGRAM]", CALL(set_shell),
	    "COMMAND is a script for bash; items stay data" },
	{ "--pipefail", NULL, SWITCH(pipefail), "a job fails if any stage of a pipeline does" },
	{ "-q --quote", NULL, SWITCH(quote), "pass on words such as '>' and ';' as they are" },
	{ "--dry-run --dr", NULL, SWITCH(dry_run), "print the commands and run nothing" },

	{ "--process-slot-var", REFUSE, "write --env NAME={%}; slots count from 1" },
	{ 0 }
};
/* clang-format on */

/* If a function hides a program, the words after it stay as that program would have got them. */
static void
choose_shell(struct command_options *o)
{
	const char *first = o->words[0];

	if (program_function(first) != NULL) {
		o->shell = true;
		o->quote |= program_exists(first);
	} else if (!o->quote) {
		o->shell = shell_is_needed(first, o->syntax, o->workdir);
	}
}

static void
check_renamed(const struct command_options *o)
{
	const char *const *renamed = o->syntax.renamed;

	for (size_t i = 0; i < USUAL_PARTS; i++)
		for (size_t j = 0; j < i; j++)
			if (renamed[i] != NULL && renamed[j] != NULL &&
			    strcmp(renamed[i], renamed[j]) == 0)
				usage_error("%s and %s give the same string", RENAMERS[j].option,
				    RENAMERS[i].option);
	/* After -i GNU parallel takes the next word as the string, and xargs as the command. */
	if (o->has_bare_i && o->count > 1 && !o->shell && !program_exists(o->words[0]))
		usage_error("%s is no program; if it is to stand for the item, write -I for -i",
		    quoted(o->words[0]));
}

static bool
make_wants_dry_run(void)
{
	struct make_flags flags = make_flags_parse(getenv("MAKEFLAGS"));

	text_free(&flags.auth);
	return flags.is_dry;
}

void
command_options_finish(struct command_options *o, char **words, size_t count)
{
	if (count == 0 && !o->commands)
		usage_error("no command; to run each item as a shell command, add --commands");
	if (count > 0 && o->commands)
		usage_error(
		    "--commands runs the items, and takes no command such as %s", quoted(words[0]));
	o->dry_run |= make_wants_dry_run();
	o->words = words;
	o->count = count;
	if (!o->shell && !o->commands)
		choose_shell(o);
	check_renamed(o);
}

void
command_options_finish_once(struct command_options *o, char **words)
{
	const char *other = table_first_given_but(FOR_ONCE);
	size_t count = 0;

	if (other != NULL)
		usage_error("%s is for a batch of jobs, and cannot go with --once", other);
	while (words[count] != NULL)
		count++;
	if (count == 0)
		usage_error("--once needs a command");
	o->syntax.none = true;
	command_options_finish(o, words, count);
}
