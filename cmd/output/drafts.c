/*
 * Each try has a workspace in the stage.  That is the file that takes its stdout, or else a
 * directory that is the job's own, in which {out} has the very name that it will get.  So a program
 * that goes by the extension works, and whatever it leaves beside the file is removed.
 *
 * A job that answers a shutdown by exiting 0 looks complete for a moment (run/shutdown.h).  For
 * that long, the older file that it has replaced is kept in the stage as a second link.
 */
#include "output/drafts.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/remove.h"
#include "common/clock.h"
#include "common/file.h"
#include "job/path.h"

struct draft {
	TAILQ_ENTRY(draft) link;
	struct stage *stage;
	uint64_t number;
	struct workspace space; /* until the try ends */
	bool has_backup;
	int64_t ended_ms;
	char name[]; /* the final name of the file */
};

void
drafts_init(struct drafts *drafts, const struct template *template, bool is_confined)
{
	*drafts = (struct drafts){ .takes_stdout = !template_facts(template)->uses_output,
		.is_confined = is_confined,
		.shutdown_ms = NEVER };
	TAILQ_INIT(&drafts->stages.all);
	TAILQ_INIT(&drafts->recent);
}

/* Valid until the next call. */
static const char *
backup_of(const struct draft *draft)
{
	static char name[sizeof(draft->space.name) + sizeof(".old")];

	snprintf(name, sizeof(name), "%" PRIu64 ".old", draft->number);
	return name;
}

static void
free_draft(struct drafts *drafts, struct draft *draft)
{
	stages_release(&drafts->stages, draft->stage);
	free(draft);
}

/* Returns why the older file may not be replaced, or NULL.  A link may be, except in /dev. */
static const char *
look_at_older(const struct draft *draft, struct stat *older)
{
	if (fstatat(draft->stage->parent, draft->name, older, AT_SYMLINK_NOFOLLOW) == -1) {
		older->st_mode = 0;
		return errno == ENOENT ? NULL : strerror(errno);
	}
	if (S_ISREG(older->st_mode) ||
	    (S_ISLNK(older->st_mode) && strcmp(draft->stage->directory, "/dev/") != 0))
		return NULL;
	return "it exists, and is no regular file";
}

