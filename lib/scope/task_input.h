/*
 * The tasks that a slot has been given, and the writing of their specs and input as it takes
 * them.
 */
#ifndef SCOPE_TASK_INPUT_H
#define SCOPE_TASK_INPUT_H

#include "scope/pipes.h"
#include "scope/scope.h"

struct task_input {
	struct entries entries; /* the running one, then any that follow it */
	size_t count;
	struct entry *unsent;           /* the first whose spec is not all written */
	size_t packed_sent, stdin_sent; /* bytes of that spec, and of the running command's input */
	bool awaits_fork;               /* only the first byte of that spec is written until then */
};

void task_input_add(struct task_input *input, struct entry *entry);
void task_input_remove(struct task_input *input, struct entry *entry);

/* When the worker has been forked, so that the task's input file is not needed for another try. */
void task_input_release_file(struct task_input *input);

/* These write what there is room for, and watch for more.  After -1 the pipe is closed. */
int task_input_write_specs(struct task_input *input, struct pipes *pipes);
int task_input_write_stdin(struct task_input *input, struct pipes *pipes);

#endif
