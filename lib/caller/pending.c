#include "caller/pending.h"

#include <stdlib.h>

#include "base/fd.h"
#include "caller/outcome.h"

void
pending_init(struct pending *pending, uint32_t first_mark)
{
	*pending = (struct pending){ .first_mark = first_mark };
	TAILQ_INIT(&pending->open);
	TAILQ_INIT(&pending->spare);
}

void
users_release(atomic_size_t *users)
{
	if (users != NULL && atomic_fetch_sub(users, 1) == 1)
		free(users);
}

void
pending_stop_watching(struct pending *pending)
{
	struct pending_task *task;

	TAILQ_FOREACH(task, &pending->open, link)
		if (task->asker != NULL)
			asker_stop_watching(task->asker);
}

void
pending_free(struct pending *pending, bool is_owner)
{
	struct pending_task *task, *next;

	while ((task = TAILQ_FIRST(&pending->open)) != NULL) {
		outcome_clear(&task->assembly.parts);
		fd_close(&task->input_file);
		if (!is_owner) {
			asker_disown(task->asker);
			task->asker = NULL;
		}
		pending_remove(pending, task);
	}
	TAILQ_FOREACH_SAFE(task, &pending->spare, link, next)
		free(task);
	table_free(&pending->by_index);
}

/* With none spare, the open tasks have every second mark from the first. */
static int
add_spare(struct pending *pending)
{
	struct pending_task *task = malloc(sizeof(*task));

	if (task == NULL)
		return -1;
	*task = (struct pending_task){ .mark = pending->first_mark + 2 * (uint32_t)pending->count,
		.input_file = -1 };
	assembly_init(&task->assembly);
	TAILQ_INSERT_HEAD(&pending->spare, task, link);
	return 0;
}

struct pending_task *
pending_add(struct pending *pending, const struct packed *packed)
{
	struct pending_task *task;

	if (TAILQ_EMPTY(&pending->spare) && add_spare(pending) == -1)
		return NULL;
	task = TAILQ_FIRST(&pending->spare);
	TAILQ_REMOVE(&pending->spare, task, link);
	task->key.index = (size_t)packed->index;
	task->tag = packed->tag;
	task->is_command = packed->fn == NULL;
	table_add(&pending->by_index, &task->key);
	TAILQ_INSERT_TAIL(&pending->open, task, link);
	pending->count++;
	return task;
}

void
pending_remove(struct pending *pending, struct pending_task *task)
{
	asker_close(task->asker);
	task->asker = NULL;
	users_release(task->worker_users);
	task->worker_users = NULL;
	table_remove(&pending->by_index, &task->key);
	TAILQ_REMOVE(&pending->open, task, link);
	TAILQ_INSERT_HEAD(&pending->spare, task, link);
	pending->count--;
}

struct pending_task *
pending_find(const struct pending *pending, size_t index)
{
	return table_find(&pending->by_index, index);
}

/* If some of its output could not be stored, it must not pass for Completed with the rest. */
void
pending_settle(struct pending *pending, struct pending_task *task, struct conclusion conclusion,
    weft_outcome *outcome)
{
	weft_outcome *parts = &task->assembly.parts;

	if (task->assembly.error != 0 && conclusion.verdict.cause == WEFT_CAUSE_RETURNED)
		conclusion.verdict =
		    (struct verdict){ WEFT_CRASHED, WEFT_CAUSE_SYSTEM, task->assembly.error };
	if (conclusion.verdict.cause != WEFT_CAUSE_RETURNED)
		outcome_clear_value(parts);
	if (conclusion.verdict.cause == WEFT_CAUSE_SCOPE_LOST) {
		free((void *)parts->trace);
		parts->trace = NULL;
	}
	assembly_finish(&task->assembly, task->key.index, &conclusion, outcome);
	outcome->tag = task->tag;
	if (task->is_command)
		outcome->value = outcome->output;
	pending_remove(pending, task);
}
