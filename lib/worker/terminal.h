/*
 * The terminal of weft_terminal.  It controls the scope's session, which all of the run's tasks are
 * in, so a task needs no session of its own and its background jobs are not taken for daemons.
 */
#ifndef WORKER_TERMINAL_H
#define WORKER_TERMINAL_H

#include "proto/settings.h"

/* Both do nothing in a run without a terminal. */
int terminal_adopt(const struct settings *settings);           /* in the scope */
int terminal_take_foreground(const struct settings *settings); /* in a worker; safe after vfork */

#endif
