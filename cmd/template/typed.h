/* Writes a value into the text of a script, for people to read and to pipe into a shell. */
#ifndef CMD_TYPED_H
#define CMD_TYPED_H

#include "common/quote.h"
#include "template/word.h"

/*
 * The script has been written up to the hole, with the quotes that were added before it.  Replaces
 * those by the value; or returns false, and changes nothing, if only a variable is safe there.
 */
bool typed_put_value(struct text *script, const struct word *word, const struct hole *hole,
    const char *value, enum quoting quoting);

#endif
