/*
 * A task as it is kept in a run and sent to the scope and on to a worker: one block that needs no
 * pointers into the caller, bar fn and arg.  Blocks follow each other without losing alignment.
 *
 *	struct job
 *	struct amounts, with JOB_LIMITS
 *	weft_descriptor[descriptor_count]
 *	strings: the directory, the grants and an empty one, argc arguments, the environment
 *	padding, up to input_offset
 *	the input and a NUL, if there is any
 *	padding, up to size
 *
 * Behind an input, a last byte other than 0 is the errno for which the input could not be sent.
 */
#ifndef PROTO_JOB_H
#define PROTO_JOB_H

#include <stdalign.h>

#include "base/buffer.h"
#include "proto/limits.h"

enum {
	JOB_DIRECTORY = 1 << 0,
	JOB_ENVIRONMENT = 1 << 1,
	JOB_LIMITS = 1 << 2,
	JOB_GRANTS = 1 << 3,
};

struct job {
	alignas(max_align_t) uint64_t index;
	weft_fn *fn; /* NULL for a command */
	void *arg;
	void *tag;
	int64_t timeout; /* 0 for the run's */
	uint32_t size, input_offset, input_size;
	uint32_t argument_count, variable_count;
	uint16_t refusal; /* an errno that keeps it from starting; ECANCELED if it was abandoned */
	uint8_t descriptor_count, flags;
};

/* Where job_unpack finds the strings. */
struct job_strings {
	const char *directory; /* NULL if not given, as are grants and environment */
	const char *grants;
	char **argv, **environment;
};

extern const weft_bytes no_bytes;

/*
 * Checks the spec and appends its block.  The result is valid until the buffer next changes.
 * The first omitted bytes of the input are left out; their number must keep the alignment.
 */
struct job *job_pack(struct buffer *buffer, const weft_spec *spec, size_t index, size_t omitted);

/* pointers must have room for job_pointer_count of them. */
struct job_strings job_unpack(const struct job *job, char **pointers);
struct job_strings job_paths(const struct job *job); /* only the directory and the grants */
weft_bytes job_input(const struct job *job);

static inline bool
job_has_surroundings(const struct job *job)
{
	return (job->flags & (JOB_DIRECTORY | JOB_ENVIRONMENT | JOB_GRANTS)) != 0;
}

static inline size_t
job_pointer_count(const struct job *job)
{
	return (size_t)job->argument_count + job->variable_count + 2;
}

static inline int
job_input_error(const struct job *job)
{
	return job->input_size > 0 ? ((const uint8_t *)job)[job->size - 1] : 0;
}

/* The task's own, or NULL. */
static inline const struct amounts *
job_limits(const struct job *job)
{
	return job->flags & JOB_LIMITS ? (const struct amounts *)(job + 1) : NULL;
}

static inline const weft_descriptor *
job_descriptors(const struct job *job)
{
	return (
	    const weft_descriptor *)((const struct amounts *)(job + 1) + (job_limits(job) != NULL));
}

#endif
