/* Writing the job log. */
#ifndef CMD_JOBLOG_H
#define CMD_JOBLOG_H

#include "common/outlet.h"
#include "job/job.h"
#include "log/upgrade.h"
#include "options/options.h"

struct joblog {
	struct outlet outlet;    /* its descriptor is -1 if none is written */
	struct history *history; /* NULL unless the run resumes */
	const char *name;        /* as the user knows it */
	char *path;              /* without links; NULL unless it could be resumed */
	bool is_new;
	bool is_share; /* it is one of several in a directory */
	uint64_t synced_bytes;
	int64_t sync_ms; /* the earliest time for the next joblog_sync */
	struct log_position position;
	struct upgrade upgrade; /* a converted log that is to replace this one */
	const struct options *options;
	struct template *template;
	struct text row;
};

/* Exits with a message if the log cannot be used, and then leaves it as it was. */
void joblog_open(
    struct joblog *log, const char *name, const struct options *options, struct template *template);
/* The same, only to read it.  Without a template, as for --status, it may be of any command. */
void joblog_inspect(
    struct joblog *log, const char *name, const struct options *options, struct template *template);
_Noreturn void joblog_refuse_existing(const char *name);
/* Rewrites a log that is of another version or signature, before any row is added; or exits. */
void joblog_renew(struct joblog *log);
/* These return -1 with errno, after which nothing more is written. */
int joblog_write(struct joblog *log, const struct job *job, bool is_kept);
int joblog_mark(struct joblog *log, const struct kept_row *row, bool is_kept);
int joblog_rewind(struct joblog *log, struct log_position position); /* drops the later rows */
int joblog_check(struct joblog *log);                                /* finds a late write error */
int64_t joblog_sync(struct joblog *log); /* now and then, for a share; returns when to call again */
void joblog_read_again(struct joblog *log); /* so that the history has this run's rows too */
void joblog_close(struct joblog *log);

#endif
