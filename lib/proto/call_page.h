/*
 * Memory that the caller shares with one kept worker, for direct calls: those that the scope does
 * not hear of.  The caller packs a spec into the first half of the bytes, and the worker leaves its
 * value in the second.
 *
 * A call that takes more than that is handed to the scope in mid-run, and ends like any other task.
 * That happens if it prints, has a large value, runs out of time or dies.  Either side says so by
 * setting CALL_WITH_SCOPE, and whether that bit or CALL_RETURNED is set first decides which way the
 * result goes.
 *
 * The worker can write anything here at any time.  The caller reads each field once, and checks it.
 */
#ifndef PROTO_CALL_PAGE_H
#define PROTO_CALL_PAGE_H

#include <stdalign.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

enum {
	CALL_POSTED = 1 << 0, /* until the worker begins it */
	CALL_RETURNED = 1 << 1,
	CALL_WITH_SCOPE = 1 << 2,
	CALL_ASKING = 1 << 3, /* a question is on its way, so the caller should stop spinning */
	CALL_NEWS = 1 << 4,   /* turns_sent has changed */
	CALL_WORKER_SLEEPS = 1 << 5, /* on this word, as a futex */
	CALL_CALLER_SLEEPS = 1 << 6, /* until a FRAME_READY comes up the direct channel */
};

enum {
	CALL_PAGE_LARGEST = (2 << 20) + (8 << 10), /* for 1 MiB each way, and the rest of a spec */
	CALL_PAGE_UNDER_LIMIT = 128 << 10,
	CALL_PAGE_SMALLEST = 512,
};

struct call_page {
	atomic_uint state;
	atomic_int result;
	atomic_uint value_size;
	/* One more than the turn of the last task that went by the scope, and that was read. */
	alignas(8) _Atomic uint64_t turns_sent, turns_read;
	alignas(64) char bytes[];
};

/* The room for the spec, and for the value. */
static inline size_t
call_page_half(size_t size)
{
	return (size - sizeof(struct call_page)) / 128 * 64;
}

#endif
