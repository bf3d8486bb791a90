/* The allow-list of system calls, which a keeper loads once and its workers inherit. */
#ifndef SANDBOX_FILTER_H
#define SANDBOX_FILTER_H

#include <linux/filter.h>
#include <linux/seccomp.h>

#include "proto/settings.h"

bool filter_is_available(void);

/* The program's instructions last as long as the process, and must not be changed. */
int filter_build(const struct confinement *sandbox, struct sock_fprog *program);
int filter_load(const struct sock_fprog *program, unsigned flags);
/* What the program answers to a call.  For an instruction that is unknown here, it is to kill. */
uint32_t filter_run(const struct sock_fprog *program, const struct seccomp_data *call);

/* Such as "ptrace", or "system call 999".  An architecture of 0 is this one.  Returns room. */
char *filter_call_name(uint32_t architecture, int number, char *room, size_t size);

#endif
