/*
 * The file is overwritten in place.  A reader that catches it half written sees that from a digest,
 * and reads again.  The run holds a lock on it, which a reader tests without taking it.  A run that
 * cannot write the file goes on without it.
 */
#include "output/live.h"

#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/file.h"
#include "output/uplink.h"

enum { GAP_MS = 100, JOBS_PER_MS = 10, MOST_READS = 20, READ_AGAIN_MS = 2 };

/* The file holds the magic, a digest of the rest, this struct, and then the jobs. */
struct head {
	uint64_t done, failed, running, total;
	uint64_t part;                   /* in millionths */
	uint64_t elapsed_ms, written_ms; /* written_ms is since the Epoch */
};

static const double PARTS = 1e6;
static const uint64_t MOST_MS = UINT64_C(1) << 50;

void
live_open(struct live *live, const struct joblog *log)
{
	*live = (struct live){ .file.fd = -1, .started_ms = now_ms(), .changes = UINT64_MAX };
	live->is_sent = uplink_is_open() &&
	    (log->options->output.joblog != NULL || log->options->output.bar ||
	        log->options->output.progress);
	if (log->path == NULL)
		return;
	sidecar_find(&live->file, log->path, SIDECAR_LIVE);
	sidecar_remove(&live->file);
	if (sidecar_create(&live->file) == -1)
		return;
	fcntl(live->file.fd, F_OFD_SETLK, &(struct flock){ .l_type = F_WRLCK });
	copy_access(log->outlet.fd, live->file.fd);
}

void
live_write(struct live *live, struct span bytes)
{
	if (live->is_sent)
		uplink_send(UPLINK_SNAPSHOT, bytes);
	else if (live->file.fd != -1)
		write_at(live->file.fd, bytes.data, bytes.size, 0);
}

static void
write_snapshot(struct live *live, struct progress p, const struct job_queue *running)
{
	int64_t now = now_ms();
	struct head head = { p.done, p.failed, p.running, p.total, (uint64_t)(p.part * PARTS),
		(uint64_t)(now - live->started_ms),
		(uint64_t)(clock_read(CLOCK_REALTIME) / MILLISECOND) };
	struct digest digest = { 0 };
	struct text bytes = { 0 };
	const struct job *job;
	size_t start;

	text_puts(&bytes, SIDECARS[SIDECAR_LIVE].magic);
	text_add(&bytes, &digest, sizeof(digest));
	start = bytes.size;
	text_add(&bytes, &head, sizeof(head));
	TAILQ_FOREACH(job, running, run_link) {
		text_printf(&bytes, "%" PRId64 " %s", now - job->submitted_ms, job_name(job));
		text_putc(&bytes, '\0');
	}
	digest_add(&digest, (struct span){ bytes.data + start, bytes.size - start });
	memcpy(bytes.data + start - sizeof(digest), &digest, sizeof(digest));
	live_write(live, text_span(&bytes));
	text_free(&bytes);
}

int64_t
live_update(
    struct live *live, uint64_t changes, struct progress progress, const struct job_queue *running)
{
	if ((live->file.fd == -1 && !live->is_sent) || changes == live->changes)
		return NEVER;
	if (now_ms() < live->due_ms)
		return live->due_ms;
	write_snapshot(live, progress, running);
	live->changes = changes;
	live->due_ms = progress.running == 0 && progress.done == 0 ?
	    0 :
	    now_ms() + GAP_MS + (int64_t)progress.running / JOBS_PER_MS;
	return NEVER;
}

bool
live_parse(struct snapshot *snapshot, struct span bytes)
{
	const char *magic = SIDECARS[SIDECAR_LIVE].magic;
	struct digest stored, digest = { 0 };
	size_t start = strlen(magic) + sizeof(stored);
	uint64_t now = (uint64_t)(clock_read(CLOCK_REALTIME) / MILLISECOND);
	struct head head;

	if (bytes.size < start || memcmp(bytes.data, magic, strlen(magic)) != 0)
		return false;
	memcpy(&stored, bytes.data + strlen(magic), sizeof(stored));
	if (stored.size < sizeof(head) || stored.size > bytes.size - start)
		return false;
	bytes = (struct span){ bytes.data + start, (size_t)stored.size };
	digest_add(&digest, bytes);
	if (!digests_agree(stored, digest))
		return false;
	memcpy(&head, bytes.data, sizeof(head));
	snapshot->progress = (struct progress){ head.done, head.failed, head.running, head.total,
		(double)head.part / PARTS, false };
	snapshot->elapsed_ms = (int64_t)MIN(head.elapsed_ms, MOST_MS);
	snapshot->age_ms = (int64_t)(now - MIN(head.written_ms, now));
	text_add(&snapshot->jobs, bytes.data + sizeof(head), bytes.size - sizeof(head));
	return true;
}

static bool
read_snapshot(struct snapshot *snapshot, int fd)
{
	struct text bytes = { 0 };
	bool is_whole = read_whole(fd, &bytes) == 0 && live_parse(snapshot, text_span(&bytes));

	text_free(&bytes);
	return is_whole;
}

static int
open_live(const char *log)
{
	char *real = realpath(log, NULL);
	struct text path = { 0 };
	int fd;

	text_printf(&path, "%s%s", real != NULL ? real : log, SIDECARS[SIDECAR_LIVE].suffix);
	fd = open(path.data, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	text_free(&path);
	free(real);
	return fd;
}

/* F_WRLCK or F_UNLCK, or -1 on a file system without locks. */
static int
lock_on(int fd)
{
	struct flock lock = { .l_type = F_RDLCK };

	return fcntl(fd, F_OFD_GETLK, &lock) == 0 ? lock.l_type : -1;
}

bool
live_is_locked(const char *log)
{
	int fd = open_live(log);

	return fd != -1 && close_keeping_errno(fd, lock_on(fd)) == F_WRLCK;
}

/* On a file system without locks, a run that was killed still looks live. */
void
live_read(struct snapshot *snapshot, const char *log)
{
	int fd = open_live(log);
	struct stat status;

	*snapshot = (struct snapshot){ .state = RUN_NONE };
	if (fd == -1)
		return;
	for (int i = 0; i < MOST_READS && snapshot->state == RUN_NONE; i++)
		if (read_snapshot(snapshot, fd))
			snapshot->state = RUN_LIVE;
		else
			poll(NULL, 0, READ_AGAIN_MS);
	if (snapshot->state == RUN_LIVE && lock_on(fd) == F_UNLCK)
		snapshot->state =
		    fstat(fd, &status) == 0 && status.st_nlink > 0 ? RUN_KILLED : RUN_NONE;
	close(fd);
}
