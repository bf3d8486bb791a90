/*
 * A task's spec as it is kept in a run, and sent to the scope and on to a worker: one block with no
 * pointers into the caller, bar fn and arg.  Blocks follow each other without losing alignment.
 *
 *	struct packed
 *	struct amounts, with PACKED_LIMITS; or struct turn, with PACKED_TURN
 *	a uint32_t above 1, with PACKED_WEIGHT
 *	weft_descriptor[descriptor_count]
 *	strings: the directory, the grants and an empty one, argc arguments, the environment
 *	padding, and with PACKED_ARG the copy of the arg, up to input_offset
 *	the input and a NUL, if there is any
 *	padding, up to size
 *
 * The head is all that comes before the input.  A large input travels apart from its head, in a
 * sealed file that holds the NUL too.
 */
#ifndef PROTO_PACKED_H
#define PROTO_PACKED_H

#include <stdalign.h>

#include "base/buffer.h"
#include "proto/limits.h"

enum {
	PACKED_DIRECTORY = 1 << 0,
	PACKED_ENVIRONMENT = 1 << 1,
	PACKED_LIMITS = 1 << 2,
	PACKED_GRANTS = 1 << 3,
	PACKED_DIRECT = 1 << 4,     /* a direct channel goes with it; see worker/direct.h */
	PACKED_INPUT_FILE = 1 << 5, /* set by the scope, as is the last */
	PACKED_ARG = 1 << 6,
	PACKED_KEPT = 1 << 7, /* it is the task that a kept worker lives in */
	PACKED_TURN = 1 << 8, /* it is a task for such a worker */
	PACKED_WEIGHT = 1 << 9,
};

/* A task's place among those of its kept worker; see scope/kept.h. */
struct turn {
	uint64_t worker; /* the index of the task that the worker lives in */
	uint64_t number;
	int64_t begun_at; /* of a direct call that has been handed to the scope; otherwise 0 */
};

_Static_assert(sizeof(struct turn) == sizeof(struct amounts), "they take the same place");

struct packed {
	alignas(max_align_t) uint64_t index;
	weft_fn *fn; /* NULL for a command */
	union {
		void *arg;
		size_t arg_size; /* with PACKED_ARG */
	};
	void *tag;
	int64_t timeout; /* 0 for the run's */
	uint32_t size, input_offset, input_size;
	uint32_t argument_count, variable_count;
	uint16_t flags;
	uint8_t error; /* of its grants, which keeps it from starting */
	uint8_t descriptor_count;
};

/* Where packed_unpack finds the strings. */
struct packed_strings {
	const char *directory; /* NULL if not given, as are grants and environment */
	const char *grants;
	char **argv, **environment;
};

extern const weft_bytes no_bytes;

/*
 * These check the spec, and append its block or only the head.  The result is valid until the
 * buffer next changes.
 */
struct packed *spec_pack(struct buffer *buffer, const weft_spec *spec, size_t index);
struct packed *spec_pack_head(struct buffer *buffer, const weft_spec *spec, size_t index);
/* The same for the whole block, into so much room.  E2BIG if it does not fit. */
int spec_pack_into(struct packed *room, size_t size, const weft_spec *spec, size_t index);

/* pointers must have room for packed_pointer_count of them. */
struct packed_strings packed_unpack(const struct packed *packed, char **pointers);
/* Only the directory and the grants. */
struct packed_strings packed_paths(const struct packed *packed);
weft_bytes packed_input(const struct packed *packed);
void *packed_arg(const struct packed *packed);

static inline bool
packed_has_surroundings(const struct packed *packed)
{
	return (packed->flags & (PACKED_DIRECTORY | PACKED_ENVIRONMENT | PACKED_GRANTS)) != 0;
}

static inline size_t
packed_pointer_count(const struct packed *packed)
{
	return (size_t)packed->argument_count + packed->variable_count + 2;
}

/* How much of the block its worker reads.  A command's input goes to its stdin instead. */
static inline size_t
packed_size_for_worker(const struct packed *packed)
{
	return packed->fn == NULL || (packed->flags & PACKED_INPUT_FILE) ? packed->input_offset :
	                                                                   packed->size;
}

/* The task's own, or NULL. */
static inline const struct amounts *
packed_limits(const struct packed *packed)
{
	return packed->flags & PACKED_LIMITS ? (const struct amounts *)(packed + 1) : NULL;
}

static inline const uint32_t *
packed_place_of_weight(const struct packed *packed)
{
	return (const uint32_t *)((const struct amounts *)(packed + 1) +
	    ((packed->flags & (PACKED_LIMITS | PACKED_TURN)) != 0));
}

/* At least 1. */
static inline uint32_t
packed_weight(const struct packed *packed)
{
	return packed->flags & PACKED_WEIGHT ? *packed_place_of_weight(packed) : 1;
}

static inline const weft_descriptor *
packed_descriptors(const struct packed *packed)
{
	return (const weft_descriptor *)(packed_place_of_weight(packed) +
	    ((packed->flags & PACKED_WEIGHT) != 0));
}

/* NULL unless it is for a kept worker. */
static inline struct turn *
packed_turn(const struct packed *packed)
{
	return packed->flags & PACKED_TURN ? (struct turn *)(packed + 1) : NULL;
}

#endif
