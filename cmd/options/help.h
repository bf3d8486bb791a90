/* What weft tells about itself.  Each of these prints to stdout and exits. */
#ifndef CMD_HELP_H
#define CMD_HELP_H

#include "options/table.h"

_Noreturn void show_help(const struct flag *table);
_Noreturn void show_options(const struct flag *table); /* for a shell's completion */
_Noreturn void show_version(void);
_Noreturn void show_features(void);

#endif
