#include "log/joblog.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/quote.h"

static void
sign_string(struct text *signature, const char *option, struct span value)
{
	if (value.size == 0)
		return;
	text_printf(signature, "%s ", option);
	quote(signature, value, QUOTE_PORTABLE);
	text_putc(signature, ' ');
}

/* The command, with the options that decide what it does with an item or what an item is. */
static void
sign(struct text *signature, const struct options *o)
{
	const char **words = allocate((o->command_size + 1) * sizeof(*words));

	if (o->shards > 0)
		text_printf(signature, "--shard %" PRIu64 "/%" PRIu64 " ", o->shard, o->shards);
	if (o->pipe)
		text_printf(signature, "--pipe --block %zu ", o->format.block);
	if (o->max_items > 1 && !o->fill)
		text_printf(signature, "-n %zu ", o->max_items);
	if (o->shell)
		text_puts(signature, "--shell ");
	sign_string(signature, "--colsep", text_span(&o->column_separator));
	sign_string(signature, "-I", span_of(o->replace != NULL ? o->replace : ""));
	memcpy(words, o->command, o->command_size * sizeof(*words));
	quote_command(signature, words, QUOTE_PORTABLE);
	free(words);
}

/* One write for each row, so that a kill can tear only the last. */
static int
write_row(struct joblog *log)
{
	struct text *row = &log->row;

	text_putc(row, '\n');
	for (size_t at = 0; at < row->size;) {
		ssize_t written = write(log->fd, row->data + at, row->size - at);

		if (written == -1) {
			close(log->fd);
			log->fd = -1;
			return -1;
		}
		at += (size_t)written;
	}
	text_resize(row, 0);
	return 0;
}

static void
read_history(struct joblog *log, const struct options *o, const char *signature)
{
	bool by_number = template_facts(log->template)->uses_number && !o->fill;

	log->history = history_new(signature, by_number);
	if (log->fd != -1 && !history_read(log->history, log->fd))
		errx(EXIT_TROUBLE, "%s: %s", quoted(o->joblog), history_error(log->history));
}

static void
start_writing(struct joblog *log, const struct options *o, const char *signature)
{
	uint64_t kept = log->history != NULL ? history_sound_bytes(log->history) : 0;

	if (log->history != NULL && ftruncate(log->fd, (off_t)kept) == -1)
		err(EXIT_TROUBLE, "%s", quoted(o->joblog));
	if (kept > 0)
		return;
	text_puts(&log->row, LOG_HEADER);
	escape(&log->row, span_of(signature));
	if (write_row(log) == -1)
		err(EXIT_TROUBLE, "%s", quoted(o->joblog));
}

/* A file system without locks is no reason to refuse. */
static void
claim_file(int fd, const struct options *o)
{
	const char *name = quoted(o->joblog);
	struct stat status;

	if (fstat(fd, &status) == -1)
		err(EXIT_TROUBLE, "%s", name);
	if (!S_ISREG(status.st_mode) && o->resume != RESUME_NOT)
		errx(EXIT_TROUBLE, "%s: only a regular file can be resumed", name);
	if (!S_ISREG(status.st_mode) || o->dry_run)
		return;
	if (flock(fd, LOCK_EX | LOCK_NB) == -1 && errno == EWOULDBLOCK)
		errx(EXIT_TROUBLE, "%s: another weft is writing this log%s", name,
		    o->shards > 0 ? "; each shard needs its own" : "");
	if (o->resume == RESUME_NOT && lseek(fd, 0, SEEK_END) > 0)
		errx(EXIT_TROUBLE,
		    "%s exists; continue it with --resume or --resume-failed, or remove it", name);
}

static int
open_file(const struct options *o)
{
	int access = o->resume == RESUME_NOT ? O_WRONLY : O_RDWR;
	int flags = o->dry_run ? O_RDONLY : access | O_CREAT | O_APPEND;
	int fd = open(o->joblog, flags | O_CLOEXEC | O_NOCTTY, 0666);

	if (fd == -1 && !(o->dry_run && errno == ENOENT))
		err(EXIT_TROUBLE, "%s", quoted(o->joblog));
	if (fd != -1)
		claim_file(fd, o);
	return fd;
}

void
joblog_open(struct joblog *log, const struct options *o, struct template *template)
{
	struct text signature = { 0 };

	*log = (struct joblog){ .fd = -1, .template = template };
	if (o->joblog == NULL || (o->dry_run && o->resume == RESUME_NOT))
		return;
	sign(&signature, o);
	log->fd = open_file(o);
	if (o->resume != RESUME_NOT)
		read_history(log, o, signature.data);
	if (!o->dry_run)
		start_writing(log, o, signature.data);
	text_free(&signature);
}

static void
put_seconds(struct text *row, int64_t ns)
{
	text_printf(
	    row, "%" PRId64 ".%03" PRId64 "\t", ns / NS_PER_MS / 1000, ns / NS_PER_MS % 1000);
}

static void
put_command(struct joblog *log, const struct job *job)
{
	struct text command = { 0 };

	quote_command(&command, job_command(job, log->template), QUOTE_PORTABLE);
	escape(&log->row, text_span(&command));
	text_free(&command);
}

static void
put_items(struct text *row, const struct job *job)
{
	const struct item *item;

	STAILQ_FOREACH(item, &job->items, link) {
		text_puts(row, item != STAILQ_FIRST(&job->items) ? LOG_NEXT_ITEM : "");
		for (const char *value = NULL; next_string(item_values(item), &value);) {
			text_puts(row, value != item->values ? LOG_NEXT_VALUE : "");
			escape(row, span_of(value));
		}
	}
}

int
joblog_write(struct joblog *log, const struct job *job)
{
	const struct result *result = &job->result;

	if (log->fd == -1)
		return 0;
	text_printf(&log->row, "%" PRIu64 "\t:\t", job->number);
	put_seconds(&log->row, result->started_ns);
	put_seconds(&log->row, result->wall_ns);
	text_printf(&log->row, "%zu\t%" PRIu64 "\t%d\t%d\t", job->input_size,
	    job->streams[STREAM_OUT].received,
	    result->cause == WEFT_CAUSE_RETURNED ? result->code : -1,
	    result->cause == WEFT_CAUSE_SIGNAL ? result->code : 0);
	put_command(log, job);
	text_printf(
	    &log->row, "\t%s\t%s\t", weft_kind_name(result->kind), weft_cause_name(result->cause));
	put_items(&log->row, job);
	return write_row(log);
}

int
joblog_close(struct joblog *log)
{
	text_free(&log->row);
	return log->fd != -1 ? close(log->fd) : 0;
}
