/* Splits a record into the values of --colsep, and trims them for --trim. */
#ifndef CMD_COLUMNS_H
#define CMD_COLUMNS_H

#include "input/separator.h"

struct trim {
	bool left, right;
};

/*
 * Appends the values, each with a NUL; just one if the separator is NULL.  Returns NULL, or a
 * constant reason to refuse the job.
 */
const char *columns_add(struct text *values, struct span record, const struct separator *separator);
/* Appends values that each end in a NUL, less their white space. */
void columns_add_trimmed(struct text *out, struct span values, struct trim trim);
size_t columns_count(struct span values);

#endif
