/*
 * stdout and stderr are shared with other programs, so they cannot be made non-blocking.  A timer
 * cuts short a write that waits instead, and the main loop polls until the reader catches up.
 */
#include "output/writer.h"

#include <bsd/sys/queue.h>
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/file.h"

enum { FLUSH_MS = 5, PARCEL_WEIGHT = 128 };

static const char ERASE_LINE[] = "\r\033[K";

struct parcel {
	TAILQ_ENTRY(parcel) link;
	enum stream stream;
	struct spool spool;
	struct shortfall *owner;
	bool is_remark;
};

struct outlet {
	int fd, error;
	bool is_file, is_pipe, is_terminal;
	bool shows_messages; /* it leads to the same place as stderr */
	bool hands_back, is_guarded;
};

static TAILQ_HEAD(parcel_queue, parcel) parcels = TAILQ_HEAD_INITIALIZER(parcels);
static struct outlet outlets[STREAMS] = { { .fd = STDOUT_FILENO }, { .fd = STDERR_FILENO } };
static uint64_t queued, retired; /* bytes so far; the retired were written or given up */
static size_t parcel_count;
static bool stalled;                /* the last write had to wait */
static bool mid_line, status_shown; /* where stderr leads, once the queue is written */
static struct undo *undo_log;
static enum passage current_passage;

static void
interrupt_write(int signal)
{
	(void)signal;
}

void
outbox_open(void)
{
	sigset_t alarm;

	for (int i = 0; i < STREAMS; i++) {
		struct stat status = { 0 };

		fstat(outlets[i].fd, &status);
		outlets[i].is_file = S_ISREG(status.st_mode);
		outlets[i].is_pipe = S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode);
		outlets[i].is_terminal = isatty(outlets[i].fd);
	}
	outlets[STREAM_ERR].shows_messages = true;
	outlets[STREAM_OUT].shows_messages = is_same_file(STDOUT_FILENO, STDERR_FILENO) ||
	    (outlets[0].is_terminal && outlets[1].is_terminal);
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = interrupt_write }, NULL);
	sigemptyset(&alarm);
	sigaddset(&alarm, SIGALRM);
	sigprocmask(SIG_UNBLOCK, &alarm, NULL);
}

void
outbox_prepare_resume(struct undo *undo, bool whole_jobs)
{
	undo_log = undo;
	for (struct outlet *outlet = outlets; outlet < outlets + STREAMS; outlet++) {
		outlet->is_guarded = whole_jobs && (outlet->is_file || outlet->is_pipe);
		outlet->hands_back = outlet->is_file || outlet->is_pipe || outlet->is_terminal;
	}
}

bool
outbox_is_guarded(enum stream stream)
{
	return outlets[stream].is_guarded;
}

void
outbox_restrict(enum passage passage)
{
	current_passage = MAX(current_passage, passage);
}

enum passage
outbox_passage(void)
{
	return current_passage;
}

static void
break_stream(enum stream stream, int error)
{
	if (outlets[stream].error == 0)
		outlets[stream].error = error;
	outbox_restrict(PASSAGE_CLOSED);
}

static struct parcel *
last_parcel(enum stream stream, struct shortfall *owner, bool is_remark)
{
	struct parcel *parcel = TAILQ_LAST(&parcels, parcel_queue);

	if (parcel == NULL || parcel->stream != stream || parcel->owner != owner ||
	    parcel->is_remark != is_remark) {
		parcel = allocate(sizeof(*parcel));
		*parcel =
		    (struct parcel){ .stream = stream, .owner = owner, .is_remark = is_remark };
		TAILQ_INSERT_TAIL(&parcels, parcel, link);
		parcel_count++;
	}
	return parcel;
}

static bool
is_job_output(const struct parcel *parcel)
{
	return parcel->owner != NULL && !parcel->is_remark;
}

static void
lose(const struct parcel *parcel, int error)
{
	if (is_job_output(parcel))
		parcel->owner->error = error;
	break_stream(parcel->stream, error);
}

static void
fill(struct parcel *parcel, struct span bytes)
{
	uint64_t before = parcel->spool.size;

	if (spool_add(&parcel->spool, bytes, SPOOL_FOR_NOW) == -1)
		lose(parcel, errno);
	queued += parcel->spool.size - before;
}

static void
draw(const char *string)
{
	fill(last_parcel(STREAM_ERR, NULL, false), span_of(string));
}

void
outbox_hide_status(void)
{
	if (status_shown)
		draw(ERASE_LINE);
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
outbox_write(enum stream stream, struct span bytes, struct shortfall *owner)
{
	if (bytes.size == 0)
		return;
	prepare_for(stream, bytes.data[bytes.size - 1]);
	fill(last_parcel(stream, owner, false), bytes);
}

void
outbox_move(enum stream stream, struct spool *spool, struct shortfall *owner)
{
	if (spool->size == 0)
		return;
	prepare_for(stream, spool->last_byte);
	queued += spool->size;
	spool_move(&last_parcel(stream, owner, false)->spool, spool);
}

void
outbox_end_line(void)
{
	if (mid_line)
		outbox_write(STREAM_ERR, span_of("\n"), NULL);
}

__attribute__((format(printf, 2, 0))) static void
say(struct shortfall *owner, const char *format, va_list arguments)
{
	struct text line = { 0 };

	text_puts(&line, mid_line ? "\nweft: " : "weft: ");
	text_vprintf(&line, format, arguments);
	text_putc(&line, '\n');
	prepare_for(STREAM_ERR, '\n');
	fill(last_parcel(STREAM_ERR, owner, owner != NULL), text_span(&line));
	text_free(&line);
}

void
outbox_say(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	say(NULL, format, arguments);
	va_end(arguments);
}

void
outbox_remark(struct shortfall *owner, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	say(owner, format, arguments);
	va_end(arguments);
}

void
outbox_show_status(const char *line)
{
	if (mid_line || !TAILQ_EMPTY(&parcels))
		return;
	draw(ERASE_LINE);
	draw(line);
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

	if (!outlet->is_file)
		setitimer(ITIMER_REAL, &(struct itimerval){ slice, slice }, NULL);
	written = write(outlet->fd, bytes.data, bytes.size);
	if (!outlet->is_file)
		setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL);
	return written;
}

