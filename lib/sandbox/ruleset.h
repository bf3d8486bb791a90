/* Landlock: the paths that a task may use, and a domain that sets it apart from other processes. */
#ifndef SANDBOX_RULESET_H
#define SANDBOX_RULESET_H

#include "proto/grants.h"

/* The first version of Landlock that can restrict each of these. */
enum { ABI_REFER = 2, ABI_TRUNCATE = 3, ABI_SCOPES = 6 };

int ruleset_abi(void); /* 0 without Landlock */

/*
 * Each grant is a byte of WEFT_READ and its kin, an absolute path without links, and a NUL.
 * Returns a descriptor.  Whoever holds it can add rules, so no task may.  Free found in any case.
 */
int ruleset_build(const char *grants, size_t size, int abi, struct grants *found);

/* These two work under the filter, and after vfork.  A file that has left its path is left out. */
int ruleset_rebuild(const struct grants *grants, int abi);
int ruleset_add(int ruleset, const char *grant, int abi, struct grant *found);

/* Each call makes a new domain, whose processes cannot trace or inspect any outside it. */
int ruleset_enforce(int ruleset);

#endif
