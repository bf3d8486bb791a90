#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/file.h"
#include "common/quote.h"
#include "run/batch.h"
#include "run/job_maker.h"
#include "run/takeover.h"

static struct job *
await_job(struct job_maker *maker)
{
	struct job *job;

	while (job_maker_next(maker, &job) == PULL_WAIT) {
		flush_stdout();
		lists_wait(maker->lists, -1);
	}
	return job;
}

static int
print_jobs(struct job_maker *maker, struct template *template)
{
	enum quoting quoting = isatty(STDOUT_FILENO) ? QUOTE_VISIBLE : QUOTE_PORTABLE;
	int status = EXIT_SUCCESS, slot = 0;
	struct text line = { 0 };

	for (struct job *job; (job = await_job(maker)) != NULL; job_free(job)) {
		if (job->kept != NULL)
			continue;
		job->slot = slot = slot % maker->options->control.slots + 1;
		if (job->refusal != NULL) {
			warnx("%s: %s", job_name(job), job->refusal);
			status = EXIT_FAILURE;
			continue;
		}
		text_resize(&line, 0);
		job_show(job, template, quoting, &line);
		if (puts(text_string(&line)) == EOF)
			flush_stdout();
	}
	flush_stdout();
	text_free(&line);
	return status;
}

int
batch_print(const struct options *options, struct template *template)
{
	static struct joblog log;
	static struct job_maker maker;
	int status;

	job_maker_open(&maker, options, template);
	takeover_open_log(&log, options, template);
	job_maker_resume(&maker, log.history);
	status = print_jobs(&maker, template);
	if (maker.state == PULL_ERROR) {
		warnx("%s", lists_error(maker.lists));
		status = EXIT_TROUBLE;
	}
	return status;
}
