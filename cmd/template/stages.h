/* What the scanner writes into a script, and gathers from it, for the checks of pipeline.c. */
#ifndef CMD_STAGES_H
#define CMD_STAGES_H

#include "common/text.h"

/* The variable whose text a check evaluates. */
#define STAGES_CHECK "weft_check"

/* It stands in the script for an exec that has a program to run. */
#define STAGES_EXEC "\"${weft_exec-exec}\""

/* The stages of pipelines whose statuses a later stage hides. */
struct stages {
	struct text names; /* as they were typed; each ends in a NUL */
	size_t count;
	bool may_be_in_subshell;
	bool in_background; /* pipelines there are checked too */
	bool is_traced;     /* the script may turn on set -x */
};

/* Writes a pipeline's check and closing brace.  names has its stages but the last. */
void stages_close(struct text *script, struct stages *stages, struct span names);

#endif
