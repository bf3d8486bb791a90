/* Tells what a command's name stands for, as exec and bash would find it. */
#ifndef CMD_PROGRAM_H
#define CMD_PROGRAM_H

#include "common/text.h"

bool program_exists(const char *name);
/* The text of a function that bash has exported, or NULL. */
const char *program_function(const char *name);
/* The name of the function that an entry of the environment holds, or nothing. */
struct span program_function_in(const char *variable);

#endif
