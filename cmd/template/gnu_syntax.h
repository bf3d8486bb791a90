/* Finds what GNU parallel would act on in a command, and weft would pass on as plain text. */
#ifndef CMD_PARALLEL_H
#define CMD_PARALLEL_H

#include "template/word.h"

/* Each puts its complaint, if it has one, in error. */
void parallel_check_braces(
    char *const *words, size_t count, struct syntax syntax, struct text *error);
void parallel_check_operators(
    char *const *words, size_t count, struct syntax syntax, struct text *error);

#endif
