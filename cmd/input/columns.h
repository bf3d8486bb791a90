/* Splits a record into the values of --colsep. */
#ifndef CMD_COLUMNS_H
#define CMD_COLUMNS_H

#include "input/separator.h"

/*
 * Appends the values, each with a NUL; just one if the separator is NULL.  Returns NULL, or a
 * constant reason to refuse the job.
 */
const char *columns_add(struct text *values, struct span record, const struct separator *separator);

#endif
