/*
 * A job's descriptors travel with its first byte, and the kernel ends a read there.  So those that
 * come with a read belong to the job that it leaves unfinished.
 */
#include "scope/intake.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>

#include "scope/pool.h"
#include "scope/reply.h"
#include "scope/reuse.h"

enum { READ_SIZE = 64 << 10, JOB_OFFSET = roundup(sizeof(struct entry), alignof(struct job)) };

/* For a new slot with all its pipes. */
enum { DESCRIPTORS_TO_START = 2 * PORT_COUNT };

int
intake_init(struct scope *scope)
{
	scope->intake.bytes.is_nofork = scope->intake.abandoned.is_nofork = true;
	return buffer_reserve(&scope->intake.bytes, READ_SIZE * 2) != NULL ? 0 : -1;
}

static size_t
entry_size(const struct job *job)
{
	return (size_t)JOB_OFFSET + job->size + job->descriptor_count * sizeof(int);
}

void
intake_free(struct scope *scope, struct entry *entry)
{
	fd_close_all(entry->fds, entry->job->descriptor_count);
	nofork_free(&scope->heap, entry, entry_size(entry->job));
	scope->intake.is_stalled = false;
}

static struct entry *
entry_new(struct scope *scope, const struct job *job, struct passed_fds *passed)
{
	struct entry *entry = nofork_alloc(&scope->heap, entry_size(job));

	if (entry == NULL)
		return NULL;
	*entry = (struct entry){
		.ticket = { .index = (size_t)job->index, .timeout = job->timeout },
		.job = (struct job *)((char *)entry + JOB_OFFSET),
		.fds = (int *)((char *)entry + JOB_OFFSET + job->size),
	};
	*entry->job = *job;
	memcpy(entry->fds, passed->fds, passed->count * sizeof(int));
	passed->count = 0;
	return entry;
}

static int
abandon_ahead(struct intake *intake, size_t index)
{
	size_t at = index - intake->next_index, known = buffer_size(&intake->abandoned);
	char *room;

	if (at >= known) {
		if ((room = buffer_reserve(&intake->abandoned, at + 1 - known)) == NULL)
			return -1;
		memset(room, 0, at + 1 - known);
		buffer_commit(&intake->abandoned, at + 1 - known);
	}
	buffer_data(&intake->abandoned)[at] = 1;
	return 0;
}

static void
abandon(struct scope *scope, size_t index)
{
	struct intake *intake = &scope->intake;
	struct ticket *ticket = scheduler_find(&scope->scheduler, index);

	if (ticket != NULL) {
		scheduler_abandon(&scope->scheduler, ticket);
		if (ticket->phase == PHASE_FOLLOWING)
			sharing_recall(scope, ((struct entry *)ticket)->slot);
	} else if (index >= intake->next_index) {
		scope->ending |= abandon_ahead(intake, index) == -1;
	} else if (intake->arriving != NULL && intake->arriving->ticket.index == index) {
		intake_free(scope, intake->arriving);
		intake->arriving = NULL;
		relay_refusal(scope, index, ECANCELED);
	}
}

void
intake_take_abandons(struct scope *scope)
{
	struct shared_state *shared = scope->shared;
	size_t next = atomic_load(&shared->abandons_taken),
	       end = atomic_load(&shared->abandons_posted);

	if (next == end)
		return;
	for (; next != end; next++)
		abandon(scope, shared->abandons[next % shared->ring_size]);
	atomic_store(&shared->abandons_taken, end);
	scope->intake.is_stalled = false;
	scope->ending |= relay_frame(scope, FRAME_RECEIPT, 0, no_bytes) == -1;
}

static bool
is_abandoned(const struct intake *intake, size_t index)
{
	size_t at = index - intake->next_index;

	return at < buffer_size(&intake->abandoned) && buffer_data(&intake->abandoned)[at] != 0;
}

/* Indexes rise, though a stream leaves gaps. */
static void
pass_index(struct intake *intake, size_t index)
{
	buffer_consume(&intake->abandoned,
	    MIN(index + 1 - intake->next_index, buffer_size(&intake->abandoned)));
	intake->next_index = index + 1;
}

