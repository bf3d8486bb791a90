/* Splits a record into the values of --colsep. */
#ifndef CMD_COLUMNS_H
#define CMD_COLUMNS_H

#include "options/options.h"

/* Appends the values, each with a NUL.  Returns NULL, or a constant reason to refuse the job. */
const char *columns_add(struct text *values, struct span record, const struct options *options);

#endif
