/* What weft does once it has read its options. */
#ifndef CMD_BATCH_H
#define CMD_BATCH_H

#include "options/options.h"
#include "run/signals.h"
#include "template/template.h"

struct exit_status batch_run(const struct options *options, struct template *template);
struct exit_status launcher_run(const struct options *options, struct template *template);
/* These two serve --dry-run and --status.  They return the code to exit with. */
int batch_print(const struct options *options, struct template *template);
int status_print(const struct options *options);
/* Counts the jobs of all shards, for {##} and {0#}.  Exits if the input cannot be read twice. */
uint64_t total_of_jobs(const struct options *options, struct template *template);

#endif
