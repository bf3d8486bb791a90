/* --once: a single command, which has weft's streams and gives it its status. */
#ifndef CMD_ONCE_H
#define CMD_ONCE_H

#include "options/options.h"
#include "run/signals.h"
#include "template/template.h"

struct exit_status once_run(const struct options *options, struct template *template);

#endif
