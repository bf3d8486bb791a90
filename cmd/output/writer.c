/*
 * stdout and stderr are shared with other programs, so they cannot be made non-blocking.  A timer
 * cuts short a write that waits instead, and the main loop polls until the reader catches up.
 *
 * The queue is made of segments, each of one stream and one owner.  A job is logged once the count
 * of retired bytes has passed the end of its output.  So every queued byte must be retired, be it
 * written, handed back or lost.  A segment points into its job, which must therefore outlive it.
 */
#include "output/writer.h"

#include <bsd/sys/queue.h>
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/file.h"

enum { FLUSH_MS = 5, SEGMENT_OVERHEAD = 128 };

static const char ERASE_LINE[] = "\r\033[K";

struct segment {
	TAILQ_ENTRY(segment) link;
	enum std_stream stream;
	struct spool spool;
	struct spool sent; /* written to a pipe, whose reader may yet leave it unread */
	struct unwritten *owner;
	bool is_remark;
};

struct destination {
	int fd, error;
	bool is_file, is_pipe, is_terminal;
	bool shows_messages; /* it leads to the same place as stderr */
	bool hands_back, is_once_only;
	bool mid_line;       /* a line will be open once the queue is written */
	bool wrote_mid_line; /* a line is open in what has been written */
};

static TAILQ_HEAD(segment_queue, segment) segments = TAILQ_HEAD_INITIALIZER(segments);
static struct destination destinations[STREAMS] = { { .fd = STDOUT_FILENO },
	{ .fd = STDERR_FILENO } };
static uint64_t queued, retired; /* bytes so far; the retired were written or given up */
static size_t segment_count;
static bool stalled;                /* the last write had to wait */
static bool mid_line, status_shown; /* where stderr leads, once the queue is written */
static void (*forward_message)(struct span line);
static struct undo *undo_log;
static enum write_mode current_mode;

static void
interrupt_write(int signal)
{
	(void)signal;
}

void
writer_open(void)
{
	sigset_t alarm;

	for (int i = 0; i < STREAMS; i++) {
		struct stat status = { 0 };

		fstat(destinations[i].fd, &status);
		destinations[i].is_file = S_ISREG(status.st_mode);
		destinations[i].is_pipe = S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode);
		destinations[i].is_terminal = isatty(destinations[i].fd);
	}
	destinations[STREAM_ERR].shows_messages = true;
	destinations[STREAM_OUT].shows_messages = is_same_file(STDOUT_FILENO, STDERR_FILENO) ||
	    (destinations[0].is_terminal && destinations[1].is_terminal);
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = interrupt_write }, NULL);
	sigemptyset(&alarm);
	sigaddset(&alarm, SIGALRM);
	sigprocmask(SIG_UNBLOCK, &alarm, NULL);
}

void
writer_prepare_resume(struct undo *undo, bool whole_jobs)
{
	undo_log = undo;
	for (struct destination *to = destinations; to < destinations + STREAMS; to++) {
		to->is_once_only = whole_jobs && (to->is_file || to->is_pipe);
		to->hands_back = to->is_file || to->is_pipe || to->is_terminal;
	}
}

void
writer_use_undo(struct undo *undo)
{
	undo_log = undo;
}

void
writer_serve_node(void (*forward)(struct span line))
{
	forward_message = forward;
}

bool
writer_is_once_only(enum std_stream stream)
{
	return destinations[stream].is_once_only;
}

bool
writer_is_pipe(enum std_stream stream)
{
	return destinations[stream].is_pipe;
}

/* Messages would get in between, if they shared the file. */
bool
writer_can_withdraw(enum std_stream stream)
{
	return destinations[stream].is_file && !destinations[stream].shows_messages &&
	    undo_log->streams[stream].reader != -1 && current_mode == WRITE_ALL;
}

void
writer_restrict(enum write_mode mode)
{
	current_mode = MAX(current_mode, mode);
}

enum write_mode
writer_mode(void)
{
	return current_mode;
}

void
writer_break(enum std_stream stream, int error)
{
	if (destinations[stream].error == 0)
		destinations[stream].error = error;
	writer_restrict(WRITE_NONE);
}

static struct segment *
last_segment(enum std_stream stream, struct unwritten *owner, bool is_remark)
{
	struct segment *segment = TAILQ_LAST(&segments, segment_queue);

	if (segment == NULL || segment->stream != stream || segment->owner != owner ||
	    segment->is_remark != is_remark) {
		segment = allocate(sizeof(*segment));
		*segment =
		    (struct segment){ .stream = stream, .owner = owner, .is_remark = is_remark };
		TAILQ_INSERT_TAIL(&segments, segment, link);
		segment_count++;
	}
	return segment;
}

static bool
is_job_output(const struct segment *segment)
{
	return segment->owner != NULL && !segment->is_remark;
}

