/* The command, and the options that say how its words are read. */
#ifndef CMD_COMMAND_H
#define CMD_COMMAND_H

#include "options/table.h"
#include "template/placeholder.h"

struct command_options {
	char **words;
	size_t count;
	struct syntax syntax;      /* from -I and its like, and --plus */
	const char *workdir;       /* or NULL */
	const char *shell_program; /* --shell=PROGRAM, or NULL */
	bool shell;                /* --shell was given, or the first word needs a shell */
	bool commands, dry_run, pipefail, once;
	bool has_bare_i; /* -i or --replace, without a string */
	bool has_nice;
	int nice;
	bool quote; /* -q */
};

extern const struct option_row COMMAND_ROWS[];

/* The option that renames a placeholder. */
const char *command_options_renamer(enum part part);
void command_options_finish(struct command_options *options, char **words, size_t count);
/* In its place under --once.  It also refuses the options of any area that cannot go with that. */
void command_options_finish_once(struct command_options *options, char **words);

#endif
