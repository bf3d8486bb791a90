/* Where --results puts a job's files.  No system calls. */
#ifndef CMD_RESULTS_PATH_H
#define CMD_RESULTS_PATH_H

#include "job/job.h"
#include "options/options.h"

/* The directory that is the same for all jobs; it is empty or ends in a slash. */
void results_root(struct text *root, const struct options *options);
/*
 * Adds the job's path below the root.  It ends in a slash if it is a directory.  Returns NULL, or
 * why the job has no path.
 */
const char *results_path(struct text *path, const struct options *options,
    const struct template *template, const struct job *job, const char *const *names,
    size_t name_count);
bool results_path_is_directory(struct span path);
/* Adds the job's number to the path, so that no other job has it. */
void results_path_set_apart(struct text *path, const struct job *job);

#endif
