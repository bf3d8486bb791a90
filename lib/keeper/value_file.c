#include "keeper/value_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/error.h"
#include "base/futex.h"
#include "base/sealed.h"

/* More than any machine has, and within what every kernel allows a file. */
#define MOST_BYTES (UINT64_C(1) << 40)

void
value_file_open(struct parent *parent)
{
	int *fd = &parent->fds[KEEPER_VALUE];
	uint64_t size = MIN(parent->image->settings.quota[WEFT_OUTPUT_BYTES], MOST_BYTES) + 1;

	if (*fd != -1 || (*fd = sealed_create("weft-value", size)) == -1)
		return;
	if ((parent->value_seals = fcntl(*fd, F_GET_SEALS)) == -1 ||
	    fstat(*fd, &parent->value_file) == -1)
		fd_close(fd);
}

/* The workers share its offset, flags and locks, in which a confined task could leave a message. */
static bool
reset(int fd)
{
	return lseek(fd, 0, SEEK_SET) == 0 && fcntl(fd, F_SETFL, 0) == 0 &&
	    flock(fd, LOCK_UN) == 0 &&
	    fcntl(fd, F_OFD_SETLK, &(struct flock){ .l_type = F_UNLCK }) == 0;
}

/* A task can write to the file, or spoil it, without saying so.  The next must not find that. */
static bool
is_untouched(const struct parent *parent)
{
	const struct stat *made = &parent->value_file;
	int fd = parent->fds[KEEPER_VALUE];
	struct stat now;

	return fstat(fd, &now) == 0 && now.st_blocks == 0 && now.st_size == made->st_size &&
	    now.st_ctim.tv_sec == made->st_ctim.tv_sec &&
	    now.st_ctim.tv_nsec == made->st_ctim.tv_nsec &&
	    fcntl(fd, F_GET_SEALS) == parent->value_seals &&
	    (!parent->image->settings.sandbox.is_on || reset(fd));
}

static int
seal(const struct parent *parent, int fd, uint64_t size)
{
	if (fd == -1 || size >= (uint64_t)parent->value_file.st_size)
		return fail(EPROTO);
	return ftruncate(fd, (off_t)size + 1) == -1 ? -1 : sealed_finish(fd);
}

static int
pass(int control, const struct report *report, size_t tail_size, int fd)
{
	const struct passed_fds passed = { .count = 1, .fds = { fd } };

	return message_send(control, report, sizeof(*report) + tail_size, &passed, 0) == -1 ? -1 :
	                                                                                      0;
}

/* Each piece is mapped and not read, so that none of it stays in the keeper for a later worker. */
static int
send_pieces(int control, int fd, uint64_t start, uint64_t end)
{
	struct report report = { .type = REPORT_VALUE };

	for (size_t size; start < end; start += size) {
		size_t lead = (size_t)(start % (uint64_t)getpagesize());
		char *memory;
		ssize_t sent;

		size = (size_t)MIN(end - start, REPORT_TAIL_MAX);
		if ((memory = mmap(NULL, lead + size, PROT_READ, MAP_PRIVATE, fd,
		         (off_t)(start - lead))) == MAP_FAILED)
			return -1;
		sent = message_send_parts(control,
		    (struct iovec[]){ { &report, sizeof(report) }, { memory + lead, size } }, 2,
		    NULL, 0);
		munmap(memory, lead + size);
		if (sent == -1)
			return -1;
	}
	return 0;
}

/*
 * Sends the report with the file, and returns true.  If that fails, as when the user has too many
 * descriptors waiting in sockets, it sends the file's bytes, and the report is still to be sent.
 */
static bool
deliver(struct parent *parent, int fd, uint64_t size, struct report *report, size_t tail_size)
{
	int control = parent->fds[KEEPER_CONTROL], result = seal(parent, fd, size);

	if (result == 0 && pass(control, report, tail_size, fd) == 0)
		return true;
	if (result == -1 || send_pieces(control, fd, parent->mailbox->value_start, size) == -1)
		report->value_error = errno;
	return false;
}

bool
value_file_report(struct parent *parent, struct report *report, size_t tail_size)
{
	uint64_t size = parent->mailbox->value_size;
	int *fd = &parent->fds[KEEPER_VALUE];
	bool is_sent;

	if (size == 0 && (*fd == -1 || is_untouched(parent)))
		return false;
	is_sent = size != 0 && deliver(parent, *fd, size, report, tail_size);
	fd_close(fd);
	return is_sent;
}

/* If this fails, the worker's own touch may work. */
void
value_file_allocate(const struct parent *parent)
{
	struct mailbox *mailbox = parent->mailbox;
	uint64_t start = mailbox->wanted_start, size = mailbox->wanted_size;
	uint64_t most = (uint64_t)parent->value_file.st_size;

	size = MIN(size, ALLOCATION_MAX);
	if (start < most)
		(void)fallocate(
		    parent->fds[KEEPER_VALUE], 0, (off_t)start, (off_t)MIN(size, most - start));
	atomic_store(&mailbox->is_allocated, true);
	futex_wake(&mailbox->is_allocated);
	report_send(parent->fds[KEEPER_CONTROL], &(struct report){ .type = REPORT_ALLOCATED }, 0);
}

/* The new file goes first, so that the worker has it before its next task. */
void
value_file_collect(struct parent *parent)
{
	struct report collected = { .type = REPORT_COLLECTED },
	              renewed = { .type = REPORT_NEW_FILE };
	int control = parent->fds[KEEPER_CONTROL], *fd = &parent->fds[KEEPER_VALUE], full = *fd;
	uint64_t size = parent->mailbox->value_size;

	parent->mailbox->value_size = parent->mailbox->value_mapped = 0;
	*fd = -1;
	value_file_open(parent);
	if (*fd == -1 || pass(control, &renewed, 0, *fd) == -1)
		report_send(control, &renewed, 0);
	if (!deliver(parent, full, size, &collected, 0))
		report_send(control, &collected, 0);
	fd_close(&full);
}
