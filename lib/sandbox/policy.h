/* Runs in the caller, and turns its description of a sandbox into the settings of a run. */
#ifndef SANDBOX_POLICY_H
#define SANDBOX_POLICY_H

#include "proto/grants.h"
#include "proto/settings.h"

/* Copies a sandbox for a run, and adds the system's files that it implies.  Free copy->grants. */
int policy_complete(weft_sandbox *copy, const weft_sandbox *sandbox);

/* Completes the settings of a confined run.  Returns its Landlock ruleset, or -1. */
int policy_prepare(const weft_sandbox *sandbox, struct settings *settings, struct grants *grants);

#endif
