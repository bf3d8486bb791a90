/* The paths of --allow-read and --allow-write: for all jobs, or with placeholders for each. */
#ifndef CMD_ALLOWED_H
#define CMD_ALLOWED_H

#include "job/job.h"
#include "options/options.h"

struct allowed_pattern {
	const char *option, *word;
	unsigned access;
	size_t fixed;    /* the length of the directory ahead of any placeholder */
	char *directory; /* that directory, with its links resolved */
};

struct allowed_paths {
	struct allowed_pattern *patterns;
	size_t count;
	bool is_confined;
	weft_sandbox *latest;
};

/* Gives the template the paths that have placeholders.  Returns false with the reason in error. */
bool allowed_add_words(
    struct template *template, const struct options *options, struct text *error);

/* These two exit with a message if a path is missing. */
void allowed_add_fixed(weft_sandbox *sandbox, const struct options *options);
void allowed_init(struct allowed_paths *allowed, const struct options *options);

/* The job's own paths, valid until the next call; or NULL.  It refuses the job if one is bad. */
const weft_sandbox *allowed_for_job(
    struct allowed_paths *allowed, const struct template *template, struct job *job);

#endif
