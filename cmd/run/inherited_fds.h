/* The descriptors that weft was started with, which its jobs get too, as under xargs. */
#ifndef CMD_INHERITED_FDS_H
#define CMD_INHERITED_FDS_H

#include <weft.h>

#include "options/options.h"

void inherited_fds_keep(weft_run *run, const struct options *options);
/* Do weft's stdout and stderr lead to one file? */
bool outputs_are_one_file(void);

#endif
