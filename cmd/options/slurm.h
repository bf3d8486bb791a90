/* --slurm: which share of a batch is this weft's, as Slurm's variables tell.  See weft-slurm(7). */
#ifndef CMD_SLURM_H
#define CMD_SLURM_H

#include "options/table.h"

/* Tells a weft that another has started it through srun, and in which directory. */
#define NODE_VARIABLE "WEFT_SLURM_NODE"
/* srun would split a command line at a lone colon.  So a node drops this from the front of a word.
 */
#define NODE_ESCAPE "\\"

/* One of several tasks, counted from 0. */
struct task_rank {
	uint64_t index, count;
};

/*
 * Items are dealt out in turn to the tasks of the array, and each of those deals its own to the
 * tasks of its step.  So the tasks of one array need not all have the same number of nodes.
 */
struct share {
	struct task_rank in_array, in_step;
};

enum slurm_role {
	SLURM_OFF,
	SLURM_TASK,     /* it runs its share, and writes the output and the log itself */
	SLURM_LAUNCHER, /* it starts a weft on each node, and writes for them all */
	SLURM_NODE      /* it runs its share, and sends the output and the rows to the launcher */
};

struct slurm_options {
	enum slurm_role role;
	struct share share; /* a launcher's is that of its first node */
	const char *host;   /* for the job log; NULL if it is not known */
	char **arguments;   /* the command line, without weft's name */
};

extern const struct option_row SLURM_ROWS[];

void slurm_options_init(struct slurm_options *options, char **argv);
/* Finds the role and the share, or exits.  A dry run needs no allocation, and starts no step. */
void slurm_options_finish(struct slurm_options *options, bool is_dry_run);

/* How many places after this one, counted from 0, the share's next one is.  0 if it has this. */
static inline uint64_t
share_distance(struct share share, uint64_t place)
{
	uint64_t stride = share.in_array.count * share.in_step.count;
	uint64_t first = share.in_array.index + share.in_array.count * share.in_step.index;

	return (first + stride - place % stride) % stride;
}

#endif
