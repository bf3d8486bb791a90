/* Puts a job into the library's terms: its command, environment, input and limits. */
#ifndef CMD_SPEC_H
#define CMD_SPEC_H

#include "job/job.h"
#include "options/options.h"
#include "run/allowed.h"

struct spec_maker {
	const struct options *options;
	struct template *template;
	const char **environment;         /* or NULL */
	size_t fixed_count;               /* how many of its entries are the same for every job */
	struct text variables, directory; /* of the latest job; each variable ends in a NUL */
	struct allowed_paths allowed;
};

/* Gives the template the options' own words.  Returns false with the reason in error. */
bool spec_add_words(struct template *template, const struct options *options, struct text *error);
void spec_maker_init(
    struct spec_maker *maker, const struct options *options, struct template *template);
/* The spec lasts until the template is next expanded.  Its tag is the job, which may be refused. */
weft_spec spec_for_job(struct spec_maker *maker, struct job *job);

#endif
