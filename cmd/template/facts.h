/* What the rest of weft needs to know of a command before any job is made. */
#ifndef CMD_FACTS_H
#define CMD_FACTS_H

#include <stdbool.h>
#include <stddef.h>

struct template_facts {
	size_t highest_column;
	bool uses_number, uses_slot, uses_total;
	bool uses_output;                   /* {out}, in the command or in --env */
	bool wants_unique, wants_ascending; /* values, as {uniq} and {choose_k} do */
	bool fixed_program;                 /* every job runs the same one */
};

#endif
