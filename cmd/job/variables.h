/* What --env makes of the environment.  A variable is an entry of that, as in NAME=VALUE. */
#ifndef CMD_VARIABLES_H
#define CMD_VARIABLES_H

#include "options/confine.h"
#include "template/template.h"

bool variables_names(struct strings named, const char *name);
/* Does that --env give a value, which no later one replaces? */
bool variables_sets(struct strings named, size_t index);
/* Is it one that --env passes on by name, or a function that the command calls? */
bool variables_is_asked_for(
    struct strings named, const struct template *template, const char *variable);
/* Do jobs get it as it is? */
bool variables_is_passed_on(
    const struct confine_options *options, const struct template *template, const char *variable);

#endif
