/* Puts a job into the library's terms: its command, environment and input. */
#ifndef CMD_SPEC_H
#define CMD_SPEC_H

#include "job/job.h"
#include "options/options.h"

struct spec_maker {
	const struct options *options;
	struct template *template;
	const char **environment; /* or NULL */
	size_t fixed_count;       /* of its first entries, which are the same for every job */
	struct text variables, directory; /* of the latest job; each variable ends in a NUL */
};

/* Gives the template the words of --env and --workdir.  Returns false with the reason in error. */
bool spec_add_words(struct template *template, const struct options *options, struct text *error);
void spec_maker_init(
    struct spec_maker *maker, const struct options *options, struct template *template);
/* Its tag is the job.  It is valid until the next, or until the template is expanded. */
weft_spec spec_for_job(struct spec_maker *maker, struct job *job);
void spec_maker_free(struct spec_maker *maker);

#endif
