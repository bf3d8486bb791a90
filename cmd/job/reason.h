/* How a job ended, in the words that messages, the log and the JSON share. */
#ifndef CMD_REASON_H
#define CMD_REASON_H

#include "job/job.h"
#include "options/options.h"

/* Adds why a job did not complete, as in "exit status 1", or nothing if it did. */
void reason_put(struct text *line, const struct job *job, const struct options *options,
    struct template *template);
/* The name of the limit that it broke, or "". */
const char *reason_limit(const weft_outcome *result);
const char *reason_kind(weft_kind kind); /* as in "never started" */
/* Adds as in "3 jobs: 2 completed, 1 failed", from a count for each kind. */
void reason_put_counts(struct text *line, const char *noun, const uint64_t by_kind[KINDS]);

#endif
