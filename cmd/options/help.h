/* The options with which weft tells about itself.  Each prints to stdout and exits. */
#ifndef CMD_HELP_H
#define CMD_HELP_H

#include "options/table.h"

extern const struct option_row HELP_ROWS[];

#endif
