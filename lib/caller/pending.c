/*
 * Runs in the caller.  Room for a task is reserved before it is sent, so that nothing can fail
 * between its start and its outcome.  If output cannot be stored, the task is marked spoilt: it
 * must not then pass for Completed with part of its value.
 */
#include "caller/pending.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "caller/frames.h"
#include "caller/outcome.h"

enum { FIRST_BUCKETS = 16 };

void
pending_init(struct pending *pending)
{
	*pending = (struct pending){ 0 };
	TAILQ_INIT(&pending->open);
	TAILQ_INIT(&pending->spare);
}

static void
empty_stores(struct pending_task *task)
{
	for (int i = 0; i < STORED_COUNT; i++) {
		free(task->stores[i].data);
		task->stores[i] = (struct store){ 0 };
	}
	free(task->trace);
	task->trace = NULL;
}

void
pending_free(struct pending *pending)
{
	struct pending_task *task, *next;

	TAILQ_CONCAT(&pending->spare, &pending->open, link);
	TAILQ_FOREACH_SAFE(task, &pending->spare, link, next) {
		empty_stores(task);
		free(task);
	}
	free(pending->buckets);
}

/* Open indexes are mostly consecutive, so their low bits spread them evenly. */
static struct pending_task **
bucket_of(const struct pending *pending, size_t index)
{
	return &pending->buckets[index & (pending->bucket_count - 1)];
}

static void
file_task(struct pending *pending, struct pending_task *task)
{
	struct pending_task **bucket = bucket_of(pending, task->index);

	task->next_in_bucket = *bucket;
	*bucket = task;
}

static int
add_buckets(struct pending *pending)
{
	size_t count = MAX(pending->bucket_count * 2, FIRST_BUCKETS);
	struct pending_task **buckets = calloc(count, sizeof(struct pending_task *)), *task;

	if (buckets == NULL)
		return -1;
	free(pending->buckets);
	pending->buckets = buckets;
	pending->bucket_count = count;
	TAILQ_FOREACH(task, &pending->open, link)
		file_task(pending, task);
	return 0;
}

int
pending_reserve(struct pending *pending)
{
	struct pending_task *task;

	if (pending->count == pending->bucket_count && add_buckets(pending) == -1)
		return -1;
	if (!TAILQ_EMPTY(&pending->spare))
		return 0;
	if ((task = calloc(1, sizeof(*task))) == NULL)
		return -1;
	TAILQ_INSERT_HEAD(&pending->spare, task, link);
	return 0;
}

void
pending_add(struct pending *pending, const struct job *job)
{
	struct pending_task *task = TAILQ_FIRST(&pending->spare);

	TAILQ_REMOVE(&pending->spare, task, link);
	task->index = (size_t)job->index;
	task->tag = job->tag;
	task->is_command = job->fn == NULL;
	task->is_spoilt = false;
	TAILQ_INSERT_TAIL(&pending->open, task, link);
	file_task(pending, task);
	pending->count++;
}

static struct pending_task **
place_of(const struct pending *pending, size_t index)
{
	struct pending_task **place = bucket_of(pending, index);

	while (*place != NULL && (*place)->index != index)
		place = &(*place)->next_in_bucket;
	return place;
}

struct pending_task *
pending_find(const struct pending *pending, size_t index)
{
	return pending->count > 0 ? *place_of(pending, index) : NULL;
}

static int
make_room(struct store *store, size_t needed)
{
	size_t capacity = MAX(needed, store->capacity * 2);
	char *data;

	if (needed <= store->capacity)
		return 0;
	if ((data = realloc(store->data, capacity)) == NULL)
		return -1;
	store->data = data;
	store->capacity = capacity;
	return 0;
}

void
pending_store(struct pending_task *task, enum frame_type type, weft_bytes piece)
{
	struct store *store;

	if (type == FRAME_TRACE) {
		task->trace = frames_unpack(piece.data);
		return;
	}
	store = &task->stores[type];
	if (task->is_spoilt || make_room(store, store->size + piece.size + 1) == -1) {
		task->is_spoilt = true;
		return;
	}
	memcpy(store->data + store->size, piece.data, piece.size);
	store->size += piece.size;
	store->data[store->size] = '\0';
}

static weft_bytes
take_bytes(struct store *store)
{
	weft_bytes bytes = { store->data, store->size };

	*store = (struct store){ 0 };
	return bytes.data != NULL ? bytes : no_bytes;
}

static void
fill(weft_outcome *outcome, struct pending_task *task, struct summary summary)
{
	if (task->is_spoilt && summary.verdict.cause == WEFT_CAUSE_RETURNED)
		summary.verdict = (struct verdict){ WEFT_CRASHED, WEFT_CAUSE_SYSTEM, ENOMEM };
	outcome_from_summary(outcome, task->index, &summary);
	outcome->tag = task->tag;
	outcome->output = take_bytes(&task->stores[FRAME_STDOUT]);
	outcome->diagnostics = take_bytes(&task->stores[FRAME_STDERR]);
	if (outcome->cause != WEFT_CAUSE_SCOPE_LOST) {
		outcome->trace = task->trace;
		task->trace = NULL;
	}
	if (task->is_command)
		outcome->value = outcome->output;
	else if (outcome->cause == WEFT_CAUSE_RETURNED)
		outcome->value = take_bytes(&task->stores[FRAME_VALUE]);
}

void
pending_settle(struct pending *pending, struct pending_task *task, const struct summary *summary,
    weft_outcome *outcome)
{
	fill(outcome, task, *summary);
	empty_stores(task);
	*place_of(pending, task->index) = task->next_in_bucket;
	TAILQ_REMOVE(&pending->open, task, link);
	TAILQ_INSERT_HEAD(&pending->spare, task, link);
	pending->count--;
}
