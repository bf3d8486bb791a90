/* What each job may take: its --weight, --memory, --timeout and --cpu-time, which can differ. */
#ifndef CMD_NEEDS_H
#define CMD_NEEDS_H

#include "job/job.h"
#include "options/options.h"

/* Gives the template those that have placeholders.  Exits if the options cannot be used. */
void needs_add_words(struct template *template, const struct options *options);
/* Fills in the needs of a job that has all its values, or refuses the job. */
void needs_assess(struct job *job, const struct options *options, const struct template *template);
/* Before another try: under --total-memory, gives more to a job that has broken its limit. */
void needs_grow(struct job *job, const struct options *options);

#endif
