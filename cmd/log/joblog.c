/*
 * Owns the log's descriptor, and with it the lock that also covers the files beside the log.  The
 * position must follow every change to the file, since the undo record names it.  After an error
 * nothing more is written, so that a torn row can only be the last.
 */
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

#include "base/fd.h"
#include "common/clock.h"
#include "common/file.h"
#include "common/quote.h"
#include "job/reason.h"
#include "log/sidecar.h"
#include "log/signature.h"

/* The descriptor stays open, for the lock. */
static int
give_up(struct joblog *log)
{
	outlet_break(&log->outlet, errno);
	return -1;
}

/* One write for each row, so that a kill can tear only the last. */
static int
write_row(struct joblog *log)
{
	struct text *row = &log->row;

	text_putc(row, '\n');
	outlet_write(&log->outlet, text_span(row));
	if ((errno = log->outlet.error) != 0)
		return -1;
	log->position.bytes += row->size;
	text_resize(row, 0);
	return 0;
}

/* Valid until the next call. */
static const char *
visible(const char *signature)
{
	static struct text line;

	text_resize(&line, 0);
	escape(&line, span_of(signature));
	return text_string(&line);
}

static _Noreturn void
offer_to_accept(void)
{
	errx(EXIT_TROUBLE,
	    "to keep the jobs that have finished and go on with this one, add --accept-changes");
}

static void
require_same(const struct joblog *log, const char *old, const struct text *signature)
{
	if (strcmp(old, text_string(signature)) == 0)
		return;
	warnx("%s: the log is of a different command, or of different settings",
	    quoted(log->options->output.joblog));
	warnx("it was: %s", visible(old));
	warnx("it is:  %s", visible(text_string(signature)));
	offer_to_accept();
}

/* Returns false if the log's own signature says as much, so that no LOG.signature is needed. */
static bool
make_private_signature(struct text *signature, const struct joblog *log)
{
	struct text public = { 0 };
	bool says_more;

	signature_make(&public, log->options, log->template, LOG_VERSION, FOR_ANYONE);
	signature_make(signature, log->options, log->template, LOG_VERSION, FOR_OWNER);
	says_more = signature->size > public.size;
	text_free(&public);
	return says_more;
}

static void
check_private_signature(const struct joblog *log, const struct text *signature)
{
	char *path = realpath(log->options->output.joblog, NULL);
	struct text old = { 0 };
	struct sidecar file;

	sidecar_find(&file, path != NULL ? path : log->options->output.joblog, SIDECAR_SIGNATURE);
	if (file.fd == -1 || read_whole(file.fd, &old) == -1 || old.size < file.start) {
		warnx("%s is missing or damaged, so the values of --env cannot be checked",
		    quoted(file.path.data));
		offer_to_accept();
	}
	require_same(log, old.data + file.start, signature);
	text_free(&old);
	sidecar_close(&file, true);
	free(path);
}

static void
check_signature(const struct joblog *log, const struct history *old)
{
	struct text signature = { 0 }, private = { 0 };

	signature_make(&signature, log->options, log->template, old->version, FOR_ANYONE);
	require_same(log, text_string(&old->signature), &signature);
	if (old->version == LOG_VERSION && make_private_signature(&private, log))
		check_private_signature(log, &private);
	text_free(&signature);
	text_free(&private);
}

/* It comes before the header that needs it, and a plain resume writes the same bytes again. */
static void
save_private_signature(const struct joblog *log)
{
	struct text signature = { 0 };
	struct sidecar file;

	if (log->path == NULL)
		return;
	sidecar_find(&file, log->path, SIDECAR_SIGNATURE);
	if (!make_private_signature(&signature, log))
		sidecar_remove(&file);
	else if (sidecar_create(&file) == -1 ||
	    write_at(file.fd, signature.data, signature.size + 1, file.start) == -1)
		err(EXIT_TROUBLE, "the job log needs %s", quoted(file.path.data));
	sidecar_close(&file, true);
	text_free(&signature);
}

static bool
depends_on_numbers(const struct joblog *log)
{
	return log->template != NULL && template_facts(log->template)->uses_number &&
	    !log->options->input.fill;
}

/* The history is that of the log as it will be, once joblog_renew has been called. */
static void
convert(struct joblog *log, const char *name, const char *signature)
{
	if (upgrade_convert(&log->upgrade, log->outlet.fd, log->history, signature,
	        log->options->input.fill) == -1)
		err(EXIT_TROUBLE, "%s", quoted(name));
	history_free(log->history);
	log->history = history_new(depends_on_numbers(log));
	if (!history_add(log->history, log->upgrade.log.data, log->upgrade.log.size))
		errx(EXIT_TROUBLE, "%s: %s", quoted(name), text_string(&log->history->error));
}

