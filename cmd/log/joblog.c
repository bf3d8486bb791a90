/*
 * Owns the log's descriptor, and with it the lock that also covers the files beside the log.  The
 * position must follow every change to the file, since the undo record names it.  After an error
 * nothing more is written, so that a torn row can only be the last.
 */
#include "log/joblog.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fd.h"
#include "common/clock.h"
#include "common/file.h"
#include "log/signature.h"

enum { SYNC_MS = 1000, SYNC_TIME_RATIO = 50 };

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

static bool
depends_on_numbers(const struct joblog *log)
{
	return log->template != NULL && template_facts(log->template)->uses_number &&
	    !log->options->input.fill;
}

/* The history is that of the log as it will be, once joblog_renew has been called. */
static void
convert(struct joblog *log, const char *signature)
{
	const char *name = log->name;

	if (upgrade_convert(&log->upgrade, log->outlet.fd, log->history, signature,
	        log->options->input.fill) == -1)
		err(EXIT_TROUBLE, "%s", quoted(name));
	history_free(log->history);
	log->history = history_new(depends_on_numbers(log));
	if (!history_add(log->history, log->upgrade.log.data, log->upgrade.log.size))
		errx(EXIT_TROUBLE, "%s: %s", quoted(name), text_string(&log->history->error));
}

/* A node leaves it to its launcher, since the values of --env may differ between the two. */
static bool
checks_signature(const struct joblog *log)
{
	return log->template != NULL && !log->options->output.accepts_changes &&
	    log->options->slurm.role != SLURM_NODE;
}

/* The log is to get this signature, or with NULL keeps its own. */
static void
read_history(struct joblog *log, const char *signature)
{
	const char *name = log->name;
	const struct history *old;

	log->history = history_new(depends_on_numbers(log));
	if (log->outlet.fd != -1 && !history_read(log->history, log->outlet.fd))
		errx(EXIT_TROUBLE, "%s: %s", quoted(name), text_string(&log->history->error));
	if ((old = log->history)->version == 0)
		return;
	if (signature == NULL)
		signature = text_string(&old->signature);
	if (checks_signature(log))
		signature_check(name, log->options, log->template, old);
	if (old->version < LOG_VERSION || strcmp(signature, text_string(&old->signature)) != 0)
		convert(log, signature);
}

/* Until an old log is replaced, the position is the old one's, which the undo records name. */
static void
go_on_writing(struct joblog *log)
{
	struct log_position position = log->history->position;

	if (log->upgrade.log.size > 0)
		position.bytes = log->upgrade.old_bytes;
	if (joblog_rewind(log, position) == -1)
		err(EXIT_TROUBLE, "%s", quoted(log->name));
}

void
joblog_renew(struct joblog *log)
{
	int old = log->outlet.fd;

	if (!log->is_new)
		signature_save_private(log->options, log->template, log->path);
	if (log->upgrade.log.size == 0)
		return;
	log->outlet.fd =
	    upgrade_install(&log->upgrade, log->path != NULL ? log->path : log->name, old);
	log->position.bytes = log->upgrade.log.size;
	text_free(&log->upgrade.log);
	close(old);
}

/* A log that shares a file with the output cannot be read back. */
static void
start_writing(struct joblog *log, const char *signature)
{
	int fd = log->outlet.fd;

	if (log->outlet.is_file && !is_same_file(fd, STDOUT_FILENO) &&
	    !is_same_file(fd, STDERR_FILENO))
		log->path = realpath(log->name, NULL);
	if (log->history != NULL)
		go_on_writing(log);
	if (!(log->is_new = log->position.bytes == 0))
		return;
	signature_save_private(log->options, log->template, log->path);
	text_puts(&log->row, LOG_HEADER);
	escape(&log->row, span_of(signature));
	if (write_row(log) == -1)
		err(EXIT_TROUBLE, "%s", quoted(log->name));
}

/* Between the open and the lock, another weft may have put an upgraded log in its place. */
static bool
was_replaced(const struct stat *opened, const char *path)
{
	struct stat named;

	return stat(path, &named) == 0 && named.st_ino != opened->st_ino;
}

void
joblog_refuse_existing(const char *name)
{
	errx(EXIT_TROUBLE, "%s exists; continue it with --resume or --resume-failed, or remove it",
	    quoted(name));
}

