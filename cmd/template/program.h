/* Tells what a command's name stands for, as exec and bash would find it. */
#ifndef CMD_PROGRAM_H
#define CMD_PROGRAM_H

#include <stdbool.h>

bool program_exists(const char *name);
/* The text of a function that bash has exported, or NULL. */
const char *program_function(const char *name);

#endif