/* Without a signature, any log will do. */
static void
read_history(struct joblog *log, const char *name, const char *signature)
{
	const struct history *old;

	log->history = history_new(depends_on_numbers(log));
	if (log->outlet.fd != -1 && !history_read(log->history, log->outlet.fd))
		errx(EXIT_TROUBLE, "%s: %s", quoted(name), text_string(&log->history->error));
	if ((old = log->history)->version == 0)
		return;
	if (signature == NULL)
		signature = text_string(&old->signature);
	else if (!log->options->output.accepts_changes)
		check_signature(log, old);
	if (old->version < LOG_VERSION || strcmp(signature, text_string(&old->signature)) != 0)
		convert(log, name, signature);
}

/* The files beside the log still speak of the old one. */
static void
go_on_writing(struct joblog *log)
{
	struct log_position position = log->history->position;

	if (log->upgrade.log.size > 0)
		position.bytes = log->upgrade.old_bytes;
	if (joblog_rewind(log, position) == -1)
		err(EXIT_TROUBLE, "%s", quoted(log->options->output.joblog));
}

void
joblog_renew(struct joblog *log)
{
	int old = log->outlet.fd;

	if (!log->is_new)
		save_private_signature(log);
	if (log->upgrade.log.size == 0)
		return;
	log->outlet.fd = upgrade_install(
	    &log->upgrade, log->path != NULL ? log->path : log->options->output.joblog, old);
	log->position.bytes = log->upgrade.log.size;
	text_free(&log->upgrade.log);
	close(old);
}

/* A log that shares a file with the output cannot be read back. */
static void
start_writing(struct joblog *log, const struct options *o, const char *signature)
{
	int fd = log->outlet.fd;

	if (log->outlet.is_file && !is_same_file(fd, STDOUT_FILENO) &&
	    !is_same_file(fd, STDERR_FILENO))
		log->path = realpath(o->output.joblog, NULL);
	if (log->history != NULL)
		go_on_writing(log);
	if (!(log->is_new = log->position.bytes == 0))
		return;
	save_private_signature(log);
	text_puts(&log->row, LOG_HEADER);
	escape(&log->row, span_of(signature));
	if (write_row(log) == -1)
		err(EXIT_TROUBLE, "%s", quoted(o->output.joblog));
}

/* Between the open and the lock, another weft may have put an upgraded log in its place. */
static bool
was_replaced(const struct stat *opened, const char *path)
{
	struct stat named;

	return stat(path, &named) == 0 && named.st_ino != opened->st_ino;
}

/* A file system without locks is no reason to refuse. */
static void
claim_file(int fd, const struct options *o)
{
	const char *name = quoted(o->output.joblog);
	struct stat status;

	if (fstat(fd, &status) == -1)
		err(EXIT_TROUBLE, "%s", name);
	if (!S_ISREG(status.st_mode) && o->output.resume != RESUME_NOT)
		errx(EXIT_TROUBLE, "%s: only a regular file can be resumed", name);
	if (!S_ISREG(status.st_mode) || o->command.dry_run)
		return;
	if ((flock(fd, LOCK_EX | LOCK_NB) == -1 && errno == EWOULDBLOCK) ||
	    was_replaced(&status, o->output.joblog))
		errx(EXIT_TROUBLE, "%s: another weft is writing this log%s", name,
		    o->input.shards > 0 ? "; each shard needs its own" : "");
	if (o->output.resume == RESUME_NOT && lseek(fd, 0, SEEK_END) > 0)
		errx(EXIT_TROUBLE,
		    "%s exists; continue it with --resume or --resume-failed, or remove it", name);
}

static int
open_file(const struct options *o)
{
	int access = o->output.resume == RESUME_NOT ? O_WRONLY : O_RDWR;
	int flags = o->command.dry_run ? O_RDONLY : access | O_CREAT | O_APPEND;
	int fd = outlet_open(o->output.joblog, flags, o->control.ends_ms);

	if (fd == -1 && !(o->command.dry_run && errno == ENOENT))
		err(EXIT_TROUBLE, "%s", quoted(o->output.joblog));
	if (fd != -1)
		claim_file(fd, o);
	return fd;
}

void
joblog_open(struct joblog *log, const struct options *o, struct template *template)
{
	struct text signature = { 0 };

	*log = (struct joblog){ .outlet.fd = -1, .options = o, .template = template };
	if (o->output.joblog == NULL || (o->command.dry_run && o->output.resume == RESUME_NOT))
		return;
	signature_make(&signature, o, template, LOG_VERSION, FOR_ANYONE);
	outlet_init(&log->outlet, open_file(o));
	if (o->output.resume != RESUME_NOT)
		read_history(log, o->output.joblog, signature.data);
	if (!o->command.dry_run)
		start_writing(log, o, signature.data);
	text_free(&signature);
}

/*
 * An editor can leave such a line as well as a kill.  A resume does not say so, since its standard
 * error may be a file whose end it has yet to repair.
 */
static void
mention_torn_row(int fd, const char *name)
{
	char last;

	if (read_at(fd, &last, 1, (uint64_t)lseek(fd, -1, SEEK_END)) == 0 && last != '\n')
		warnx("%s: the last line has no end, so its job counts as not run", quoted(name));
}

