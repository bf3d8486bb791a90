/* Decides from a command's first word, as it was typed, whether the command needs a shell. */
#ifndef CMD_FIRST_WORD_H
#define CMD_FIRST_WORD_H

#include "template/placeholder.h"

/* directory is where jobs start, or NULL. */
bool first_word_is_script(const char *string, struct syntax syntax, const char *directory);

#endif
