/* What --env makes of the environment.  A variable is an entry of that, as in NAME=VALUE. */
#ifndef CMD_VARIABLES_H
#define CMD_VARIABLES_H

#include "options/confine.h"
#include "template/template.h"

bool variables_names(struct strings named, const char *name);
/* Does the --env with this index give a value, which no later --env replaces? */
bool variables_sets(struct strings named, size_t index);
/* Does --env pass the variable on by name, or is it a function that the command calls? */
bool variables_is_asked_for(
    struct strings named, const struct template *template, const char *variable);
/* Do jobs inherit the variable from weft unchanged? */
bool variables_is_passed_on(
    const struct confine_options *options, const struct template *template, const char *variable);

#endif
