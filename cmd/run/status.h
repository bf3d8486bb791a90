/* --status: what a job log says, and what its run is doing if that is live. */
#ifndef CMD_STATUS_H
#define CMD_STATUS_H

#include "options/options.h"

int status_print(const struct options *options); /* returns the code to exit with */

#endif