/* A file system without locks is no reason to refuse. */
static void
claim_file(int fd, const char *path, const struct options *o)
{
	const char *name = quoted(path);
	struct stat status;

	if (fstat(fd, &status) == -1)
		err(EXIT_TROUBLE, "%s", name);
	if (!S_ISREG(status.st_mode) && o->output.resume != RESUME_NOT)
		errx(EXIT_TROUBLE, "%s: only a regular file can be resumed", name);
	if (!S_ISREG(status.st_mode) || o->command.dry_run)
		return;
	if ((flock(fd, LOCK_EX | LOCK_NB) == -1 && errno == EWOULDBLOCK) ||
	    was_replaced(&status, path))
		errx(EXIT_TROUBLE, "%s: another weft is writing this log%s", name,
		    o->input.shards > 0 ? "; each shard needs its own" : "");
	if (o->output.resume == RESUME_NOT && lseek(fd, 0, SEEK_END) > 0)
		joblog_refuse_existing(o->output.joblog);
}

static int
open_file(const char *path, const struct options *o)
{
	int access = o->output.resume == RESUME_NOT ? O_WRONLY : O_RDWR;
	int flags = o->command.dry_run ? O_RDONLY : access | O_CREAT | O_APPEND;
	int fd = outlet_open(path, flags, o->control.ends_ms);

	if (fd == -1 && !(o->command.dry_run && errno == ENOENT))
		err(EXIT_TROUBLE, "%s", quoted(path));
	if (fd != -1)
		claim_file(fd, path, o);
	return fd;
}

void
joblog_open(
    struct joblog *log, const char *name, const struct options *o, struct template *template)
{
	struct text signature = { 0 };

	*log = (struct joblog){ .outlet.fd = -1, .name = name, .options = o, .template = template };
	if (name == NULL || (o->command.dry_run && o->output.resume == RESUME_NOT))
		return;
	log->is_share = strcmp(name, o->output.joblog) != 0;
	log->sync_ms = now_ms() + SYNC_MS;
	signature_make(&signature, o, template);
	outlet_init(&log->outlet, open_file(name, o));
	if (o->output.resume != RESUME_NOT)
		read_history(log, signature.data);
	if (!o->command.dry_run)
		start_writing(log, signature.data);
	text_free(&signature);
}

/*
 * An editor can leave a last line without an end, and so can a kill.  Only --status says so, since
 * the standard error of a resume may be a file whose end has yet to be repaired.
 */
static void
mention_torn_row(int fd, const char *name)
{
	char last;

	if (read_at(fd, &last, 1, (uint64_t)lseek(fd, -1, SEEK_END)) == 0 && last != '\n')
		warnx("%s: the last line has no end, so its job counts as not run", quoted(name));
}

void
joblog_inspect(
    struct joblog *log, const char *name, const struct options *o, struct template *template)
{
	*log = (struct joblog){ .name = name, .options = o, .template = template };
	outlet_init(&log->outlet, outlet_open(name, O_RDONLY, NEVER));
	if (log->outlet.fd == -1)
		err(EXIT_TROUBLE, "%s", quoted(name));
	if (!log->outlet.is_file)
		errx(EXIT_TROUBLE, "%s: a job log must be a regular file", quoted(name));
	read_history(log, NULL);
	if (template == NULL)
		mention_torn_row(log->outlet.fd, name);
}

static bool
is_writable(const struct joblog *log)
{
	return log->outlet.fd != -1 && log->outlet.error == 0;
}

int
joblog_write(struct joblog *log, const struct job *job, bool is_kept)
{
	if (!is_writable(log))
		return 0;
	log_put_row(&log->row, job, log->options, log->template, is_kept);
	if (write_row(log) == -1)
		return -1;
	log->position.kept_rows += is_kept;
	return 0;
}

/* One byte changes in place, which no kill can tear.  Under O_APPEND, pwrite would append it. */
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

/* Closing a copy reports a late write error, and keeps the lock for the files beside the log. */
int
joblog_check(struct joblog *log)
{
	int copy = is_writable(log) ? dup(log->outlet.fd) : -1;

	return copy != -1 && close(copy) == -1 ? give_up(log) : 0;
}

/*
 * A node that is lost takes with it what it had not yet passed to the file server.  The output goes
 * first, since the rows vouch for it.  The slower a sync is, the rarer it gets, so that the syncs
 * of all the shares of a step take little of its time.
 */
int64_t
joblog_sync(struct joblog *log)
{
	int64_t start = now_ms(), shares = (int64_t)log->options->slurm.share.in_step.count;

	if (!log->is_share || !is_writable(log) || log->synced_bytes == log->position.bytes)
		return NEVER;
	if (start < log->sync_ms)
		return log->sync_ms;
	fdatasync(STDOUT_FILENO);
	fdatasync(STDERR_FILENO);
	if (fdatasync(log->outlet.fd) == -1 && errno != EINVAL)
		give_up(log);
	log->synced_bytes = log->position.bytes;
	log->sync_ms = now_ms() + MAX(SYNC_MS, (now_ms() - start) * SYNC_TIME_RATIO * shares);
	return NEVER;
}

void
joblog_read_again(struct joblog *log)
{
	history_free(log->history);
	read_history(log, NULL);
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
