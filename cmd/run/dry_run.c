#include <err.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/quote.h"
#include "log/joblog.h"
#include "run/batch.h"
#include "run/job_maker.h"

static void
flush(void)
{
	if (fflush(stdout) == EOF || ferror(stdout))
		err(EXIT_TROUBLE, "standard output");
}

static struct job *
await_job(struct job_maker *maker)
{
	struct job *job;

	while (job_maker_next(maker, &job) == PULL_WAIT) {
		struct pollfd input = { .fd = lists_fd(maker->lists), .events = POLLIN };

		flush();
		if (poll(&input, 1, -1) == 1)
			lists_fill(maker->lists);
	}
	return job;
}

static void
print_job(const struct job *job, struct template *template, enum quoting quoting)
{
	struct substitution with = job_substitution(job);
	struct text line = { 0 };

	template_show(template, &with, quoting, &line);
	if (puts(text_string(&line)) == EOF)
		flush();
	text_free(&line);
}

static int
print_jobs(struct job_maker *maker, struct template *template)
{
	enum quoting quoting = isatty(STDOUT_FILENO) ? QUOTE_VISIBLE : QUOTE_PORTABLE;
	int status = EXIT_SUCCESS, slot = 0;

	for (struct job *job; (job = await_job(maker)) != NULL; job_free(job)) {
		if (job->kept != NULL)
			continue;
		job->slot = slot = slot % maker->options->control.slots + 1;
		if (job->refusal == NULL) {
			print_job(job, template, quoting);
			continue;
		}
		warnx("%s: %s", job_name(job), job->refusal);
		status = EXIT_FAILURE;
	}
	flush();
	return status;
}

int
batch_print(const struct options *options, struct template *template)
{
	struct joblog log;
	struct job_maker maker;
	int status;

	job_maker_open(&maker, options, template);
	joblog_open(&log, options, template);
	job_maker_resume(&maker, log.history);
	status = print_jobs(&maker, template);
	if (maker.state == PULL_ERROR) {
		warnx("%s", lists_error(maker.lists));
		status = EXIT_TROUBLE;
	}
	job_maker_close(&maker);
	joblog_close(&log);
	return status;
}
