/* Tells the user how the run is going, and how it went. */
#ifndef CMD_REPORT_H
#define CMD_REPORT_H

#include "run/batch_fields.h"
#include "run/signals.h"

/* These two return when to call again. */
int64_t report_lingering(struct runner *runner);  /* jobs with only background processes left */
int64_t report_progress(struct batch *b);         /* in the bar, and in LOG.live */
void report_running(const struct runner *runner); /* the answer to SIGUSR1 */
void report_lingering_job(const struct job *job, const struct options *options);
void report_end(struct batch *b);
struct exit_status report_exit_status(const struct batch *b);

#endif
