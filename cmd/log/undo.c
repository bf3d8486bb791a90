/*
 * Before each write to an output file, one record here says where that file's tail begins, with a
 * digest of the tail so far and a copy of the piece to come.  The record names the log's progress,
 * so it stops applying as soon as the job's row is written.
 *
 * The record is overwritten in place.  A kill cannot tear its head, which lies within one page.  It
 * can tear the copy, but then none of the piece is in the output to be compared with it.
 */
#include "log/undo.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fd.h"
#include "common/file.h"

enum { CONTEXT_BYTES = 512 };

/* The names of the two files follow, each with a NUL, and then the piece. */
struct head {
	uint64_t progress;
	struct tail tails[STREAMS];
	uint64_t names_size, piece_tail, piece_size;
};

static const struct span NO_PIECE = { "", 0 };
static const uint64_t NEVER_COMMITTED = UINT64_MAX; /* the progress in the record of a preview */

static struct digest
digest_before(uint64_t offset, int reader)
{
	uint64_t size = MIN(offset, CONTEXT_BYTES);

	return digest_file(reader, offset - size, size);
}

/* Starts a tail where the next write to fd will go.  reader is the same file, open for reading. */
static void
tail_begin(struct tail *tail, int fd, int reader)
{
	struct stat status = { 0 };

	fstat(fd, &status);
	tail->inode = status.st_ino;
	tail->offset = (uint64_t)next_write_offset(fd);
	tail->before = digest_before(tail->offset, reader);
}

/*
 * Does the file hold nothing from the tail's offset on but what weft wrote there?  piece is what
 * was being added to the tail, of which any first part may have arrived.  A copy of the file is
 * recognised by the bytes before the tail.  Device numbers are not compared, since they differ
 * between hosts.
 */
static bool
tail_is_intact(const struct tail *tail, struct span piece, int reader)
{
	uint64_t end = tail->offset + tail->bytes.size, size;
	struct digest arrived = { 0 };
	struct stat status;

	if (fstat(reader, &status) == -1 || !S_ISREG(status.st_mode))
		return false;
	size = (uint64_t)status.st_size;
	if (status.st_ino == tail->inode && size == 0)
		return true;
	if ((status.st_ino != tail->inode && tail->before.size == 0) ||
	    !digests_agree(tail->before, digest_before(tail->offset, reader)))
		return false;
	if (size == tail->offset)
		return true;
	if (size < end || size - end > piece.size)
		return false;
	digest_add(&arrived, (struct span){ piece.data, (size_t)(size - end) });
	return digests_agree(arrived, digest_file(reader, end, size - end)) &&
	    digests_agree(tail->bytes, digest_file(reader, tail->offset, tail->bytes.size));
}

/* A descriptor that does not append would otherwise go on beyond the end. */
static int
tail_cut(const struct tail *tail, int fd)
{
	struct stat status;

	if (fstat(fd, &status) == -1)
		return -1;
	if ((uint64_t)status.st_size <= tail->offset)
		return 0;
	if (ftruncate(fd, (off_t)tail->offset) == -1)
		return -1;
	return lseek(fd, 0, SEEK_END) == -1 ? -1 : 0;
}

static int
write_record(struct undo *undo, uint64_t progress, enum std_stream tail, struct span piece)
{
	struct head head = { .progress = progress, .piece_tail = tail, .piece_size = piece.size };
	struct text *record = &undo->record;

	memcpy(head.tails, undo->tails, sizeof(head.tails));
	for (int i = 0; i < STREAMS; i++)
		head.names_size += undo->streams[i].path.size + 1;
	text_resize(record, 0);
	text_add(record, &head, sizeof(head));
	for (int i = 0; i < STREAMS; i++)
		text_add(
		    record, text_string(&undo->streams[i].path), undo->streams[i].path.size + 1);
	text_add(record, piece.data, piece.size);
	return write_at(undo->file.fd, record->data, record->size, undo->file.start);
}

