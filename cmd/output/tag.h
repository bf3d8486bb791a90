/* What --tag puts in front of each line of a job's output. */
#ifndef CMD_TAG_H
#define CMD_TAG_H

#include "job/job.h"

void tag_make(struct text *tag, const struct job *job); /* replaces the text */

#endif
