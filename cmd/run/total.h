/* Counts the jobs before the first is run, for {##} and {0#}. */
#ifndef CMD_TOTAL_H
#define CMD_TOTAL_H

#include "options/options.h"
#include "template/template.h"

/* Counts the whole input, whatever the shard.  Exits if the input cannot be read twice. */
uint64_t total_of_jobs(const struct options *options, struct template *template);

#endif
