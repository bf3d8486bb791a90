/* A keeper, its pipes and the tasks that it has been given.  slot.c has the table of states. */
#ifndef SCOPE_SLOT_H
#define SCOPE_SLOT_H

#include "scope/attempt.h"
#include "scope/control.h"
#include "scope/task_input.h"

enum slot_state {
	SLOT_IDLE,
	SLOT_RUNNING,
	SLOT_SERVING,
	SLOT_WAITING,
	SLOT_DRAINING,
	SLOT_FINISHING,
	SLOT_RETIRED,
	SLOT_ORPHANED,
	SLOT_STATES
};

struct slot {
	TAILQ_ENTRY(slot) link, free_link;
	struct scope *scope;
	struct slots *slots;
	enum slot_state state;
	struct control control;
	struct pipes pipes;
	struct task_input input;
	struct entry *host; /* of a kept worker that is ready; no longer among input's entries */
	struct attempt attempt; /* at slot_task */
	struct start start;
	int64_t free_since;
	uint64_t workers; /* that it has been ordered to start */
	bool is_alone;    /* for scope_fail_to_start */
	bool is_reused;   /* its last worker was told to serve several tasks */
	int allocations;  /* asked for and not done: the first is with the keeper */
	size_t served;    /* and has finished so many */
};

struct slots {
	TAILQ_HEAD(, slot) all;
	TAILQ_HEAD(free_slots, slot)
	free; /* those that could take a task, the one used last first */
	size_t count[SLOT_STATES];
	int wide_pipes; /* see pipes.h */
};

/* An idle one with a new keeper, or NULL.  special is as for control_fork. */
struct slot *slot_new(struct scope *scope, struct slots *slots, const struct packed *special);

/* For a free slot.  After -1 it is retired, and the task is not in it. */
int slot_start(struct slot *slot, struct entry *entry, bool is_reused, bool is_alone);
/* Spoils the running task's outcome with an errno, and has it killed. */
void slot_fault(struct slot *slot, int error);
void slot_retire(struct slot *slot);

/* For a reused worker: gives it a task to follow its others, and then writes all such specs. */
void slot_assign(struct slot *slot, struct entry *entry);
void slot_feed(struct slot *slot);
/* Lets it begin no more, and queues again those that it has not begun. */
void slot_recall(struct slot *slot);

/* The steps that slot_output.c, turn.c and slot_events.c share with slot.c. */
void slot_set_state(struct slot *slot, enum slot_state state);
void slot_order(struct slot *slot, enum order_type order);
void slot_announce(struct slot *slot);
void slot_feed_stdin(struct slot *slot);
struct entry *slot_unassign(struct slot *slot, struct entry *entry);
struct entry *slot_take_back(struct slot *slot, struct entry *entry);
void slot_requeue(struct slot *slot, struct entry *entry);
void slot_finish_task(struct slot *slot);
void slot_release(struct slot *slot);

static inline struct entry *
slot_task(const struct slot *slot)
{
	return slot->input.count > 0 ? TAILQ_FIRST(&slot->input.entries) : slot->host;
}

/* As far as the scope knows: the worker may be in a direct call. */
static inline bool
slot_is_between_tasks(const struct slot *slot)
{
	return slot->host != NULL && slot->input.count == 0 && slot->state == SLOT_RUNNING;
}

#endif
