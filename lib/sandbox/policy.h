/* A sandbox as the caller describes it, and what starting a run with one involves. */
#ifndef SANDBOX_POLICY_H
#define SANDBOX_POLICY_H

#include "proto/frame.h"

struct grant {
	char *path; /* absolute, and free of symbolic links when it was given */
	unsigned access;
};

struct weft_sandbox {
	int error;            /* of the first call that failed */
	unsigned permissions; /* a bit for each weft_permission */
	bool has_system;
	struct grant *grants;
	size_t count, capacity;
};

weft_sandbox *sandbox_copy(const weft_sandbox *sandbox);

/* -1 with the reason if the run cannot start with its sandbox. */
int sandbox_check(const weft_run *run);
bool sandbox_admits_functions(const weft_run *run);

/* Completes the settings of a confined run.  Returns its Landlock ruleset, or -1. */
int sandbox_prepare(const weft_sandbox *sandbox, struct settings *settings);

#endif