static bool
has_tails(const struct undo *undo)
{
	return undo->tails[STREAM_OUT].inode != 0 || undo->tails[STREAM_ERR].inode != 0;
}

/* Should this fail, the old record still does no harm: its tails are committed or gone. */
static void
forget_tails(struct undo *undo)
{
	bool had_tails = has_tails(undo);

	memset(undo->tails, 0, sizeof(undo->tails));
	undo->most_lasting = WRITING_MESSAGE;
	if (had_tails)
		write_record(undo, 0, STREAM_OUT, NO_PIECE);
}

/* What the last run left at the end of one file. */
struct leftover {
	const struct tail *tail;
	struct span piece;
	const char *name;
	enum std_stream stream; /* that it was written to */
};

static bool
is_in_stream(const struct undo *undo, const struct leftover *left, enum std_stream stream)
{
	return undo->streams[stream].is_file &&
	    tail_is_intact(left->tail, left->piece, undo->streams[stream].reader);
}

/* Opens the file if it has the leftover.  Another user's record is not trusted to name a file. */
static int
open_by_name(const struct undo *undo, const struct leftover *left, int access)
{
	struct stat status;
	int fd;

	if (fstat(undo->file.fd, &status) == -1 || status.st_uid != geteuid() ||
	    stat(left->name, &status) == -1 || !S_ISREG(status.st_mode) ||
	    (fd = open(left->name, access | O_CLOEXEC)) == -1)
		return -1;
	if (tail_is_intact(left->tail, left->piece, fd))
		return fd;
	close(fd);
	return -1;
}

static _Noreturn void
refuse(const struct undo *undo, const struct leftover *left)
{
	warnx("%s has changed or cannot be cut; after its first %" PRIu64
	      " bytes, the last run left output that this one would repeat",
	    quoted(left->name), left->tail->offset);
	errx(EXIT_TROUBLE, "put that file back as it was, or take that output out and remove %s",
	    quoted(undo->file.path.data));
}

/* Returns a copy of this run's stream that has the leftover, or -1. */
static int
find_in_streams(const struct undo *undo, const struct leftover *left)
{
	for (int i = 0; i < STREAMS; i++)
		if (is_in_stream(undo, left, (enum std_stream)i))
			return dup(stream_fd((enum std_stream)i));
	return -1;
}

/* Torn output is of no use to anyone, so it goes even if the resume is writing elsewhere. */
static int
find_torn(const struct undo *undo, const struct leftover *left)
{
	int fd = find_in_streams(undo, left);

	if (fd == -1 && (fd = open_by_name(undo, left, O_RDWR)) == -1)
		refuse(undo, left);
	return fd;
}

static bool
goes_on_with(const struct undo *undo, const struct leftover *left)
{
	struct stat status;

	return fstat(stream_fd(left->stream), &status) == 0 && S_ISREG(status.st_mode) &&
	    (uint64_t)status.st_size > left->tail->offset &&
	    (status.st_ino == left->tail->inode ||
	        strcmp(left->name, text_string(&undo->streams[left->stream].path)) == 0);
}

/* The user may want a preview, so it is cut off only where it will be printed again. */
static int
find_preview(const struct undo *undo, const struct leftover *left)
{
	int fd;

	if (is_in_stream(undo, left, left->stream))
		return dup(stream_fd(left->stream));
	if (goes_on_with(undo, left))
		refuse(undo, left);
	if ((fd = open_by_name(undo, left, O_RDONLY)) == -1)
		return -1;
	if ((uint64_t)lseek(fd, 0, SEEK_END) > left->tail->offset)
		warnx("the output at the end of %s is printed again, in its turn",
		    quoted(left->name));
	close(fd);
	return -1;
}

/* Returns a descriptor of the file to cut, or -1 for none.  Exits if it cannot tell. */
static int
find_leftover(const struct undo *undo, const struct leftover *left, bool is_preview)
{
	if (left->tail->has_output)
		return is_preview ? find_preview(undo, left) : find_torn(undo, left);
	return left->tail->inode != 0 ? find_in_streams(undo, left) : -1;
}

