/* A function's worker reads its jobs here, with the descriptors that the scope sends along. */
#ifndef WORKER_JOB_READER_H
#define WORKER_JOB_READER_H

#include "proto/job.h"

struct job_reader {
	const struct job *job; /* the last that was read, with its input */
	weft_bytes input;
	int direct; /* its direct channel, or -1 */

	int fd;
	bool needs_heap; /* a prepared spawner keeps its job's environment, but not the stack */
	int received[2]; /* descriptors that have come, and that no job has claimed yet */
	size_t received_count;
	size_t head, tail;
	struct job *large; /* the last job, if it did not fit below */
	alignas(struct job) char bytes[2048];
};

void job_reader_init(struct job_reader *reader, int fd, bool needs_heap);
/* Releases the last job, and waits for the next. */
int job_reader_next(struct job_reader *reader);

#endif