static const char *
open_draft(const struct drafts *drafts, struct draft *draft)
{
	int stage = draft->stage->fd;
	struct stat older;
	const char *problem = look_at_older(draft, &older);

	if (problem != NULL)
		return problem;
	if (drafts->takes_stdout)
		draft->space.fd =
		    openat(stage, draft->space.name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
	else if (draft->stage->spare_count > 0)
		draft->space = draft->stage->spares[--draft->stage->spare_count];
	else if (mkdirat(stage, draft->space.name, S_IRWXU) == 0)
		draft->space.fd = open_directory(stage, draft->space.name);
	return draft->space.fd == -1 ? strerror(errno) : NULL;
}

/* Quick jobs with a directory each could use up the descriptors, so old backups then go early. */
static struct stage *
take_stage(struct drafts *drafts, struct span directory)
{
	for (int64_t oldest_ms = 0;
	     oldest_ms != NEVER && drafts->stages.count > drafts->stages.most;)
		oldest_ms = drafts_forget(drafts, oldest_ms + 1);
	return stages_take(&drafts->stages, directory);
}

void
drafts_begin(struct drafts *drafts, struct job *job)
{
	const char *name = basename(job->output_path), *problem;
	struct stage *stage = take_stage(
	    drafts, (struct span){ job->output_path, (size_t)(name - job->output_path) });
	struct draft *draft;

	text_resize(&job->failure, 0);
	if (stage == NULL) {
		job_refuse_about(job, "cannot write", job->output_name, "%s", path_error(errno));
		return;
	}
	draft = allocate(sizeof(*draft) + strlen(name) + 1);
	memcpy(draft->name, name, strlen(name) + 1);
	draft->stage = stage;
	draft->space.fd = -1;
	draft->number = ++drafts->count;
	snprintf(draft->space.name, sizeof(draft->space.name), "%" PRIu64, draft->number);
	if ((problem = open_draft(drafts, draft)) != NULL) {
		job_refuse_about(job, "cannot write", job->output_name, "%s", problem);
		free_draft(drafts, draft);
		return;
	}
	job->draft = draft;
	if (!drafts->takes_stdout)
		text_printf(&job->draft_path, "%s%s/%s/%s", stage->directory, stage->name,
		    draft->space.name, name);
}

void
drafts_add(struct drafts *drafts, struct job *job, struct span bytes)
{
	if (job->unwritten.error == 0 &&
	    write_at(job->draft->space.fd, bytes.data, bytes.size,
	        job->streams[STREAM_OUT].received) == -1)
		job_lose_output(job, &drafts->error);
}

/* As with >, stdout keeps the older file's mode.  A file that the job made gets no wider a mode. */
static int
keep_mode(const struct drafts *drafts, int at, const char *name, mode_t made, mode_t older)
{
	mode_t mode = drafts->takes_stdout ? older : made & (older | S_IRWXU | S_IXGRP | S_IXOTH);

	if (!S_ISREG(made) || !S_ISREG(older) || (mode & ACCESSPERMS) == (made & ACCESSPERMS))
		return 0;
	/* Some file systems have no modes to set. */
	return fchmodat(at, name, mode & ACCESSPERMS, 0) == 0 || errno == EPERM ||
	        errno == ENOTSUP ?
	    0 :
	    -1;
}

/* Renames the draft to its final name.  Returns why that failed, or NULL. */
static const char *
publish(const struct drafts *drafts, struct draft *draft)
{
	const struct stage *stage = draft->stage;
	int at = drafts->takes_stdout ? stage->fd : draft->space.fd;
	const char *name = drafts->takes_stdout ? draft->space.name : draft->name, *problem;
	struct stat new, older;

	if (fstatat(at, name, &new, AT_SYMLINK_NOFOLLOW) == -1)
		return errno == ENOENT ? "it exited 0, but wrote nothing to {out}" :
		                         strerror(errno);
	if (!S_ISREG(new.st_mode) && !S_ISLNK(new.st_mode))
		return "what it made at {out} is no regular file";
	if ((problem = look_at_older(draft, &older)) != NULL)
		return problem;
	if (keep_mode(drafts, at, name, new.st_mode, older.st_mode) == -1)
		return strerror(errno);
	draft->has_backup = older.st_mode != 0 &&
	    linkat(stage->parent, draft->name, stage->fd, backup_of(draft), 0) == 0;
	return renameat(at, name, stage->parent, draft->name) == -1 ? strerror(errno) : NULL;
}

static void
drop_backup(struct draft *draft)
{
	if (draft->has_backup)
		unlinkat(draft->stage->fd, backup_of(draft), 0);
}

static bool
deserves_name(const struct drafts *drafts, const struct job *job)
{
	return job->result.kind == WEFT_COMPLETED && job->unwritten.error == 0 &&
	    job->ended_ms < drafts->shutdown_ms;
}

static bool
give_name(struct drafts *drafts, struct job *job)
{
	const char *problem = publish(drafts, job->draft);

	if (problem == NULL)
		return true;
	job->result.kind = WEFT_FAILED;
	text_printf(&job->failure, "did not make %s: %s", quoted(job->output_name), problem);
	drop_backup(job->draft);
	return false;
}

/* A job may have left files in its directory, or changed its mode. */
static bool
is_as_new(int directory)
{
	struct stat status;

	return fstat(directory, &status) == 0 && (status.st_mode & ACCESSPERMS) == S_IRWXU &&
	    lseek(directory, 0, SEEK_SET) == 0 && remove_count(directory) == 0;
}

static void
leave_directory(struct draft *draft, bool may_reuse)
{
	struct stage *stage = draft->stage;

	if (may_reuse && is_as_new(draft->space.fd)) {
		APPEND(stage->spares, stage->spare_count, draft->space);
		return;
	}
	close(draft->space.fd);
	remove_tree(stage->fd, draft->space.name);
}

void
drafts_end(struct drafts *drafts, struct job *job)
{
	struct draft *draft = job->draft;
	bool has_name;

	if (draft == NULL)
		return;
	if (drafts->takes_stdout && close(draft->space.fd) == -1)
		job_lose_output(job, &drafts->error);
	has_name = deserves_name(drafts, job) && give_name(drafts, job);
	if (!drafts->takes_stdout)
		leave_directory(draft, has_name && !drafts->is_confined);
	else if (!has_name)
		unlinkat(draft->stage->fd, draft->space.name, 0);
	job->draft = NULL;
	text_free(&job->draft_path);
	draft->ended_ms = job->ended_ms;
	if (has_name)
		TAILQ_INSERT_TAIL(&drafts->recent, draft, link);
	else
		free_draft(drafts, draft);
}

int64_t
drafts_forget(struct drafts *drafts, int64_t before_ms)
{
	struct draft *draft, *next;

	TAILQ_FOREACH_SAFE(draft, &drafts->recent, link, next) {
		if (draft->ended_ms >= before_ms)
			return draft->ended_ms;
		drop_backup(draft);
		TAILQ_REMOVE(&drafts->recent, draft, link);
		free_draft(drafts, draft);
	}
	return NEVER;
}

void
drafts_take_back(struct drafts *drafts, int64_t from_ms)
{
	struct draft *draft;

	drafts->shutdown_ms = from_ms;
	drafts_forget(drafts, from_ms);
	TAILQ_FOREACH(draft, &drafts->recent, link) {
		const struct stage *stage = draft->stage;

		if (!draft->has_backup ||
		    renameat(stage->fd, backup_of(draft), stage->parent, draft->name) == -1)
			unlinkat(stage->parent, draft->name, 0);
	}
	drafts_forget(drafts, NEVER);
}

void
drafts_close(struct drafts *drafts)
{
	drafts_forget(drafts, NEVER);
	stages_free(&drafts->stages);
}