/* Returns false if there is no record.  If a kill has cut it short, the rest reads as zeros. */
static bool
read_record(struct undo *undo, struct head *head)
{
	size_t size;

	if (read_at(undo->file.fd, head, sizeof(*head), undo->file.start) == -1)
		return false;
	if (head->names_size > STREAMS * PATH_MAX || head->piece_size > UNDO_MAX_PIECE)
		errx(EXIT_TROUBLE, "%s is damaged; check the end of the output, and remove it",
		    quoted(undo->file.path.data));
	size = (size_t)(head->names_size + head->piece_size);
	memset(text_reserve(&undo->record, size + STREAMS), 0, size + STREAMS);
	if (pread(undo->file.fd, undo->record.data, size,
	        (off_t)(undo->file.start + sizeof(*head))) == -1)
		err(EXIT_TROUBLE, "%s", quoted(undo->file.path.data));
	return true;
}

/* Both files are checked before either is cut.  It can be done again, so a kill is harmless. */
static void
repair(struct undo *undo)
{
	struct leftover left[STREAMS];
	struct head head;
	const char *name;
	int fds[STREAMS];

	if (!read_record(undo, &head))
		return;
	if ((head.tails[STREAM_OUT].has_output || head.tails[STREAM_ERR].has_output) &&
	    log_progress(undo->log->position) > head.progress)
		return;
	name = undo->record.data;
	for (size_t i = 0; i < STREAMS; i++, name += strlen(name) + 1) {
		struct span piece = { undo->record.data + head.names_size,
			(size_t)head.piece_size };

		left[i] = (struct leftover){ &head.tails[i],
			i == head.piece_tail ? piece : NO_PIECE, name, (enum std_stream)i };
		fds[i] = find_leftover(undo, &left[i], head.progress == NEVER_COMMITTED);
	}
	for (size_t i = 0; i < STREAMS; i++) {
		if (fds[i] == -1)
			continue;
		if (tail_cut(left[i].tail, fds[i]) == -1 && left[i].tail->has_output)
			refuse(undo, &left[i]);
		close(fds[i]);
	}
}

static void
look_at_stream(struct undo *undo, enum std_stream stream)
{
	int fd = stream_fd(stream);
	struct stat status;
	char link[FD_LINK_SIZE], *path;

	undo->streams[stream].reader = -1;
	if (fstat(fd, &status) == -1 || !S_ISREG(status.st_mode))
		return;
	undo->streams[stream].is_file = true;
	undo->streams[stream].tail = is_same_file(fd, STDOUT_FILENO) ? STREAM_OUT : stream;
	undo->streams[stream].reader = open(fd_link(link, fd), O_RDONLY | O_CLOEXEC);
	path = name_of_file(fd);
	text_puts(&undo->streams[stream].path, path != NULL ? path : "");
	free(path);
}

void
undo_open(struct undo *undo, const struct joblog *log, bool is_wanted)
{
	*undo = (struct undo){ .log = log };
	look_at_stream(undo, STREAM_OUT);
	look_at_stream(undo, STREAM_ERR);
	sidecar_find(&undo->file, log->path, SIDECAR_UNDO);
	if (undo->file.fd != -1 && !log->is_new)
		repair(undo);
	sidecar_remove(&undo->file);
	if (!is_wanted || !(undo->streams[STREAM_OUT].is_file || undo->streams[STREAM_ERR].is_file))
		return;
	if (sidecar_create(&undo->file) == -1 || write_record(undo, 0, STREAM_OUT, NO_PIECE) == -1)
		err(EXIT_TROUBLE, "the job log needs %s", quoted(undo->file.path.data));
}

static bool
is_recorded(const struct undo *undo, enum std_stream stream)
{
	return undo->file.fd != -1 && undo->streams[stream].is_file;
}