static void
begin_job(struct scope *scope, const struct job *job)
{
	struct intake *intake = &scope->intake;
	int refusal = is_abandoned(intake, (size_t)job->index) ? ECANCELED : job->refusal;

	intake->missing = job->size - sizeof(*job);
	intake->arriving = NULL;
	pass_index(intake, (size_t)job->index);
	if (job->descriptor_count > 0 &&
	    relay_frame(scope, FRAME_RECEIPT, job->descriptor_count, no_bytes) == -1)
		scope->ending = true;
	if (refusal == 0 && intake->passed.count != job->descriptor_count)
		refusal = EMFILE;
	if (refusal == 0 && (intake->arriving = entry_new(scope, job, &intake->passed)) == NULL)
		refusal = ENOMEM;
	if (refusal != 0) {
		passed_fds_close(&intake->passed);
		relay_refusal(scope, (size_t)job->index, refusal);
	}
}

static char *
missing_part(const struct intake *intake)
{
	return (char *)intake->arriving->job + intake->arriving->job->size - intake->missing;
}

static void
advance(struct scope *scope, size_t size)
{
	struct intake *intake = &scope->intake;

	if ((intake->missing -= size) == 0 && intake->arriving != NULL) {
		scheduler_enqueue(&scope->scheduler, &intake->arriving->ticket);
		intake->arriving = NULL;
	}
}

static void
parse(struct scope *scope)
{
	struct intake *intake = &scope->intake;
	struct buffer *bytes = &intake->bytes;

	while (buffer_size(bytes) >= (intake->missing > 0 ? 1 : sizeof(struct job))) {
		if (intake->missing == 0) {
			struct job job;

			memcpy(&job, buffer_data(bytes), sizeof(job));
			buffer_consume(bytes, sizeof(job));
			begin_job(scope, &job);
		}

		size_t size = MIN(intake->missing, buffer_size(bytes));

		if (intake->arriving != NULL)
			memcpy(missing_part(intake), buffer_data(bytes), size);
		buffer_consume(bytes, size);
		advance(scope, size);
	}
}

static bool
has_room_to_start(const struct scope *scope)
{
	struct passed_fds spare = { 0 };
	bool has_room;
	int fd;

	while (spare.count < DESCRIPTORS_TO_START && (fd = fd_copy(scope->epoll)) != -1)
		passed_fds_add(&spare, fd);
	has_room = spare.count == DESCRIPTORS_TO_START;
	passed_fds_close(&spare);
	return has_room;
}

/* A job that was abandoned has no use for its descriptors. */
static bool
can_wait_for_room(const struct scope *scope)
{
	const struct scheduler *scheduler = &scope->scheduler;

	return !settings_of(scope)->never_waits &&
	    scheduler->queued.count + scheduler->running.count + scope->retired > 0 &&
	    !is_abandoned(&scope->intake, scope->intake.next_index);
}

/* Descriptors that find no room are lost, so look first.  Returns how much may be read now. */
static size_t
safe_read_size(struct scope *scope, char *room)
{
	struct passed_fds passed;
	ssize_t size;
	bool fits;

	if (!atomic_load(&scope->shared->sends_descriptors))
		return READ_SIZE;
	size =
	    message_receive(scope->channel.fd, room, READ_SIZE, &passed, MSG_DONTWAIT | MSG_PEEK);
	fits = !passed.is_short && (passed.count == 0 || has_room_to_start(scope));
	passed_fds_close(&passed);
	if (!fits)
		keepers_make_room(scope);
	return fits || !can_wait_for_room(scope) ? (size_t)MAX(size, 1) : 0;
}

int
intake_read(struct scope *scope)
{
	struct intake *intake = &scope->intake;
	bool is_direct = intake->arriving != NULL && intake->missing > READ_SIZE;
	char *room = is_direct ? missing_part(intake) : buffer_reserve(&intake->bytes, READ_SIZE);
	size_t most = is_direct ? intake->missing : safe_read_size(scope, room);
	struct passed_fds passed;
	ssize_t size;

	if ((intake->is_stalled = most == 0))
		return 0;
	size = message_receive(scope->channel.fd, room, most, &passed, MSG_DONTWAIT);
	if (size <= 0)
		return size == -1 && errno == EAGAIN ? 0 : -1;
	if (is_direct) {
		advance(scope, (size_t)size);
		return 0;
	}
	buffer_commit(&intake->bytes, (size_t)size);
	parse(scope);
	if (passed.count > 0)
		intake->passed = passed;
	return 0;
}
