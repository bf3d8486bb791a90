/* Reads a shell script: finds its placeholders, and prepares each place for a variable's value. */
#ifndef CMD_SCRIPT_H
#define CMD_SCRIPT_H

#include "template/scanner.h"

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

#endif
