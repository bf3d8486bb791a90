/* Writing the job log. */
#ifndef CMD_JOBLOG_H
#define CMD_JOBLOG_H

#include "job.h"
#include "log/history.h"
#include "options.h"

struct joblog {
	int fd;                  /* -1 if none is written */
	struct history *history; /* NULL unless the run resumes; the caller frees it */
	struct template *template;
	struct text row;
};

/* Exits with a message if the log cannot be used, and then leaves it as it was. */
void joblog_open(struct joblog *log, const struct options *options, struct template *template);
/* These return -1 with errno, after which nothing more is written. */
int joblog_write(struct joblog *log, const struct job *job);
int joblog_close(struct joblog *log);

#endif
