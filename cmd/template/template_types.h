/* What goes into compiling a command, and what the rest of weft then knows about it. */
#ifndef CMD_TEMPLATE_TYPES_H
#define CMD_TEMPLATE_TYPES_H

#include "common/statuses.h"
#include "template/word.h"

/* What becomes of a word that is no part of the command. */
enum word_use {
	USED_BY_WEFT,     /* no job sees it */
	USED_AS_VARIABLE, /* NAME=VALUE */
	USED_AS_DIRECTORY,
	USED_AS_ALLOWED_PATH /* a path that the sandbox allows */
};

struct template_options {
	struct syntax syntax;
	size_t columns;            /* the most values that a job can have */
	bool shell;                /* the words make up one script for a shell */
	const char *shell_program; /* that shell, or NULL for the usual one */
	bool commands;             /* there are no words, and the values make up the script */
	bool pipefail;             /* any failure that a pipeline hides fails the job */
	struct statuses ok_statuses;
	int slots;
	bool quote;    /* no word is shell syntax */
	bool no_items; /* jobs have no values, so none is appended or may be asked for */
};

struct template_facts {
	size_t highest_column;
	bool uses_number, uses_slot, uses_total;
	bool uses_output;                   /* {out}, in the command or in --env */
	bool wants_unique, wants_ascending; /* values, as {uniq} and {choose_k} do */
	bool fixed_program;                 /* every job runs the same one */
};

#endif
