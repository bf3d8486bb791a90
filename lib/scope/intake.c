#include "scope/intake.h"

#include <errno.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#include "proto/request.h"

enum { PACKETS_PER_ROUND = 16 };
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
	if ((intake->packet = nofork_alloc(&scope->heap, REQUEST_PACKET_MAX)) == NULL)
		return -1;
	return listen_on(intake, channel);
}

/* ---- Jobs ---- */

/* NULL if the task has ended meanwhile, or is about to. */
static struct entry *
find(struct scope *scope, uint64_t index)
{
	return (struct entry *)scheduler_find(&scope->scheduler, (size_t)index);
}

static void
enqueue_if_whole(struct scope *scope, struct entry *entry)
{
	const struct job *job = entry->job;

	if (entry->attachments_due > 0 || entry->arrived < job->input_offset + job->input_size)
		return;
	/* The memory has held other tasks' bytes, and the input needs its NUL. */
	if (entry->input_file == -1)
		memset((char *)job + entry->arrived, 0, job->size - entry->arrived);
	scheduler_enqueue(&scope->scheduler, &entry->ticket);
}

static void
take_more(struct scope *scope, struct entry *entry, const struct request *request)
{
	memcpy((char *)entry->job + entry->arrived, request + 1, request->size);
	entry->arrived += request->size;
	enqueue_if_whole(scope, entry);
}

static void
take_task(struct intake *intake, const struct request *request)
{
	const struct job *job = (const struct job *)(request + 1);
	bool has_attachment = job->descriptor_count > 0 || (job->flags & JOB_DIRECT);
	struct scope *scope = intake->pool->scope;
	struct entry *entry = entry_new(scope, job);

	intake->attachments_due += has_attachment;
	if (entry == NULL) {
		scope_refuse(scope, (size_t)job->index,
		    (struct verdict){ WEFT_NEVER_STARTED, WEFT_CAUSE_SYSTEM, ENOMEM });
		return;
	}
	entry->mark = request->mark;
	entry->attachments_due = has_attachment;
	scheduler_add(&scope->scheduler, &entry->ticket);
	take_more(scope, entry, request);
}

/* ---- Requests ---- */

static void
obey_for_task(struct scope *scope, struct entry *entry, const struct request *request)
{
	switch (request->type) {
	case REQUEST_MORE:
		take_more(scope, entry, request);
		break;
	case REQUEST_INPUT_FILE:
		entry->arrived += entry->job->input_size;
		entry->attachments_due++;
		break;
	case REQUEST_UNREADABLE:
		scope_drop(scope, entry, WEFT_CAUSE_SYSTEM, EFAULT);
		break;
	case REQUEST_ABANDON:
		scheduler_abandon(&scope->scheduler, &entry->ticket);
		if (entry->ticket.phase == PHASE_FOLLOWING)
			slot_recall(entry->slot);
		break;
	default:
		entry->ticket.is_held = request->type == REQUEST_HOLD;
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
	else if (request->type == REQUEST_DROP_QUEUED)
		pool_drop_queued(intake->pool);
	else if ((entry = find(scope, request->index)) != NULL)
		obey_for_task(scope, entry, request);
}

/* Returns whether there may be another. */
static bool
read_packet(struct intake *intake)
{
	struct scope *scope = intake->pool->scope;
	const struct request *request;
	struct passed_fds passed;
	ssize_t size = message_receive(
	    intake->requests.fd, intake->packet, REQUEST_PACKET_MAX, &passed, MSG_DONTWAIT);

	if (size == -1 && errno == EAGAIN)
		return false;
	if (size == CHAIN_LINK_SIZE && passed.count == 1 && listen_on(intake, passed.fds[0]) == 0)
		return true;
	if (size <= CHAIN_LINK_SIZE) {
		watch_close(&intake->requests);
		/* Unless the caller has said that it is closing, it has died or called exec. */
		scope->is_ending |= !atomic_load(&scope->shared->closing);
		return false;
	}
	for (size_t at = 0; at < (size_t)size; at += request_span(request->size))
		obey(intake, request = (const struct request *)(intake->packet + at));
	return true;
}

void
intake_read(struct intake *intake)
{
	for (int i = 0; i < PACKETS_PER_ROUND && read_packet(intake); i++)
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
	struct job *job = entry->job;

	if (announced_by == REQUEST_INPUT_FILE) {
		entry->input_file = passed->fds[0];
		job->flags |= JOB_INPUT_FILE;
	} else {
		memcpy(entry->fds, passed->fds, job->descriptor_count * sizeof(int));
		if (job->flags & JOB_DIRECT)
			entry->direct = passed->fds[job->descriptor_count];
	}
	passed->count = 0;
	entry->attachments_due--;
	enqueue_if_whole(scope, entry);
}

/*
 * The descriptors of a packet that is only peeked at stay in the socket too, so nothing is lost if
 * they do not fit.  One number must always stay free, for a link of a chain or a value's file.
 * Returns whether the packet is to be taken out.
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
	bool is_link = size == CHAIN_LINK_SIZE && passed.count == 1;

	if (size == sizeof(attachment) && !take_peeked(intake, &attachment, &passed)) {
		passed_fds_close(&passed);
		return false;
	}
	if ((size != sizeof(attachment) && !is_link) ||
	    TEMP_FAILURE_RETRY(recv(socket, &attachment, sizeof(attachment), MSG_DONTWAIT)) == -1)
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