/* A file can be rid of it again, so it is shown now and also handed back for its proper place. */
static bool
is_shown_early(const struct parcel *parcel)
{
	const struct outlet *outlet = &outlets[parcel->stream];

	return parcel->owner != NULL && current_passage != PASSAGE_OPEN && outlet->is_guarded &&
	    outlet->is_file;
}

static enum writing
writing_of(const struct parcel *parcel)
{
	if (is_shown_early(parcel))
		return parcel->is_remark ? WRITING_MESSAGE : WRITING_PREVIEW;
	return parcel->owner != NULL && current_passage == PASSAGE_OPEN ? WRITING_OUTPUT :
	                                                                  WRITING_MESSAGE;
}

static ssize_t
write_recorded(const struct parcel *parcel, struct span bytes)
{
	enum stream stream = parcel->stream;
	ssize_t written;

	if (undo_log != NULL && undo_prepare(undo_log, stream, bytes, writing_of(parcel)) == -1)
		return -1;
	if ((written = write_briefly(&outlets[stream], bytes)) == -1)
		return -1;
	bytes.size = (size_t)written;
	if (undo_log != NULL)
		undo_confirm(undo_log, stream, bytes);
	if (is_shown_early(parcel) &&
	    spool_add(&parcel->owner->unwritten[stream], bytes, SPOOL_FOR_LATER) == -1)
		parcel->owner->error = errno;
	return written;
}

/* Returns false if the reader is not ready for more. */
static bool
write_some(struct parcel *parcel)
{
	struct span bytes;
	ssize_t written;

	if (spool_peek(&parcel->spool, &bytes) == -1) {
		lose(parcel, errno);
		return true;
	}
	bytes.size = MIN(bytes.size, UNDO_MAX_PIECE);
	written = write_recorded(parcel, bytes);
	if (written == -1 && (errno == EINTR || errno == EAGAIN))
		return false;
	if (written == -1) {
		break_stream(parcel->stream, errno);
		return true;
	}
	spool_drop(&parcel->spool, (size_t)written);
	retired += (size_t)written;
	return (size_t)written == bytes.size || outlets[parcel->stream].is_file;
}

/* Not even a remark may follow a part of its job's output, since that part will be read back. */
static bool
may_write(const struct parcel *parcel)
{
	const struct outlet *outlet = &outlets[parcel->stream];

	if (outlet->error != 0)
		return false;
	if (current_passage != PASSAGE_CLOSED || !outlet->is_guarded || parcel->owner == NULL)
		return true;
	return parcel->is_remark && !undo_awaits_row(undo_log);
}

static void
retire(struct parcel *parcel)
{
	const struct outlet *outlet = &outlets[parcel->stream];

	retired += parcel->spool.size;
	if (parcel->spool.size > 0 && parcel->owner != NULL && outlet->hands_back)
		spool_move(&parcel->owner->unwritten[parcel->stream], &parcel->spool);
	else if (parcel->spool.size > 0)
		lose(parcel, outlet->error);
	spool_clear(&parcel->spool);
	TAILQ_REMOVE(&parcels, parcel, link);
	parcel_count--;
	free(parcel);
}

static struct parcel *
first_to_write(void)
{
	struct parcel *parcel;

	while ((parcel = TAILQ_FIRST(&parcels)) != NULL &&
	    (parcel->spool.size == 0 || !may_write(parcel)))
		retire(parcel);
	return parcel;
}

static bool
has_room(const struct outlet *outlet)
{
	return poll(&(struct pollfd){ .fd = outlet->fd, .events = POLLOUT }, 1, 0) != 0;
}

void
outbox_flush(uint64_t mark)
{
	int64_t until = now_ms() + FLUSH_MS;
	struct parcel *parcel = first_to_write();

	if (parcel != NULL && stalled && !has_room(&outlets[parcel->stream]))
		return;
	stalled = false;
	while (
	    (parcel = first_to_write()) != NULL && retired < mark && now_ms() <= until && !stalled)
		stalled = !write_some(parcel);
}

int
outbox_waiting_fd(void)
{
	const struct parcel *parcel = first_to_write();

	return parcel != NULL ? outlets[parcel->stream].fd : -1;
}

bool
outbox_awaits_reader(void)
{
	const struct parcel *parcel = first_to_write();

	return parcel != NULL && !outlets[parcel->stream].is_file;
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

uint64_t
outbox_reached(void)
{
	return retired;
}

bool
outbox_reader_has_left(void)
{
	return outlets[STREAM_OUT].error == EPIPE || outlets[STREAM_ERR].error == EPIPE;
}
