/* Finds what GNU parallel would act on in a command, and weft would pass on as plain text. */
#ifndef CMD_GNU_SYNTAX_H
#define CMD_GNU_SYNTAX_H

#include "template/word.h"

/* Each puts its complaint, if it has one, in error. */
void gnu_syntax_check_braces(
    char *const *words, size_t count, struct syntax syntax, struct text *error);
void gnu_syntax_check_operators(
    char *const *words, size_t count, struct syntax syntax, struct text *error);

#endif
