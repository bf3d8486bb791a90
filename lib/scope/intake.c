#include "scope/intake.h"

#include <errno.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#include "proto/request.h"
#include "scope/kept.h"

enum { READ_SIZE = 128 << 10, READS_PER_ROUND = 8 };

int
intake_listen(struct client *client, int socket)
{
	watch_close(&client->requests);
	client->requests.fd = socket;
	return watch_for(&client->requests, EPOLLIN);
}

/* ---- Specs ---- */

/* NULL if the task has ended meanwhile, or is about to. */
static struct entry *
find(struct scope *scope, uint64_t index)
{
	return (struct entry *)scheduler_find(&scope->scheduler, (size_t)index);
}

static void
enqueue_if_whole(struct scope *scope, struct entry *entry)
{
	const struct packed *packed = entry->packed;

	if (entry->attachments_due > 0 || entry->is_unconfirmed ||
	    entry->arrived < packed->input_offset + packed->input_size)
		return;
	/* The memory has held other tasks' bytes, and the input needs its NUL. */
	if (entry->input_file == -1)
		memset((char *)packed + entry->arrived, 0, packed->size - entry->arrived);
	entry->is_whole = true;
	scheduler_enqueue(&scope->scheduler, &entry->scheduled);
}

static void
take_more(struct scope *scope, struct entry *entry, const struct request *request)
{
	memcpy((char *)entry->packed + entry->arrived, request + 1, request->size);
	entry->arrived += request->size;
	entry->is_unconfirmed = request->type == REQUEST_PIECE;
	enqueue_if_whole(scope, entry);
}

static void
take_task(struct pool *pool, struct client *client, const struct request *request)
{
	const struct packed *packed = (const struct packed *)(request + 1);
	struct scope *scope = pool->scope;
	struct entry *entry = entry_new(scope, client, packed);
	const struct turn *turn = packed_turn(packed);

	if (entry == NULL) {
		if (turn != NULL)
			kept_skip_turn(scope, turn);
		scope_refuse(scope, client, (size_t)packed->index,
		    (struct verdict){ WEFT_NEVER_STARTED, WEFT_CAUSE_SYSTEM, ENOMEM });
		return;
	}
	entry->mark = request->mark;
	entry->attachments_due = request->has_attachment;
	scheduler_add(&scope->scheduler, &entry->scheduled);
	take_more(scope, entry, request);
	if (packed->flags & PACKED_KEPT)
		kept_open(scope, entry);
	else if (turn != NULL)
		kept_add(scope, entry);
}

/* ---- Requests ---- */

static void
abandon(struct scope *scope, struct entry *entry)
{
	scheduler_abandon(&scope->scheduler, &entry->scheduled);
	if (entry->scheduled.phase == PHASE_FOLLOWING)
		slot_recall(entry->slot);
}

static void
obey_for_task(struct scope *scope, struct entry *entry, const struct request *request)
{
	switch (request->type) {
	case REQUEST_MORE:
	case REQUEST_PIECE:
		take_more(scope, entry, request);
		break;
	case REQUEST_INPUT_FILE:
		entry->arrived += entry->packed->input_size;
		entry->attachments_due++;
		break;
	case REQUEST_UNREADABLE:
		scope_drop(scope, entry, WEFT_CAUSE_SYSTEM, EFAULT);
		break;
	case REQUEST_ABANDON:
		abandon(scope, entry);
		break;
	default:
		entry->scheduled.is_held = request->type == REQUEST_HOLD;
	}
}

static void
obey(struct pool *pool, struct client *client, const struct request *request)
{
	struct scope *scope = pool->scope;
	struct entry *entry;

	client->attachments_due += request->has_attachment;
	if (request->type == REQUEST_TASK)
		take_task(pool, client, request);
	else if (request->type == REQUEST_REFUSAL)
		scope_refuse(
		    scope, client, (size_t)request->index, *(const struct verdict *)(request + 1));
	else if (request->type == REQUEST_SKIP_TURN)
		kept_skip_turn(scope, (const struct turn *)(request + 1));
	else if (request->type == REQUEST_LIMIT)
		pool_set_limit(pool, *(const int *)(request + 1));
	else if (request->type == REQUEST_DRAIN)
		scope->is_draining = true;
	else if (request->type == REQUEST_DROP_QUEUED)
		pool_drop_queued(pool);
	else if ((entry = find(scope, request->index)) != NULL)
		obey_for_task(scope, entry, request);
}

static void
obey_whole_requests(struct pool *pool, struct client *client)
{
	struct buffer *bytes = &client->bytes;

	while (buffer_size(bytes) >= sizeof(struct request)) {
		const struct request *request = (const struct request *)buffer_data(bytes);
		size_t span = request_span(request->size);

		if (buffer_size(bytes) < span)
			return;
		obey(pool, client, request);
		buffer_consume(bytes, span);
	}
}

/*
 * Unless the caller has said that it is closing, the end of its own channel means that it has
 * died.
 */
