/* The allow-list of system calls, which a keeper loads once and its workers inherit. */
#ifndef SANDBOX_FILTER_H
#define SANDBOX_FILTER_H

#include <linux/filter.h>

#include "proto/settings.h"

bool filter_is_available(void);

/* The program's instructions come from malloc. */
int filter_build(const struct confinement *sandbox, struct sock_fprog *program);
int filter_load(const struct sock_fprog *program, unsigned flags);

#endif
