/*
 * Before a record is added to a regular file, a note beside the log says where it goes, so that a
 * resume can take it out if the job never got its row.  The note names the log's progress, and so
 * stops applying as soon as that row is written.
 */
#include "output/record_file.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/file.h"

static bool
is_at(const struct stat *status, const char *path)
{
	struct stat other;

	return path != NULL && stat(path, &other) == 0 && S_ISREG(other.st_mode) &&
	    is_same_inode(&other, status);
}

static bool
is_input(int fd, const struct stat *status, const struct options *o)
{
	for (size_t i = 0; i < o->input.list_count; i++) {
		const char *path = o->input.origins[i].path;

		if (path != NULL && strcmp(path, "-") == 0 ?
		        S_ISREG(status->st_mode) && is_same_file(fd, STDIN_FILENO) :
		        is_at(status, path))
			return true;
	}
	return is_at(status, o->control.slots_file);
}

void
record_file_open(struct record_file *file, const char *option, const char *path,
    const struct options *o, struct template *template, const struct lists *lists)
{
	struct stat status;
	int fd;

	*file = (struct record_file){
		.path = path, .options = o, .template = template, .outlet.fd = -1, .pending.fd = -1
	};
	if (path == NULL)
		return;
	if (o->input.header_lines > 0 && !o->input.pipe)
		file->names = lists_names(lists, &file->name_count);
	fd = strcmp(path, "-") == 0 ?
	    fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0) :
	    outlet_open(path, O_WRONLY | O_CREAT | O_APPEND, o->control.ends_ms);
	if (fd == -1 || fstat(fd, &status) == -1)
		err(EXIT_TROUBLE, "%s", quoted(path));
	outlet_init(&file->outlet, fd);
	file->stream = is_same_file(fd, STDOUT_FILENO) ? STREAM_OUT : STREAM_ERR;
	file->is_shared = file->stream == STREAM_OUT || is_same_file(fd, STDERR_FILENO);
	if (o->output.joblog != NULL && S_ISREG(status.st_mode) &&
	    (file->is_shared || is_at(&status, o->output.joblog)))
		errx(EXIT_TROUBLE, "with --joblog, %s needs a file of its own", option);
	if (is_at(&status, path == o->output.json ? o->output.results : o->output.json))
		errx(EXIT_TROUBLE, "--json and --results cannot share a file");
	if (is_input(fd, &status, o))
		errx(EXIT_TROUBLE, "%s %s would overwrite the input", option, quoted(path));
}

static bool
is_own_file(const struct record_file *file)
{
	return file->outlet.is_file && !file->is_shared;
}

/* Another run may add to the same file, and what it wrote must stay. */
static bool
ends_with(const struct record_file *file, const struct appended *record)
{
	uint64_t end = (uint64_t)next_write_offset(file->outlet.fd);
	size_t size = (size_t)MIN(end - record->offset, sizeof(record->start));
	char start[sizeof(record->start)];
	bool agrees;
	int reader;

	if (end <= record->offset || end - record->offset > record->size ||
	    (reader = open(file->path, O_RDONLY | O_CLOEXEC)) == -1)
		return false;
	agrees = read_at(reader, start, size, record->offset) == 0 &&
	    memcmp(start, record->start, size) == 0;
	close(reader);
	return agrees;
}

void
record_file_withdraw(struct record_file *file, const struct appended *record)
{
	if (is_own_file(file) && ends_with(file, record) &&
	    ftruncate(file->outlet.fd, (off_t)record->offset) == -1)
		outlet_break(&file->outlet, errno);
}

/* An editor or a kill may have left the last line without an end, which would spoil the next. */
static void
end_last_line(struct record_file *file)
{
	off_t size = next_write_offset(file->outlet.fd);
	int reader = size > 0 ? open(file->path, O_RDONLY | O_CLOEXEC) : -1;
	char last = '\n';

	if (reader != -1) {
		read_at(reader, &last, 1, (uint64_t)size - 1);
		close(reader);
	}
	if (last != '\n')
		outlet_write(&file->outlet, span_of("\n"));
}

static void
repair(struct record_file *file, enum sidecar_kind kind)
{
	const struct joblog *log = file->log;
	struct appended last;

	sidecar_find(&file->pending, log->path, kind);
	if (!log->is_new &&
	    read_at(file->pending.fd, &last, sizeof(last), file->pending.start) == 0 &&
	    last.progress == log_progress(log->position))
		record_file_withdraw(file, &last);
	sidecar_remove(&file->pending);
}

void
record_file_start(
    struct record_file *file, const struct joblog *log, enum sidecar_kind kind, bool empties)
{
	file->log = log;
	if (log->path != NULL)
		repair(file, kind);
	if (!is_own_file(file))
		return;
	if (empties && ftruncate(file->outlet.fd, 0) == -1)
		err(EXIT_TROUBLE, "%s", quoted(file->path));
	end_last_line(file);
	if (log->path != NULL && sidecar_create(&file->pending) == -1)
		err(EXIT_TROUBLE, "the job log needs %s", quoted(file->pending.path.data));
}

void
record_file_reopen(struct record_file *file, const struct appended *record)
{
	if (file->pending.fd != -1 && record->size > 0 &&
	    write_at(file->pending.fd, record, sizeof(*record), file->pending.start) == -1)
		outlet_break(&file->outlet, errno);
}

static struct appended
describe(struct record_file *file, struct spool *record)
{
	struct appended appended = { .progress = log_progress(file->log->position),
		.offset = (uint64_t)lseek(file->outlet.fd, 0, SEEK_END),
		.size = record->size };

	if (spool_copy_start(record, appended.start, sizeof(appended.start)) == -1)
		outlet_break(&file->outlet, errno);
	return appended;
}

struct appended
record_file_add(struct record_file *file, struct spool *record)
{
	struct appended appended = { 0 };

	if (is_own_file(file) && file->outlet.error == 0) {
		appended = describe(file, record);
		record_file_reopen(file, &appended);
	}
	spool_move(&file->outlet.queue, record);
	outlet_flush(&file->outlet);
	return appended;
}
