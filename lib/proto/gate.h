/*
 * Shared by the scope and a worker that serves several tasks: how many it has begun, and whether it
 * may begin another.  Once the scope has closed the gate, it knows which tasks have never run.
 * The first counts as begun from the start, or a worker that kept dying early would be replaced for
 * ever.
 */
#ifndef PROTO_GATE_H
#define PROTO_GATE_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

typedef atomic_size_t gate;

enum { GATE_CLOSED = 1, GATE_STEP = 2 };

static inline bool
gate_pass(gate *state, size_t begun)
{
	size_t open = begun * GATE_STEP;

	return atomic_compare_exchange_strong(state, &open, open + GATE_STEP);
}

static inline size_t
gate_close(gate *state)
{
	return atomic_fetch_or(state, GATE_CLOSED) / GATE_STEP;
}

#endif
