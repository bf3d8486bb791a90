/* Reads a command line by a table of options, and prints that table for people and for shells. */
#ifndef CMD_TABLE_H
#define CMD_TABLE_H

#include "common/text.h"

struct strings {
	const char **at;
	size_t count;
};

/* One use of an option on the command line. */
struct option_use {
	const struct option_group *table;
	const struct option_row *row;
	const char *name; /* as in -j or --jobs */
	const char *value;
	void *target; /* the field that its row names, or else its group's whole struct */
};

struct option_row {
	const char *spellings; /* with spaces between, letters first; NULL for a heading */
	const char *value;     /* its name, as in "FILE"; "[=NAME]" if it is optional; or NULL */
	void (*set)(struct option_use use);
	size_t field;     /* an offset into the group's struct */
	const char *help; /* NULL keeps the row out of the help */
};

/* The options of one area.  A table is an array of these.  Both kinds of array end in zeros. */
struct option_group {
	const struct option_row *rows;
	void *options; /* the struct that they fill */
};

/*
 * What a row does: it calls a function, or has one set a field, whose type the compiler checks.
 * A file with such rows defines GROUP as its group's struct.  REFUSE is for an option of another
 * program, and the help then says what to write instead.
 */
/* clang-format off */
#define CALL(function) function, 0
#define SET(function, type, field) function, \
	_Generic(((GROUP *)NULL)->field, __typeof__(type): offsetof(GROUP, field))
#define SWITCH(field) SET(table_set_true, bool, field)
#define STRING(field) SET(table_set_string, const char *, field)
#define TIME(field) SET(table_set_time, int64_t, field)
#define SIZE(field) SET(table_set_size, uint64_t, field)
#define COUNT(field) SET(table_set_count, int, field)
#define LIST(field) SET(table_add_string, struct strings, field) /* for an option that repeats */
#define REFUSE NULL, CALL(table_refuse)
/* clang-format on */

/* The groups that have no struct of their own, from help.c and foreign.c. */
extern const struct option_row HELP_ROWS[], FOREIGN_ROWS[];

void table_set_true(struct option_use use);
void table_set_string(struct option_use use);
void table_set_time(struct option_use use);
void table_set_size(struct option_use use);
void table_set_count(struct option_use use);
void table_add_string(struct option_use use);
_Noreturn void table_refuse(struct option_use use);

/* Calls set for each option, and returns the words that are left.  Exits on bad usage. */
char **table_parse(const struct option_group *table, int argc, char **argv);
/* The first option that was parsed and whose first spelling is not in the list; or NULL. */
const char *table_first_given_but(const char *list);
/* Adds the spellings that take the next word as their value, with spaces between. */
void table_list_with_values(const struct option_group *table, struct text *spellings);
/* A line for each row, with its letters and its first long spelling.  chosen may list some. */
void table_print_help(const struct option_group *table, const char *chosen);
/* A line for each spelling that works, with the name of its value and its help after tabs. */
void table_print_list(const struct option_group *table);

#endif