static void
on_hang_up(struct scope *scope, struct client *client)
{
	struct entry *entry;

	watch_close(&client->requests);
	if (!client->is_line)
		scope->is_ending |= !atomic_load(&scope->shared->closing);
	else
		TAILQ_FOREACH(entry, &client->entries, client_link)
			abandon(scope, entry);
}

/* A read ends at a link of the chain.  Returns whether there may be more to read. */
static bool
read_requests(struct pool *pool, struct client *client)
{
	struct scope *scope = pool->scope;
	void *room = buffer_reserve(&client->bytes, READ_SIZE);
	struct passed_fds passed;
	ssize_t size = room != NULL ?
	    message_receive(client->requests.fd, room, READ_SIZE, &passed, MSG_DONTWAIT) :
	    -1;

	if (size == -1 && errno == EAGAIN)
		return false;
	if (size == 0 || (size == -1 && errno == ECONNRESET)) {
		on_hang_up(scope, client);
		return false;
	}
	/* Requests are lost, so no outcome could be trusted to come. */
	if (size == -1 || passed.is_short ||
	    (passed.count > 0 && intake_listen(client, passed.fds[0]) == -1)) {
		watch_close(&client->requests);
		scope->is_ending = true;
		return false;
	}
	buffer_commit(&client->bytes, (size_t)size - passed.count);
	obey_whole_requests(pool, client);
	return size == READ_SIZE || passed.count > 0;
}

void
intake_read(struct pool *pool, struct client *client)
{
	for (int i = 0; i < READS_PER_ROUND && read_requests(pool, client); i++)
		continue;
}

/* ---- Attachments ---- */

/* Room can come only from the end of a keeper, or from the start of an earlier task. */
static bool
can_wait_for_room(const struct pool *pool, size_t index)
{
	const struct scheduled *first = TAILQ_FIRST(&pool->scope->scheduler.queued.list);

	return !pool->scope->settings->never_waits &&
	    (pool_keepers(pool) > scope_kept_count(pool->scope) ||
	        (first != NULL && first->key.index < index));
}

static void
give(struct scope *scope, struct entry *entry, uint32_t announced_by, struct passed_fds *passed)
{
	struct packed *packed = entry->packed;

	if (announced_by == REQUEST_INPUT_FILE) {
		entry->input_file = passed->fds[0];
		packed->flags |= PACKED_INPUT_FILE;
	} else {
		memcpy(entry->fds, passed->fds, packed->descriptor_count * sizeof(int));
		if (passed->count > packed->descriptor_count) {
			entry->direct = passed->fds[packed->descriptor_count];
			packed->flags |= PACKED_DIRECT;
		}
	}
	passed->count = 0;
	entry->attachments_due--;
	enqueue_if_whole(scope, entry);
}

/*
 * The descriptors of an attachment that is only peeked at stay in the socket too, so nothing is
 * lost if they do not fit.  One number must always stay free, for a link of a chain or a value's
 * file. Returns whether it is to be taken out.
 */
static bool
take_peeked(struct pool *pool, struct client *client, const struct attachment *attachment,
    struct passed_fds *passed)
{
	struct scope *scope = pool->scope;
	struct entry *entry = find(scope, attachment->index);
	size_t room = passed->is_short ? 0 : scope_free_descriptors(scope, DESCRIPTORS_TO_START);

	if (entry != NULL && room < DESCRIPTORS_TO_START) {
		scope->needs_room = true;
		if (can_wait_for_room(pool, (size_t)attachment->index)) {
			scope->scheduler.barrier =
			    MIN(scope->scheduler.barrier, (size_t)attachment->index);
			return false;
		}
	}
	if (entry != NULL && room == 0)
		scope_drop(scope, entry, WEFT_CAUSE_SYSTEM, EMFILE);
	else if (entry != NULL)
		give(scope, entry, attachment->announced_by, passed);
	client->attachments_due--;
	if (!client->is_line)
		atomic_fetch_add(&scope->shared->descriptors_taken, (size_t)attachment->count);
	return true;
}

/* Returns whether it has taken one. */
static bool
read_attachment(struct pool *pool, struct client *client)
{
	int socket = client->attachments.last;
	struct attachment attachment;
	struct passed_fds passed;
	ssize_t size = message_receive(
	    socket, &attachment, sizeof(attachment), &passed, MSG_DONTWAIT | MSG_PEEK);
	bool is_link = size == 1 && passed.count == 1;

	if (size == sizeof(attachment) && !take_peeked(pool, client, &attachment, &passed)) {
		passed_fds_close(&passed);
		return false;
	}
	if ((size != sizeof(attachment) && !is_link) ||
	    TEMP_FAILURE_RETRY(recv(socket, &attachment, (size_t)size, MSG_DONTWAIT)) == -1)
		pool->scope->is_ending = true;
	if (is_link)
		chain_move(&client->attachments, passed.fds[0]);
	else
		passed_fds_close(&passed);
	return true;
}

void
intake_attach(struct pool *pool, struct client *client)
{
	while (client->attachments_due > 0 && client->requests.fd != -1 &&
	    !pool->scope->is_ending && read_attachment(pool, client))
		continue;
}
