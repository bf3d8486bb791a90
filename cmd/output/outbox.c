/*
 * stdout and stderr are shared with other programs, so they cannot be made non-blocking.  A timer
 * cuts short a write that waits instead, and the main loop polls until the reader catches up.
 */
#include "output/outbox.h"

#include <bsd/sys/queue.h>
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

#include "common/clock.h"

enum { FLUSH_MS = 5, PARCEL_WEIGHT = 128 };

static const char ERASE_LINE[] = "\r\033[K";

struct parcel {
	TAILQ_ENTRY(parcel) link;
	enum stream stream;
	struct spool spool;
};

struct outlet {
	int fd, error;
	bool may_block, is_terminal;
	bool shows_messages; /* it leads to the same place as stderr */
	uint64_t lost_from;  /* the position of the first byte that was dropped */
};

static TAILQ_HEAD(parcel_queue, parcel) parcels = TAILQ_HEAD_INITIALIZER(parcels);
static struct outlet outlets[STREAMS] = { { .fd = STDOUT_FILENO }, { .fd = STDERR_FILENO } };
static uint64_t queued, retired; /* bytes so far; the retired were written or dropped */
static size_t parcel_count;
static bool stalled;                /* the last write had to wait */
static bool mid_line, status_shown; /* where stderr leads, once the queue is written */

static void
interrupt_write(int signal)
{
	(void)signal;
}

void
outbox_open(void)
{
	struct stat status[STREAMS] = { 0 };
	sigset_t alarm;

	for (int i = 0; i < STREAMS; i++) {
		outlets[i].may_block =
		    fstat(outlets[i].fd, &status[i]) == -1 || !S_ISREG(status[i].st_mode);
		outlets[i].is_terminal = isatty(outlets[i].fd);
		outlets[i].lost_from = UINT64_MAX;
	}
	outlets[STREAM_ERR].shows_messages = true;
	outlets[STREAM_OUT].shows_messages =
	    (status[0].st_dev == status[1].st_dev && status[0].st_ino == status[1].st_ino) ||
	    (outlets[0].is_terminal && outlets[1].is_terminal);
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = interrupt_write }, NULL);
	sigemptyset(&alarm);
	sigaddset(&alarm, SIGALRM);
	sigprocmask(SIG_UNBLOCK, &alarm, NULL);
}

static void
break_stream(enum stream stream, int error)
{
	if (outlets[stream].error == 0) {
		outlets[stream].error = error;
		outlets[stream].lost_from = retired;
	}
}

static struct spool *
last_spool(enum stream stream)
{
	struct parcel *parcel = TAILQ_LAST(&parcels, parcel_queue);

	if (parcel == NULL || parcel->stream != stream) {
		parcel = allocate(sizeof(*parcel));
		parcel->stream = stream;
		TAILQ_INSERT_TAIL(&parcels, parcel, link);
		parcel_count++;
	}
	return &parcel->spool;
}

static void
enqueue(enum stream stream, struct span bytes)
{
	struct spool *spool = last_spool(stream);
	uint64_t before = spool->size;

	if (spool_add(spool, bytes, SPOOL_FOR_NOW) == -1) {
		break_stream(stream, errno);
		queued++; /* a mark after the loss must differ from one before it */
		retired++;
	}
	queued += spool->size - before;
}

void
outbox_hide_status(void)
{
	if (status_shown)
		enqueue(STREAM_ERR, span_of(ERASE_LINE));
	status_shown = false;
}

static void
prepare_for(enum stream stream, char last_byte)
{
	if (outlets[stream].shows_messages) {
		outbox_hide_status();
		mid_line = last_byte != '\n';
	}
}

void
outbox_write(enum stream stream, struct span bytes)
{
	if (bytes.size == 0)
		return;
	prepare_for(stream, bytes.data[bytes.size - 1]);
	enqueue(stream, bytes);
}

