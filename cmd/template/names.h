/* The names that a header gives to values, as in {sample}. */
#ifndef CMD_NAMES_H
#define CMD_NAMES_H

#include "common/text.h"

struct names {
	bool expected;         /* there is a header; until it is read, any name is the first's */
	const char *const *at; /* one for each value; it may be empty */
	size_t count;
	bool is_sheet, is_table; /* --csv and --colsep, under which a header may have been meant */
};

/* The length of what looks like a name at the start of a string, or 0. */
size_t names_span(const char *string);
/* How many values have the name; letter case counts only if it has to.  column is from 1. */
size_t names_find(const struct names *names, struct span name, size_t *column);
/* Is it a column, misspelt?  With a blank it may as well be code, such as the {print s} of awk. */
bool names_may_mean(const struct names *names, struct span name);
/* For a message about a name that is not among them. */
void names_list(const struct names *names, struct text *out);

#endif
