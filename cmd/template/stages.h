/* Rewrites a script as it is read, for the checks of pipelines that pipeline.c describes. */
#ifndef CMD_STAGES_H
#define CMD_STAGES_H

#include "template/scanner.h"

/* The variable whose text a check evaluates. */
#define STAGES_CHECK "weft_check"

/* Takes the word exec, and returns its offset, so that one without a program can be put back. */
size_t stages_replace_exec(struct scanner *s);
void stages_restore_exec(struct scanner *s, size_t at);
/* Leaves room for a brace ahead of a pipeline, and returns where that is. */
size_t stages_begin_pipeline(struct scanner *s);
/* Adds the braces and the check, if they are wanted.  names has all the stages but the last. */
void stages_end_pipeline(struct scanner *s, size_t opening, struct span names);

#endif
