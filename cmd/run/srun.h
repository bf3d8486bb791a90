/* The srun through which a launcher starts its nodes, and talks with them. */
#ifndef CMD_SRUN_H
#define CMD_SRUN_H

#include <sys/resource.h>

#include "common/outlet.h"
#include "job/job.h"

struct srun {
	pid_t pid;
	struct outlet input; /* each node gets all of it */
	struct srun_output {
		int fd; /* -1 after its end */
		struct text bytes;
		size_t taken;
	} outputs[STREAMS];
};

/* It gets the given limit on open files, which Slurm passes on to the jobs.  Exits if it fails. */
void srun_start(
    struct srun *srun, char *const *argv, char *const *environment, struct rlimit files);
void srun_read(struct srun_output *output); /* once, when it polls as readable */
/* Moves the next whole line, without its newline, into line.  False if there is none yet. */
bool srun_take_line(struct srun_output *output, struct text *line);
bool srun_has_ended(const struct srun *srun);
int srun_wait(struct srun *srun); /* its exit status, or 128 and the signal */

#endif
