/* The options of GNU parallel and xargs that weft lacks, each with the nearest thing that it has.
 */
#ifndef CMD_FOREIGN_H
#define CMD_FOREIGN_H

#include "options/table.h"

extern const struct option_row FOREIGN_ROWS[];

#endif
