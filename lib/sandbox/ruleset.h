/* Landlock, the part of the kernel that keeps a task to the paths that it has been granted. */
#ifndef SANDBOX_RULESET_H
#define SANDBOX_RULESET_H

#include "proto/grants.h"

/* The first version of Landlock that can restrict each of these. */
enum { ABI_REFER = 2, ABI_TRUNCATE = 3, ABI_SCOPES = 6 };

int ruleset_abi(void); /* 0 without Landlock */

/* Returns a descriptor, through which rules can be added, so no task may get it.  Free found. */
int ruleset_build(const weft_sandbox *sandbox, int abi, struct grants *found);

/*
 * These work under the filter, and after vfork.  The first makes another ruleset, without the files
 * that are no longer at their paths.  The second adds the file that fd is open on, and closes fd.
 */
int ruleset_rebuild(const struct grants *grants, int abi);
int ruleset_add(
    int ruleset, int fd, const struct grant_request *request, int abi, struct grant *found);

/* Puts this process in a new domain, from which it cannot trace or inspect any other process. */
int ruleset_enforce(int ruleset);

#endif
