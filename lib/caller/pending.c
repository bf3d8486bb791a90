#include "caller/pending.h"

#include <stdlib.h>

#include "base/fd.h"
#include "caller/outcome.h"

static int
compare_indexes(const struct pending_task *a, const struct pending_task *b)
{
	return (a->index > b->index) - (a->index < b->index);
}

RB_GENERATE_INTERNAL(
    pending_tree, pending_task, node, compare_indexes, __attribute__((unused)) static)

void
pending_init(struct pending *pending)
{
	*pending = (struct pending){ 0 };
	TAILQ_INIT(&pending->spare);
}

void
pending_free(struct pending *pending)
{
	struct pending_task *task, *next;

	while ((task = pending_first(pending)) != NULL) {
		outcome_clear(&task->assembly.parts);
		fd_close(&task->input_file);
		pending_remove(pending, task);
	}
	TAILQ_FOREACH_SAFE(task, &pending->spare, link, next)
		free(task);
}

/* With none spare, the open tasks have all the marks below their count. */
struct pending_task *
pending_add(struct pending *pending, const struct job *job)
{
	struct pending_task *task = TAILQ_FIRST(&pending->spare);
	uint32_t mark = task != NULL ? task->mark : (uint32_t)pending->count;

	if (task != NULL)
		TAILQ_REMOVE(&pending->spare, task, link);
	else if ((task = malloc(sizeof(*task))) == NULL)
		return NULL;
	*task = (struct pending_task){
		.index = (size_t)job->index,
		.mark = mark,
		.tag = job->tag,
		.is_command = job->fn == NULL,
		.input_file = -1,
	};
	assembly_init(&task->assembly);
	RB_INSERT(pending_tree, &pending->by_index, task);
	pending->count++;
	return task;
}

void
pending_remove(struct pending *pending, struct pending_task *task)
{
	RB_REMOVE(pending_tree, &pending->by_index, task);
	TAILQ_INSERT_HEAD(&pending->spare, task, link);
	pending->count--;
}

struct pending_task *
pending_find(const struct pending *pending, size_t index)
{
	struct pending_task key;

	key.index = index;
	return RB_FIND(pending_tree, (struct pending_tree *)&pending->by_index, &key);
}

struct pending_task *
pending_first(const struct pending *pending)
{
	return RB_MIN(pending_tree, (struct pending_tree *)&pending->by_index);
}

/* If some of its output could not be stored, it must not pass for Completed with the rest. */
void
pending_settle(struct pending *pending, struct pending_task *task, struct summary summary,
    weft_outcome *outcome)
{
	weft_outcome *parts = &task->assembly.parts;

	if (task->assembly.error != 0 && summary.verdict.cause == WEFT_CAUSE_RETURNED)
		summary.verdict =
		    (struct verdict){ WEFT_CRASHED, WEFT_CAUSE_SYSTEM, task->assembly.error };
	if (summary.verdict.cause != WEFT_CAUSE_RETURNED)
		outcome_clear_value(parts);
	if (summary.verdict.cause == WEFT_CAUSE_SCOPE_LOST) {
		free((void *)parts->trace);
		parts->trace = NULL;
	}
	assembly_finish(&task->assembly, task->index, &summary, outcome);
	outcome->tag = task->tag;
	if (task->is_command)
		outcome->value = outcome->output;
	pending_remove(pending, task);
}
