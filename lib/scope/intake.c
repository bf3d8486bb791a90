#include "scope/intake.h"

#include <errno.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#include "proto/request.h"

enum { READ_SIZE = 128 << 10, READS_PER_ROUND = 8 };
enum { DESCRIPTORS_TO_START = 14 }; /* for a new slot with all its pipes */

static int
listen_on(struct intake *intake, int socket)
{
	watch_close(&intake->requests);
	intake->requests.fd = socket;
	return watch_for(&intake->requests, EPOLLIN);
}

int
intake_init(struct intake *intake, struct pool *pool, int channel, int attachments)
{
	struct scope *scope = pool->scope;

	*intake = (struct intake){ .pool = pool, .attachments = { attachments, attachments } };
	watch_init(&intake->requests, scope->epoll, WATCH_REQUESTS, NULL);
	intake->bytes.is_nofork = true;
	if (buffer_reserve(&intake->bytes, 2 * READ_SIZE) == NULL)
		return -1;
	return listen_on(intake, channel);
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
take_task(struct intake *intake, const struct request *request)
{
	const struct packed *packed = (const struct packed *)(request + 1);
	bool has_attachment = packed->descriptor_count > 0 || (packed->flags & PACKED_DIRECT);
	struct scope *scope = intake->pool->scope;
	struct entry *entry = entry_new(scope, packed);

	intake->attachments_due += has_attachment;
	if (entry == NULL) {
		scope_refuse(scope, (size_t)packed->index,
		    (struct verdict){ WEFT_NEVER_STARTED, WEFT_CAUSE_SYSTEM, ENOMEM });
		return;
	}
	entry->mark = request->mark;
	entry->attachments_due = has_attachment;
	scheduler_add(&scope->scheduler, &entry->scheduled);
	take_more(scope, entry, request);
}

/* ---- Requests ---- */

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
		scheduler_abandon(&scope->scheduler, &entry->scheduled);
		if (entry->scheduled.phase == PHASE_FOLLOWING)
			slot_recall(entry->slot);
		break;
	default:
		entry->scheduled.is_held = request->type == REQUEST_HOLD;
	}
}

static void
obey(struct intake *intake, const struct request *request)
{
	struct scope *scope = intake->pool->scope;
	struct entry *entry;

	intake->attachments_due += request->type == REQUEST_INPUT_FILE;
	if (request->type == REQUEST_TASK)
		take_task(intake, request);
	else if (request->type == REQUEST_REFUSAL)
		scope_refuse(scope, (size_t)request->index, *(const struct verdict *)(request + 1));
	else if (request->type == REQUEST_LIMIT)
		pool_set_limit(intake->pool, *(const int *)(request + 1));
	else if (request->type == REQUEST_DRAIN)
		scope->is_draining = true;
	else if (request->type == REQUEST_DROP_QUEUED)
		pool_drop_queued(intake->pool);
	else if ((entry = find(scope, request->index)) != NULL)
		obey_for_task(scope, entry, request);
}

static void
obey_whole_requests(struct intake *intake)
{
	struct buffer *bytes = &intake->bytes;

	while (buffer_size(bytes) >= sizeof(struct request)) {
		const struct request *request = (const struct request *)buffer_data(bytes);
		size_t span = request_span(request->size);

		if (buffer_size(bytes) < span)
			return;
		obey(intake, request);
		buffer_consume(bytes, span);
	}
}

/* A read ends at a link of the chain.  Returns whether there may be more to read. */
static bool
read_requests(struct intake *intake)
{
	struct scope *scope = intake->pool->scope;
	void *room = buffer_reserve(&intake->bytes, READ_SIZE);
	struct passed_fds passed;
	ssize_t size = room != NULL ?
	    message_receive(intake->requests.fd, room, READ_SIZE, &passed, MSG_DONTWAIT) :
	    0;

	if (size == -1 && errno == EAGAIN)
		return false;
	if (size <= 0 || passed.is_short ||
	    (passed.count > 0 && listen_on(intake, passed.fds[0]) == -1)) {
		watch_close(&intake->requests);
		/* Unless the caller has said that it is closing, it has died or called exec. */
		scope->is_ending |= !atomic_load(&scope->shared->closing);
		return false;
	}
	buffer_commit(&intake->bytes, (size_t)size - passed.count);
	obey_whole_requests(intake);
	return size == READ_SIZE || passed.count > 0;
}

void
intake_read(struct intake *intake)
{
	for (int i = 0; i < READS_PER_ROUND && read_requests(intake); i++)
		continue;
}

/* ---- Attachments ---- */

static size_t
count_free_descriptors(const struct scope *scope, size_t most)
{
	struct passed_fds spare = { 0 };
	size_t count;
	int fd;

	while (spare.count < most && (fd = fd_copy(scope->epoll)) != -1)
		passed_fds_add(&spare, fd);
	count = spare.count;
	passed_fds_close(&spare);
	return count;
}

/* Some task or keeper must be there to end. */
static bool
can_wait_for_room(const struct pool *pool)
{
	return !pool->scope->settings->never_waits &&
	    (pool_keepers(pool) > 0 || pool->scope->scheduler.queued.count > 0);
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
		if (packed->flags & PACKED_DIRECT)
			entry->direct = passed->fds[packed->descriptor_count];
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
take_peeked(struct intake *intake, const struct attachment *attachment, struct passed_fds *passed)
{
	struct scope *scope = intake->pool->scope;
	struct entry *entry = find(scope, attachment->index);
	size_t room = passed->is_short ? 0 : count_free_descriptors(scope, DESCRIPTORS_TO_START);

	if (entry != NULL && room < DESCRIPTORS_TO_START) {
		scope->needs_room = true;
		if (can_wait_for_room(intake->pool))
			return false;
	}
	if (entry != NULL && room == 0)
		scope_drop(scope, entry, WEFT_CAUSE_SYSTEM, EMFILE);
	else if (entry != NULL)
		give(scope, entry, attachment->announced_by, passed);
	intake->attachments_due--;
	atomic_fetch_add(&scope->shared->descriptors_taken, (size_t)attachment->count);
	return true;
}

/* Returns whether it has taken one. */
static bool
read_attachment(struct intake *intake)
{
	int socket = intake->attachments.last;
	struct attachment attachment;
	struct passed_fds passed;
	ssize_t size = message_receive(
	    socket, &attachment, sizeof(attachment), &passed, MSG_DONTWAIT | MSG_PEEK);
	bool is_link = size == 1 && passed.count == 1;

	if (size == sizeof(attachment) && !take_peeked(intake, &attachment, &passed)) {
		passed_fds_close(&passed);
		return false;
	}
	if ((size != sizeof(attachment) && !is_link) ||
	    TEMP_FAILURE_RETRY(recv(socket, &attachment, (size_t)size, MSG_DONTWAIT)) == -1)
		intake->pool->scope->is_ending = true;
	if (is_link)
		chain_move(&intake->attachments, passed.fds[0]);
	else
		passed_fds_close(&passed);
	return true;
}

void
intake_attach(struct intake *intake)
{
	while (intake->attachments_due > 0 && intake->requests.fd != -1 &&
	    !intake->pool->scope->is_ending && read_attachment(intake))
		continue;
}
