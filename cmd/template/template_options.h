/* How a command is to be compiled. */
#ifndef CMD_TEMPLATE_OPTIONS_H
#define CMD_TEMPLATE_OPTIONS_H

#include "template/word.h"

/* What becomes of a word that is no part of the command. */
enum word_use {
	USED_BY_WEFT,     /* no job sees it */
	USED_AS_VARIABLE, /* NAME=VALUE */
	USED_AS_DIRECTORY,
	USED_AS_GRANT /* a path that the sandbox allows */
};

struct template_options {
	struct syntax syntax;
	size_t columns;            /* the most values that a job can have */
	bool shell;                /* the words make up one script for a shell */
	const char *shell_program; /* that shell, or NULL for the usual one */
	bool commands;             /* there are no words, and the values make up the script */
	bool pipefail;             /* any failure that a pipeline hides fails the job */
	int slots;
	bool quote;    /* no word is shell syntax */
	bool no_items; /* jobs have no values, so none is appended or may be asked for */
};

#endif
