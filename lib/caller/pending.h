/*
 * The tasks that have been sent to the scope and have no outcome yet, with what has arrived of
 * their output.  It lives in the caller, so that they can be accounted for if the scope is lost.
 */
#ifndef CALLER_PENDING_H
#define CALLER_PENDING_H

#include <bsd/sys/queue.h>

#include "base/table.h"
#include "caller/asker.h"
#include "caller/assembly.h"
#include "proto/packed.h"

struct pending_task {
	struct table_key key;
	TAILQ_ENTRY(pending_task) link;
	uint32_t mark; /* see proto/shared_state.h */
	void *tag;
	bool is_command;
	struct assembly assembly;
	struct asker *asker;         /* or NULL */
	atomic_size_t *worker_users; /* a count that it is part of, and may have to free; or NULL */

	/* For the sender, unless the input went with the spec. */
	TAILQ_ENTRY(pending_task) lent_link;
	weft_bytes input;
	size_t input_sent;
	int input_file;
	bool has_had_file;
};

TAILQ_HEAD(pending_tasks, pending_task);

struct pending {
	struct table by_index;
	struct pending_tasks open, spare;
	size_t count;
	uint32_t first_mark;
};

void pending_init(struct pending *pending, uint32_t first_mark);
/* Before the epoll of their askers is closed. */
void pending_stop_watching(struct pending *pending);
/* is_owner is false in a forked copy of the caller. */
void pending_free(struct pending *pending, bool is_owner);
/* Takes one off a count of users from malloc, and frees it after the last.  It accepts NULL. */
void users_release(atomic_size_t *users);

/* Call it before the task is sent, so that nothing can fail between its start and its outcome. */
struct pending_task *pending_add(struct pending *pending, const struct packed *packed);
void pending_remove(struct pending *pending, struct pending_task *task);
struct pending_task *pending_find(const struct pending *pending, size_t index);

/* Removes the task, and turns it into an outcome that owns its bytes.  This needs no memory. */
void pending_settle(struct pending *pending, struct pending_task *task,
    struct conclusion conclusion, weft_outcome *outcome);

#endif
