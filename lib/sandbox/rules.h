/* The allow-list of system calls, as rules for libseccomp. */
#ifndef SANDBOX_RULES_H
#define SANDBOX_RULES_H

#include <linux/filter.h>

/* The parts that not every run has.  A variant of the list is a sum of these. */
enum { RULES_NETWORK = 1, RULES_TRUNCATE = 2, RULES_SET_IDS = 4, RULES_VARIANTS = 8 };

/* The program's instructions come from malloc. */
int rules_compile(unsigned variant, struct sock_fprog *program);

/*
 * Compiling takes longer than all the rest of a confined start, so the build does it, with
 * prebuild/main.c.  A build for another machine cannot run that, and leaves these empty.
 */
extern const struct sock_fprog rules_prebuilt[RULES_VARIANTS];

#endif
