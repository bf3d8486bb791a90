/* Finds the placeholders of a shell script, and prepares each place for a variable's value. */
#ifndef CMD_SCRIPT_H
#define CMD_SCRIPT_H

#include "template/hazard.h"

struct script_facts {
	bool uses_arguments; /* it has $1, $@ or the like outside its functions */
	bool takes_argument; /* a word put at its end would be an argument of a command */
	bool stands_alone;   /* any POSIX shell can read it among other lines, and run no item */
};

/*
 * Fills an empty word.  Each hole is quoted so that a ${name} in it gives exactly that variable's
 * value.  What the script may do to values is added to hazards.  Returns false, with the reason
 * in error, if a placeholder stands where no item is safe.
 */
bool script_parse(struct word *word, const char *script, struct syntax syntax, bool several_values,
    struct hazards *hazards, struct script_facts *facts, struct text *error);
/* Says that a placeholder stands in such a place. */
void script_refuse(struct text *error, const char *place);

#endif
