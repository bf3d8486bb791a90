/*
 * Every share reads the rows of all the others.  But a share that was interrupted also leaves files
 * beside its log, with output that has to be cut off or printed exactly once.  So each old share
 * falls to just one weft of the new run, which resumes it without giving it any jobs.
 */
#include "run/takeover.h"

#include <err.h>
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "output/live.h"
#include "output/writer.h"
#include "run/committer.h"

/* A launcher answers for all of its nodes. */
static bool
falls_to(const struct slurm_options *o, struct share old)
{
	struct share own = o->share;

	return old.in_array.index % own.in_array.count == own.in_array.index &&
	    (o->role == SLURM_LAUNCHER ||
	        old.in_step.index % own.in_step.count == own.in_step.index);
}

static bool
is_own(const struct slurm_options *o, struct share old)
{
	return falls_to(o, old) && shares_go_together(o->share, old);
}

static void
make_directory(const char *path)
{
	struct stat status;

	if ((mkdir(path, 0777) == -1 && errno != EEXIST) || stat(path, &status) == -1)
		err(EXIT_TROUBLE, "%s", quoted(path));
	if (!S_ISDIR(status.st_mode))
		errx(EXIT_TROUBLE,
		    "%s: under --slurm a job log is a directory; "
		    "to go on with this file, move it into one as 1of1-1of1",
		    quoted(path));
}

/* The other shares of this run may have begun already, and only the locks keep out a twin. */
static void
check_other_run(const struct options *o, const struct share_log *old)
{
	if (shares_go_together(o->slurm.share, old->share))
		return;
	if (live_is_locked(old->path))
		errx(EXIT_TROUBLE, "%s: another weft is writing this log", quoted(old->path));
	if (o->output.resume == RESUME_NOT)
		joblog_refuse_existing(o->output.joblog);
}

static void
print_kept(struct committer *committer)
{
	const struct kept_row *row;

	while ((row = history_take_kept(committer->log->history)) != NULL) {
		struct job *job = job_new(0);

		job->kept = row;
		committer_fetch(committer, job);
		for (int i = 0; i < STREAMS; i++)
			writer_move((enum std_stream)i, &job->streams[i].held, &job->unwritten);
		committer_add(committer, job);
		for (committer_work(committer); committer->count > 0; committer_work(committer))
			if (!committer_is_due(committer))
				poll(&(struct pollfd){ writer_waiting_fd(), POLLOUT, 0 }, 1, -1);
	}
	if (committer->log->position.kept_rows > 0)
		errx(EXIT_TROUBLE, "%s: cannot print the output that was kept",
		    quoted(committer->log->name));
}

static void
resume_share(
    const struct options *o, struct template *template, const struct share_log *old, bool prints)
{
	struct summary summary = { .options = o, .template = template };
	bool goes_on = is_own(&o->slurm, old->share);
	struct committer committer;
	struct records records;
	struct sidecar live;
	struct joblog log;

	joblog_open(&log, old->path, o, template);
	records_open_none(&records, o, template);
	committer_open(&committer, o, &log, &summary, &records);
	if (prints)
		print_kept(&committer);
	committer_close(&committer, goes_on, goes_on);
	records_end(&records);
	writer_use_undo(NULL);
	sidecar_find(&live, log.path != NULL ? log.path : old->path, SIDECAR_LIVE);
	sidecar_close(&live, false);
	joblog_close(&log);
}

/* Any run that did not end well leaves one of these. */
static bool
was_interrupted(const char *log)
{
	return sidecar_exists(log, SIDECAR_LIVE) || sidecar_exists(log, SIDECAR_UNDO) ||
	    sidecar_exists(log, SIDECAR_PRINTED);
}

/*
 * Torn output can be cut off only while nothing follows it, so all repairs come first.  A weft that
 * runs jobs prints the kept output of its own log among theirs.
 */
static void
resume_shares(const struct options *o, struct template *template, struct share_logs old)
{
	writer_open();
	for (const struct share_log *at = old.at; at < old.at + old.count; at++)
		if (falls_to(&o->slurm, at->share) &&
		    (was_interrupted(at->path) || o->output.accepts_changes))
			resume_share(o, template, at, false);
	for (const struct share_log *at = old.at; at < old.at + old.count; at++)
		if (falls_to(&o->slurm, at->share) && sidecar_exists(at->path, SIDECAR_KEPT) &&
		    (o->slurm.role == SLURM_LAUNCHER || !is_own(&o->slurm, at->share)))
			resume_share(o, template, at, true);
}

struct history *
takeover(const struct options *o, struct template *template)
{
	bool writes = !o->command.dry_run && o->slurm.role != SLURM_NODE;
	struct history *history = NULL;
	struct share_logs old;

	if (writes)
		make_directory(o->output.joblog);
	old = shares_find(o->output.joblog);
	if (o->slurm.role == SLURM_NODE && old.count == 0)
		errx(EXIT_TROUBLE,
		    "a node cannot see the job log %s; put it on a shared file system",
		    quoted(o->output.joblog));
	for (size_t i = 0; writes && i < old.count; i++)
		check_other_run(o, &old.at[i]);
	if (o->output.resume != RESUME_NOT)
		history = shares_read(old, o, template);
	if (writes && history != NULL)
		resume_shares(o, template, old);
	shares_free(&old);
	return history;
}

static bool
has_shares(const struct options *o)
{
	struct stat status;
	struct share_logs logs = { 0 };
	bool has_any;

	if (stat(o->output.joblog, &status) == 0 && S_ISDIR(status.st_mode))
		logs = shares_find(o->output.joblog);
	has_any = logs.count > 0;
	shares_free(&logs);
	return has_any;
}

void
takeover_open_log(struct joblog *log, const struct options *o, struct template *template)
{
	static char *path;
	struct history *all;

	if (o->output.joblog == NULL || (o->slurm.role == SLURM_OFF && !has_shares(o))) {
		joblog_open(log, o->output.joblog, o, template);
		return;
	}
	all = takeover(o, template);
	if (o->slurm.role != SLURM_NODE)
		path = share_path(o->output.joblog, o->slurm.share);
	joblog_open(log, path, o, template);
	if (log->history == NULL) {
		log->history = all;
	} else if (all != NULL) {
		history_merge(log->history, all);
		history_free(all);
	}
}