void
outbox_move(enum stream stream, struct spool *spool)
{
	if (spool->size == 0)
		return;
	prepare_for(stream, spool->last_byte);
	queued += spool->size;
	spool_move(last_spool(stream), spool);
}

void
outbox_end_line(void)
{
	if (mid_line)
		outbox_write(STREAM_ERR, span_of("\n"));
}

void
outbox_say(const char *format, ...)
{
	struct text line = { 0 };
	va_list arguments;

	outbox_end_line();
	text_puts(&line, "weft: ");
	va_start(arguments, format);
	text_vprintf(&line, format, arguments);
	va_end(arguments);
	text_putc(&line, '\n');
	outbox_write(STREAM_ERR, text_span(&line));
	text_free(&line);
}

void
outbox_show_status(const char *line)
{
	if (mid_line || !TAILQ_EMPTY(&parcels))
		return;
	enqueue(STREAM_ERR, span_of(ERASE_LINE));
	enqueue(STREAM_ERR, span_of(line));
	status_shown = true;
}

bool
outbox_status_shown(void)
{
	return status_shown;
}

/* The timer repeats, in case it first fires before the write has begun. */
static ssize_t
write_briefly(const struct outlet *outlet, struct span bytes)
{
	const struct timeval slice = { .tv_usec = FLUSH_MS * 1000L };
	ssize_t written;

	if (outlet->may_block)
		setitimer(ITIMER_REAL, &(struct itimerval){ slice, slice }, NULL);
	written = write(outlet->fd, bytes.data, bytes.size);
	if (outlet->may_block)
		setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL);
	return written;
}

/* Returns false if the reader is not ready for more. */
static bool
write_some(struct parcel *parcel)
{
	struct span bytes;
	ssize_t written = -1;

	if (spool_peek(&parcel->spool, &bytes) == 0)
		written = write_briefly(&outlets[parcel->stream], bytes);
	if (written == -1 && (errno == EINTR || errno == EAGAIN))
		return false;
	if (written == -1) {
		break_stream(parcel->stream, errno);
		return true;
	}
	spool_drop(&parcel->spool, (size_t)written);
	retired += (size_t)written;
	return (size_t)written == bytes.size;
}

static struct parcel *
first_to_write(void)
{
	struct parcel *parcel;

	while ((parcel = TAILQ_FIRST(&parcels)) != NULL &&
	    (parcel->spool.size == 0 || outlets[parcel->stream].error != 0)) {
		retired += parcel->spool.size;
		spool_clear(&parcel->spool);
		TAILQ_REMOVE(&parcels, parcel, link);
		parcel_count--;
		free(parcel);
	}
	return parcel;
}

static bool
has_room(const struct outlet *outlet)
{
	return poll(&(struct pollfd){ .fd = outlet->fd, .events = POLLOUT }, 1, 0) != 0;
}

void
outbox_flush(void)
{
	int64_t until = now_ms() + FLUSH_MS;
	struct parcel *parcel = first_to_write();

	if (parcel != NULL && stalled && !has_room(&outlets[parcel->stream]))
		return;
	stalled = false;
	while ((parcel = first_to_write()) != NULL && now_ms() <= until && !stalled)
		stalled = !write_some(parcel);
}

int
outbox_waiting_fd(void)
{
	const struct parcel *parcel = first_to_write();

	return parcel != NULL ? outlets[parcel->stream].fd : -1;
}

uint64_t
outbox_backlog(void)
{
	return queued - retired + parcel_count * PARCEL_WEIGHT;
}

void
outbox_give_up(void)
{
	const struct parcel *parcel = first_to_write();

	if (parcel != NULL)
		break_stream(parcel->stream, ECANCELED);
}

int
outbox_error(enum stream stream)
{
	return outlets[stream].error;
}

uint64_t
outbox_mark(void)
{
	return queued;
}

bool
outbox_passed(uint64_t mark)
{
	return retired >= mark;
}

bool
outbox_lost(enum stream stream, uint64_t mark)
{
	return mark > outlets[stream].lost_from;
}
