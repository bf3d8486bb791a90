/* The patterns of --plus: those of Perl's that mean the same as a POSIX one.  They match bytes. */
#ifndef CMD_PATTERN_H
#define CMD_PATTERN_H

#include <regex.h>

#include "common/text.h"

enum anchor { ANYWHERE, AT_START, AT_END };

bool pattern_compile(regex_t *pattern, struct span source, enum anchor anchor);
/* The first and longest match within a range of the string, which it then replaces. */
bool pattern_find(const regex_t *pattern, const char *string, regmatch_t *range);

#endif
