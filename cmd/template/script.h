/* Finds the placeholders of a shell script, and prepares each place for a variable's value. */
#ifndef CMD_SCRIPT_H
#define CMD_SCRIPT_H

#include "template/word.h"

struct script_facts {
	bool uses_arguments; /* it has $1, $@ or the like, and defines no function */
	bool takes_argument; /* a word put at its end would be an argument of a command */
};

/*
 * Fills an empty word.  Each hole is quoted so that a ${name} in it gives exactly that variable's
 * value.  Returns false, with the reason in error, if the shell would evaluate an item.
 */
bool script_parse(struct word *word, const char *script, struct syntax syntax,
    struct script_facts *facts, struct text *error);

#endif
