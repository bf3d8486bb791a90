/*
 * A run's tasks.  Live scopes share the list with the run, which takes a copy before it
 * changes it.
 */
#ifndef CALLER_TASK_LIST_H
#define CALLER_TASK_LIST_H

#include <stdatomic.h>

#include "caller/lineage.h"
#include "proto/code_map.h"
#include "proto/packed.h"

struct task_list {
	atomic_size_t references;
	struct buffer specs;
	size_t count;
	bool has_args, has_functions;
	struct lineage *lineage; /* the eldest that has all their functions */
	bool withheld; /* this process is one of these tasks, and is not shown the others */
};

/* Makes *list, or a private copy of it, if need be. */
int task_list_add(struct task_list **list, const weft_spec *given);

int task_list_check_code(const struct task_list *list, const struct code_map *code);

/* These accept NULL. */
struct task_list *task_list_hold(struct task_list *list);
void task_list_release(struct task_list *list);
/* In a new scope: a long list would make every fork slow, and show each task the others' input. */
void task_list_withhold(struct task_list *list);

#endif
