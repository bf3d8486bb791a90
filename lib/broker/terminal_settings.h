/* Changes the settings of the run's terminal for a task, and those of no other terminal. */
#ifndef BROKER_TERMINAL_SETTINGS_H
#define BROKER_TERMINAL_SETTINGS_H

#include "broker/call.h"

/* Returns what the task's ioctl should, with errno. */
int terminal_settings_change(const struct call *call, const struct held_request *request);

#endif