/* A message is written even if its record is not, since it may be the one about the full disk. */
int
undo_prepare(struct undo *undo, enum std_stream stream, struct span bytes, enum writing writing)
{
	enum std_stream which = undo->streams[stream].tail;
	struct tail *tail = &undo->tails[which];
	uint64_t progress;

	if (!is_recorded(undo, stream))
		return 0;
	if (tail->inode == 0)
		tail_begin(tail, stream_fd(stream), undo->streams[stream].reader);
	tail->has_output |= writing != WRITING_MESSAGE;
	undo->most_lasting = MAX(undo->most_lasting, writing);
	progress = undo->most_lasting == WRITING_PREVIEW ? NEVER_COMMITTED :
	                                                   log_progress(undo->log->position);
	if (write_record(undo, progress, which, bytes) == 0 || writing == WRITING_MESSAGE)
		return 0;
	undo->error = errno;
	return -1;
}

void
undo_confirm(struct undo *undo, enum std_stream stream, struct span written)
{
	if (is_recorded(undo, stream))
		digest_add(&undo->tails[undo->streams[stream].tail].bytes, written);
}

bool
undo_awaits_row(const struct undo *undo)
{
	return undo->most_lasting == WRITING_OUTPUT;
}

void
undo_commit(struct undo *undo, struct tail tails[STREAMS])
{
	memcpy(tails, undo->tails, sizeof(undo->tails));
	forget_tails(undo);
}

void
undo_reopen(struct undo *undo, const struct tail tails[STREAMS], struct log_position position)
{
	memcpy(undo->tails, tails, sizeof(undo->tails));
	if (has_tails(undo))
		write_record(undo, log_progress(position), STREAM_OUT, NO_PIECE);
}

static bool
withdraw_tail(const struct undo *undo, enum std_stream stream, struct unwritten *unwritten)
{
	const struct tail *tail = &undo->tails[stream];
	int reader = undo->streams[stream].reader;
	struct spool bytes = { 0 };
	bool is_cut;

	if (tail->bytes.size == 0)
		return true;
	if (!tail_is_intact(tail, NO_PIECE, reader))
		return false;
	if (unwritten != NULL && spool_load(&bytes, reader, tail->offset, tail->bytes.size) == -1)
		unwritten->error = errno;
	if ((is_cut = tail_cut(tail, stream_fd(stream)) == 0) && unwritten != NULL) {
		spool_move(&bytes, &unwritten->spools[stream]);
		spool_move(&unwritten->spools[stream], &bytes);
	}
	spool_clear(&bytes);
	return is_cut;
}

const char *
undo_withdraw(struct undo *undo, struct unwritten *unwritten)
{
	const char *stuck = NULL;

	for (int i = 0; i < STREAMS; i++)
		if (!withdraw_tail(undo, (enum std_stream)i, unwritten) &&
		    undo->tails[i].has_output)
			stuck = text_string(&undo->streams[i].path);
	forget_tails(undo);
	return stuck;
}

const char *
undo_withdraw_output(struct undo *undo, struct unwritten *unwritten)
{
	struct tail messages = undo->tails[STREAM_ERR];
	const char *stuck;

	if (messages.has_output || messages.inode == 0)
		return undo_withdraw(undo, unwritten);
	undo->tails[STREAM_ERR] = (struct tail){ 0 };
	stuck = undo_withdraw(undo, unwritten);
	undo->tails[STREAM_ERR] = messages;
	write_record(undo, 0, STREAM_OUT, NO_PIECE);
	return stuck;
}

void
undo_close(struct undo *undo, bool will_resume)
{
	sidecar_close(
	    &undo->file, has_tails(undo) && (undo->most_lasting != WRITING_MESSAGE || will_resume));
	for (int i = 0; i < STREAMS; i++) {
		fd_close(&undo->streams[i].reader);
		text_free(&undo->streams[i].path);
	}
	text_free(&undo->record);
}
