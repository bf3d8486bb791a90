#include "options/command.h"

#include <string.h>

#include "options/values.h"

static void
set_replace(struct option_use use)
{
	struct command_options *o = use.target;

	if (*use.value == '\0')
		usage_error("-I needs at least one character");
	o->replace = strcmp(use.value, "{}") != 0 ? use.value : NULL;
}

static void
set_shell(struct option_use use)
{
	struct command_options *o = use.target;

	o->shell = true;
	o->shell_program = use.value;
}

/* clang-format off */
#define GROUP struct command_options

const struct option_row COMMAND_ROWS[] = {
	{ .help = "Command:" },
	{ "-I", "STR", CALL(set_replace), "write STR in place of {}" },
	{ "--shell", "[=PROGRAM]", CALL(set_shell),
	    "COMMAND is a script for bash; items stay data" },
	{ "-q --quote", NULL, SWITCH(quote), "pass on words such as '>' and ';' as they are" },
	{ "--dry-run", NULL, SWITCH(dry_run), "print the commands and run nothing" },

	{ "-i --replace", REFUSE, "{} works as it is, and -I STR renames it" },
	{ "--process-slot-var", REFUSE, "write the command as env NAME={%} COMMAND; slots count from 1" },
	{ 0 }
};
/* clang-format on */

void
command_options_finish(struct command_options *o, char **words, size_t count)
{
	if (count == 0)
		usage_error("no command");
	o->words = words;
	o->count = count;
}
