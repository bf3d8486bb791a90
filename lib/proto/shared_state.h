/*
 * Memory that caller and scope share.  It is for what a signal handler may ask, for figures that
 * are not worth a wake-up, and for what must outlast the scope.  After changing a flag, the caller
 * sends a byte down the lifeline to make the scope look.
 */
#ifndef PROTO_SHARED_STATE_H
#define PROTO_SHARED_STATE_H

#include <stdalign.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

/*
 * The caller gives each task that it sends a mark, which no other outstanding task has.  The scope
 * writes there before it lets any of the task's code run, so that a task whose mark is still clear
 * is certain never to have started, even if the scope has been killed.
 * The even marks are the handle's, and the odd ones those of the lines.
 */
enum { MOST_MARKS = 1 << 19 };
enum { MARK_CLEAR, MARK_FOLLOWING /* with a reused worker */ }; /* or else the time of its start */

struct shared_state {
	atomic_size_t running, finished; /* tasks: now, and so far */
	atomic_int stopped;              /* the weft_cause, once the scope has stopped the run */
	atomic_size_t descriptors_taken; /* by the scope, from attachments */

	atomic_int stop; /* the weft_cause for which the caller wants it stopped */
	atomic_bool cancelled, hurry, paused, closing;
	atomic_size_t values_taken; /* by the caller, of those sent as files */

	size_t mark_count; /* less than the most only under a limit on the size of files */
	alignas(8) _Atomic int64_t marks[MOST_MARKS];
};

static inline void
shared_set_mark(struct shared_state *shared, uint32_t mark, int64_t value)
{
	if (mark < shared->mark_count)
		atomic_store_explicit(&shared->marks[mark], value, memory_order_release);
}

/* A task beyond the last mark may always have started. */
static inline int64_t
shared_mark(const struct shared_state *shared, uint32_t mark)
{
	return mark < shared->mark_count ? atomic_load(&shared->marks[mark]) : MARK_FOLLOWING;
}

#endif
