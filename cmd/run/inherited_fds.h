/* The descriptors that weft was started with, which its jobs get too, as under xargs. */
#ifndef CMD_INHERITED_H
#define CMD_INHERITED_H

#include <weft.h>

#include "options/options.h"

void inherited_keep(weft_run *run, const struct options *options);
/* Do weft's stdout and stderr lead to one file? */
bool inherited_outputs_are_one(void);

#endif
