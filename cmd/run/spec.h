/* Puts a job into the library's terms: its command, environment and input. */
#ifndef CMD_SPEC_H
#define CMD_SPEC_H

#include "job/job.h"
#include "options/options.h"

struct spec_maker {
	struct template *template;
	const char **environment;
};

void spec_maker_init(
    struct spec_maker *maker, const struct options *options, struct template *template);
/* Its tag is the job.  It is valid until the template is next expanded. */
weft_spec spec_for_job(const struct spec_maker *maker, struct job *job);
void spec_maker_free(struct spec_maker *maker);

#endif
