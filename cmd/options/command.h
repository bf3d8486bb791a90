/* The command, and the options that say how its words are read. */
#ifndef CMD_COMMAND_H
#define CMD_COMMAND_H

#include "options/table.h"

struct command_options {
	char **words;
	size_t count;
	const char *replace;       /* -I */
	const char *shell_program; /* --shell=PROGRAM, or NULL */
	bool shell, dry_run;
	bool quote; /* -q */
};

extern const struct option_row COMMAND_ROWS[];

void command_options_finish(struct command_options *options, char **words, size_t count);

#endif