static void
lose(const struct segment *segment, int error)
{
	if (is_job_output(segment))
		segment->owner->error = error;
	writer_break(segment->stream, error);
}

static void
fill(struct segment *segment, struct span bytes)
{
	uint64_t before = segment->spool.size;

	if (spool_add(&segment->spool, bytes, SPOOL_FOR_NOW) == -1)
		lose(segment, errno);
	queued += segment->spool.size - before;
}

static void
draw(const char *string)
{
	fill(last_segment(STREAM_ERR, NULL, false), span_of(string));
}

void
writer_hide_status(void)
{
	if (status_shown)
		draw(ERASE_LINE);
	status_shown = false;
}

static void
prepare_for(enum std_stream stream, char last_byte)
{
	destinations[stream].mid_line = last_byte != '\n';
	if (destinations[stream].shows_messages) {
		writer_hide_status();
		mid_line = last_byte != '\n';
	}
}

/* The launcher knows best whether a line is open, so a newline that would end one is dropped. */
static bool
was_forwarded(struct span bytes, const struct unwritten *owner)
{
	size_t skipped = bytes.data[0] == '\n';

	if (forward_message == NULL || owner != NULL || writer_error(STREAM_OUT) != 0)
		return false;
	if (bytes.size > skipped)
		forward_message((struct span){ bytes.data + skipped, bytes.size - skipped });
	return true;
}

void
writer_write(enum std_stream stream, struct span bytes, struct unwritten *owner)
{
	if (bytes.size == 0 || (stream == STREAM_ERR && was_forwarded(bytes, owner)))
		return;
	prepare_for(stream, bytes.data[bytes.size - 1]);
	fill(last_segment(stream, owner, false), bytes);
}

void
writer_move(enum std_stream stream, struct spool *spool, struct unwritten *owner)
{
	if (spool->size == 0)
		return;
	prepare_for(stream, spool->last_byte);
	queued += spool->size;
	spool_move(&last_segment(stream, owner, false)->spool, spool);
}

bool
writer_is_mid_line(void)
{
	return mid_line;
}

void
writer_end_line(void)
{
	if (mid_line)
		writer_write(STREAM_ERR, span_of("\n"), NULL);
}

void
writer_write_line(enum std_stream stream, struct span line)
{
	if (destinations[stream].shows_messages ? mid_line : destinations[stream].mid_line)
		writer_write(stream, span_of("\n"), NULL);
	writer_write(stream, line, NULL);
}

void
writer_remark(struct unwritten *owner, const char *format, ...)
{
	struct text line = { 0 };
	va_list arguments;

	text_puts(&line, mid_line ? "\nweft: " : "weft: ");
	va_start(arguments, format);
	text_vprintf(&line, format, arguments);
	va_end(arguments);
	text_putc(&line, '\n');
	prepare_for(STREAM_ERR, '\n');
	if (!was_forwarded(text_span(&line), owner))
		fill(last_segment(STREAM_ERR, owner, owner != NULL), text_span(&line));
	text_free(&line);
}

void
writer_show_status(const char *line)
{
	if (mid_line || !TAILQ_EMPTY(&segments))
		return;
	draw(ERASE_LINE);
	draw(line);
	status_shown = true;
}

bool
writer_status_shown(void)
{
	return status_shown;
}

/* The timer repeats, in case it first fires before the write has begun. */
static ssize_t
write_briefly(const struct destination *to, struct span bytes)
{
	const struct timeval slice = { .tv_usec = FLUSH_MS * 1000L };
	ssize_t written;

	if (!to->is_file)
		setitimer(ITIMER_REAL, &(struct itimerval){ slice, slice }, NULL);
	written = write(to->fd, bytes.data, bytes.size);
	if (!to->is_file)
		setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL);
	return written;
}

/* Output to a file can be cut off again, so it is shown now and also kept for its proper place. */
static bool
is_shown_early(const struct segment *segment)
{
	const struct destination *to = &destinations[segment->stream];

	return segment->owner != NULL && current_mode != WRITE_ALL && to->is_once_only &&
	    to->is_file;
}

static enum writing
writing_of(const struct segment *segment)
{
	if (is_shown_early(segment))
		return segment->is_remark ? WRITING_MESSAGE : WRITING_PREVIEW;
	return segment->owner != NULL && current_mode == WRITE_ALL ? WRITING_OUTPUT :
	                                                             WRITING_MESSAGE;
}

/* Two streams that lead to one place share the state of the last line. */
static struct destination *
line_holder(enum std_stream stream)
{
	return &destinations[destinations[stream].shows_messages ? STREAM_ERR : stream];
}

bool
writer_yield_line(enum std_stream stream)
{
	bool was_open = line_holder(stream)->wrote_mid_line;

	line_holder(stream)->wrote_mid_line = false;
	return was_open;
}

