/* Reads a shell script: finds its placeholders, and prepares each place for a variable's value. */
#ifndef CMD_SCRIPT_H
#define CMD_SCRIPT_H

#include "template/guard.h"
#include "template/outline.h"

/* The stages of pipelines whose statuses a later stage hides. */
struct stages {
	struct text names; /* as they were typed; each ends in a NUL */
	size_t count;
	bool may_be_in_subshell;
	bool is_traced; /* the script may turn on set -x */
};

struct script_reading {
	struct syntax syntax;
	bool several_values;
	unsigned
	    depth; /* for code that another script keeps as text, that of the command with it */
	struct outline *outline; /* gets its commands */
	struct guard *guard;     /* learns of what its expansions evaluate; may be NULL */
	struct stages *stages;   /* if set, its pipelines are rewritten as pipeline.c describes */
};

struct script_facts {
	bool uses_arguments; /* it has $1, $@ or the like outside its functions */
	bool takes_argument; /* a word put at its end would be an argument of a command */
	bool stands_alone;   /* any POSIX shell can read it among other lines, and run no item */
	bool is_well_formed; /* as far as weft can tell */
};

/*
 * Fills an empty word.  Each hole is quoted so that a ${name} in it gives exactly that variable's
 * value.  If a placeholder stands where it cannot be filled, error gets the reason.
 */
struct script_facts script_parse(
    struct word *word, const char *script, struct script_reading how, struct text *error);
/* Says, unless there is an error already, that a placeholder stands where no item is safe. */
void script_refuse(struct text *error, const char *place);

#endif