void
joblog_inspect(struct joblog *log, const struct options *o)
{
	const char *path = o->output.status;

	*log = (struct joblog){ .options = o };
	outlet_init(&log->outlet, outlet_open(path, O_RDONLY, NEVER));
	if (log->outlet.fd == -1)
		err(EXIT_TROUBLE, "%s", quoted(path));
	if (!log->outlet.is_file)
		errx(EXIT_TROUBLE, "%s: a job log must be a regular file", quoted(path));
	read_history(log, path, NULL);
	mention_torn_row(log->outlet.fd, path);
}

static void
put_seconds(struct text *row, int64_t ns)
{
	text_printf(
	    row, "%" PRId64 ".%03" PRId64, ns / MILLISECOND / 1000, ns / MILLISECOND % 1000);
}

static void
put_command(struct joblog *log, const struct job *job)
{
	struct text command = { 0 };

	job_show(job, log->template, QUOTE_PORTABLE, &command);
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

void
joblog_put_figures(struct text *row, const struct job *job, char separator)
{
	const struct result *result = &job->result;
	bool has_status = result->cause == WEFT_CAUSE_RETURNED &&
	    (result->kind == WEFT_COMPLETED || result->code != 0);

	text_printf(row, "%" PRIu64 "%c:%c", job->number, separator, separator);
	put_seconds(row, result->started_ns);
	text_putc(row, separator);
	put_seconds(row, result->wall_ns);
	text_printf(row, "%c%" PRIu64 "%c%" PRIu64 "%c%d%c%d%c", separator, job->input_size,
	    separator, job->streams[STREAM_OUT].received, separator, has_status ? result->code : -1,
	    separator, result->cause == WEFT_CAUSE_SIGNAL ? result->code : 0, separator);
}

static void
put_occurrences(struct text *row, const struct job *job)
{
	const struct item *item;

	STAILQ_FOREACH(item, &job->items, link)
		text_printf(row, "%s%" PRIu64, item != STAILQ_FIRST(&job->items) ? "," : "",
		    item->occurrence);
}

static void
put_reason(struct joblog *log, const struct job *job)
{
	struct text reason = { 0 };

	reason_put(&reason, job, log->options, log->template);
	escape(&log->row, text_span(&reason));
	text_free(&reason);
}

static bool
is_writable(const struct joblog *log)
{
	return log->outlet.fd != -1 && log->outlet.error == 0;
}

int
joblog_write(struct joblog *log, const struct job *job, bool is_kept)
{
	const struct result *result = &job->result;

	if (!is_writable(log))
		return 0;
	joblog_put_figures(&log->row, job, '\t');
	put_command(log, job);
	text_printf(
	    &log->row, "\t%s\t%s\t", weft_kind_name(result->kind), weft_cause_name(result->cause));
	put_items(&log->row, job);
	text_printf(&log->row, "\t%d\t", job->tries);
	put_seconds(&log->row, result->cpu_ns);
	text_printf(&log->row, "\t%" PRIu64 "\t%d\t", result->peak_bytes, is_kept);
	put_occurrences(&log->row, job);
	text_printf(&log->row, "\t%s\t", reason_limit(result));
	put_reason(log, job);
	if (write_row(log) == -1)
		return -1;
	log->position.kept_rows += is_kept;
	return 0;
}

/* One byte in place, which no kill can tear.  Under O_APPEND, pwrite would append it. */
int
joblog_mark(struct joblog *log, const struct kept_row *row, bool is_kept)
{
	if (!is_writable(log))
		return 0;
	if (fcntl(log->outlet.fd, F_SETFL, 0) == -1 ||
	    write_at(log->outlet.fd, is_kept ? "1" : "0", 1, row->flag_offset) == -1 ||
	    fcntl(log->outlet.fd, F_SETFL, O_APPEND) == -1)
		return give_up(log);
	log->position.kept_rows += is_kept ? 1 : (uint64_t)-1;
	return 0;
}

int
joblog_rewind(struct joblog *log, struct log_position position)
{
	if (ftruncate(log->outlet.fd, (off_t)position.bytes) == -1)
		return give_up(log);
	log->position = position;
	return 0;
}

/* Closing any copy reports a late write error, and the lock is still needed for the side files. */
int
joblog_check(struct joblog *log)
{
	int copy = is_writable(log) ? dup(log->outlet.fd) : -1;

	return copy != -1 && close(copy) == -1 ? give_up(log) : 0;
}

void
joblog_read_again(struct joblog *log)
{
	history_free(log->history);
	read_history(log, log->options->output.joblog, NULL);
}

uint64_t
joblog_key(const struct job *job)
{
	struct text start = { 0 };
	uint64_t key;

	put_seconds(&start, job->result.started_ns);
	key = log_key(job->number, start.data);
	text_free(&start);
	return key;
}

void
joblog_close(struct joblog *log)
{
	fd_close(&log->outlet.fd);
	history_free(log->history);
	text_free(&log->upgrade.log);
	text_free(&log->row);
	free(log->path);
}
