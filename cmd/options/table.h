/* Reads a command line by a table of options, and prints that table for people and for shells. */
#ifndef CMD_TABLE_H
#define CMD_TABLE_H

#include <stddef.h>

struct options;

/* One use of an option. */
struct given {
	const struct flag *table, *row;
	const char *name; /* as in -j or --jobs */
	const char *value;
	void *field; /* the one that its row names */
};

/* A row of the table, which ends in one that is all zeros. */
struct flag {
	const char *spellings; /* with spaces between, letters first; NULL for a heading */
	const char *value;     /* its name, as in "FILE"; "[=NAME]" if it is optional; or NULL */
	void (*set)(struct options *options, struct given given);
	size_t field;     /* an offset into the options */
	const char *help; /* NULL keeps the row out of the help */
};

/* The set of a row for another program's option.  Its help says what to write instead. */
_Noreturn void flags_refuse(struct options *options, struct given given);
/* Calls set for each option, and returns the words that are left.  Exits on bad usage. */
char **flags_parse(const struct flag *table, struct options *options, int argc, char **argv);
/* A line for each row, with its letters and its first long spelling. */
void flags_print_help(const struct flag *table);
/* A line for each spelling that works, with the name of its value and its help after tabs. */
void flags_print_list(const struct flag *table);

#endif
