/* A sandbox as the caller describes it. */
#ifndef SANDBOX_POLICY_H
#define SANDBOX_POLICY_H

#include "proto/settings.h"

struct weft_sandbox {
	int error;            /* of the first call that failed */
	unsigned permissions; /* a bit for each weft_permission */
	bool has_system;
	char *grants; /* one block, as ruleset.h describes it */
	size_t grants_size;
};

/* Copies it for a run, with the system's files that its permissions imply.  Free copy->grants. */
int policy_complete(weft_sandbox *copy, const weft_sandbox *sandbox);

/* Completes the settings of a confined run.  Returns its Landlock ruleset, or -1. */
int policy_prepare(const weft_sandbox *sandbox, struct settings *settings);

#endif
