/* For --pipe-part: gives one try of a job its part of the file. */
#ifndef CMD_FEEDER_H
#define CMD_FEEDER_H

#include "job/job.h"

/* As weft_submit.  If the job has a part, that becomes its stdin. */
ssize_t feeder_submit(weft_scope *scope, const weft_spec *spec, struct job *job, int slots);
/* Call it once the job has its result.  It changes that if the part could not be read. */
void feeder_finish(struct job *job);

#endif