static ssize_t
write_recorded(const struct segment *segment, struct span bytes)
{
	enum std_stream stream = segment->stream;
	ssize_t written;

	if (undo_log != NULL && undo_prepare(undo_log, stream, bytes, writing_of(segment)) == -1)
		return -1;
	if ((written = write_briefly(&destinations[stream], bytes)) == -1)
		return -1;
	bytes.size = (size_t)written;
	if (written > 0)
		line_holder(stream)->wrote_mid_line = bytes.data[written - 1] != '\n';
	if (undo_log != NULL)
		undo_confirm(undo_log, stream, bytes);
	if (is_shown_early(segment) &&
	    spool_add(&segment->owner->spools[stream], bytes, SPOOL_FOR_LATER) == -1)
		segment->owner->error = errno;
	return written;
}

/* Returns false if the reader is not ready for more. */
static bool
write_some(struct segment *segment)
{
	struct span bytes;
	ssize_t written;

	if (spool_peek(&segment->spool, &bytes) == -1) {
		lose(segment, errno);
		return true;
	}
	bytes.size = MIN(bytes.size, UNDO_MAX_PIECE);
	written = write_recorded(segment, bytes);
	if (written == -1 && (errno == EINTR || errno == EAGAIN))
		return false;
	if (written == -1) {
		writer_break(segment->stream, errno);
		return true;
	}
	if (destinations[segment->stream].is_once_only && destinations[segment->stream].is_pipe)
		spool_pass(&segment->spool, (size_t)written, &segment->sent);
	else
		spool_drop(&segment->spool, (size_t)written);
	retired += (size_t)written;
	return (size_t)written == bytes.size || destinations[segment->stream].is_file;
}

static bool
is_withheld(const struct segment *segment)
{
	return segment->owner != NULL && (segment->owner->is_withheld || forward_message != NULL);
}

/* Not even a remark may follow a part of its job's output, since that will be cut off again. */
static bool
may_write(const struct segment *segment)
{
	const struct destination *to = &destinations[segment->stream];

	if (to->error != 0 || is_withheld(segment))
		return false;
	if (current_mode != WRITE_NONE || !to->is_once_only || segment->owner == NULL)
		return true;
	return segment->is_remark && !undo_awaits_row(undo_log);
}

/* A reader that is only slow will get what is in its pipe.  One that has left never will. */
static void
hand_back(struct segment *segment)
{
	if (destinations[segment->stream].error == EPIPE)
		spool_rewind(&segment->spool, &segment->sent);
	spool_move(&segment->owner->spools[segment->stream], &segment->spool);
}

static void
retire(struct segment *segment)
{
	const struct destination *to = &destinations[segment->stream];

	retired += segment->spool.size;
	if (segment->spool.size > 0 && segment->owner != NULL &&
	    (to->hands_back || is_withheld(segment)))
		hand_back(segment);
	else if (segment->spool.size > 0)
		lose(segment, to->error);
	spool_clear(&segment->spool);
	spool_clear(&segment->sent);
	TAILQ_REMOVE(&segments, segment, link);
	segment_count--;
	free(segment);
}

static struct segment *
first_to_write(void)
{
	struct segment *segment;

	while ((segment = TAILQ_FIRST(&segments)) != NULL &&
	    (segment->spool.size == 0 || !may_write(segment)))
		retire(segment);
	return segment;
}

static bool
has_room(const struct destination *to)
{
	return poll(&(struct pollfd){ .fd = to->fd, .events = POLLOUT }, 1, 0) != 0;
}

void
writer_flush(uint64_t position)
{
	int64_t until = now_ms() + FLUSH_MS;
	struct segment *segment = first_to_write();

	if (segment != NULL && stalled && !has_room(&destinations[segment->stream]))
		return;
	stalled = false;
	while ((segment = first_to_write()) != NULL && retired < position && now_ms() <= until &&
	    !stalled)
		stalled = !write_some(segment);
}

int
writer_waiting_fd(void)
{
	const struct segment *segment = first_to_write();

	return segment != NULL ? destinations[segment->stream].fd : -1;
}

bool
writer_awaits_reader(void)
{
	const struct segment *segment = first_to_write();

	return segment != NULL && !destinations[segment->stream].is_file;
}

/* Each segment counts for some bytes of its own, or many tiny ones would escape the bound. */
uint64_t
writer_backlog(void)
{
	return queued - retired + segment_count * SEGMENT_OVERHEAD;
}

void
writer_give_up(void)
{
	const struct segment *segment = first_to_write();

	if (segment != NULL)
		writer_break(segment->stream, ECANCELED);
}

int
writer_error(enum std_stream stream)
{
	return destinations[stream].error;
}

uint64_t
writer_queued(void)
{
	return queued;
}

uint64_t
writer_retired(void)
{
	return retired;
}

bool
writer_reader_has_left(void)
{
	return destinations[STREAM_OUT].error == EPIPE || destinations[STREAM_ERR].error == EPIPE;
}
