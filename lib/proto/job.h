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
 * The head is all that comes before the input.  A large input travels apart from its head, in a
 * sealed file that holds the NUL too.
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
	JOB_DIRECT = 1 << 4,     /* a direct channel goes with it; see worker/direct.h */
	JOB_INPUT_FILE = 1 << 5, /* set by the scope */
};

struct job {
	alignas(max_align_t) uint64_t index;
	weft_fn *fn; /* NULL for a command */
	void *arg;
	void *tag;
	int64_t timeout; /* 0 for the run's */
	uint32_t size, input_offset, input_size;
	uint32_t argument_count, variable_count;
	uint16_t error; /* of its grants, which keeps it from starting */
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
 * These check the spec, and append its block or only the head.  The result is valid until the
 * buffer next changes.
 */
struct job *job_pack(struct buffer *buffer, const weft_spec *spec, size_t index);
struct job *job_pack_head(struct buffer *buffer, const weft_spec *spec, size_t index);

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

/* How much of the block its worker reads.  A command's input goes to its stdin instead. */
static inline size_t
job_size_for_worker(const struct job *job)
{
	return job->fn == NULL || (job->flags & JOB_INPUT_FILE) ? job->input_offset : job->size;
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
