/* The path that --output gives each job: whether it may have it, and whether it is up to date. */
#ifndef CMD_TARGET_H
#define CMD_TARGET_H

#include "common/hash.h"
#include "job/job.h"
#include "options/options.h"

struct targets {
	const struct options *options;
	const struct template *template;
	struct text typed, resolved; /* the latest directory in which links were followed */
	struct hash_map owners;      /* for each path, 1 + the offset of its owner in names */
	struct text names;
	struct hash_map swept; /* the directories that were cleared of old stages */
};

void targets_init(
    struct targets *targets, const struct options *options, const struct template *template);
/* Sets the job's output_name and output_path, or refuses it. */
void targets_assign(struct targets *targets, struct job *job);
/* Does its output exist, and is it no older than any file that the job's values name? */
bool targets_is_fresh(const struct targets *targets, const struct job *job);

#endif
