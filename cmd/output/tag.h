/* What --tag puts in front of each line of a job's output. */
#ifndef CMD_TAG_H
#define CMD_TAG_H

#include "job/job.h"

/* Replaces the text.  word is that of --tagstring, or NULL. */
void tag_make(
    struct text *tag, const struct job *job, const struct template *template, const char *word);

#endif
