/* A count, size or time as a table has it, which is more loosely than an option takes it. */
#ifndef CMD_FIGURE_H
#define CMD_FIGURE_H

#include "common/text.h"

/*
 * Adds the value to plain with no blanks around it, ordinary spaces within, and a point for a
 * decimal comma.  Returns false if a comma, or in a spreadsheet a point, may also be there to set
 * off thousands, as in 1,500.
 */
bool figure_make_plain(struct text *plain, const char *value, bool is_from_spreadsheet);

#endif
