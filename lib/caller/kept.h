/*
 * The caller's side of a kept worker, from its opening to its end.  scope/kept.h and
 * proto/call_page.h tell how it works, and kept_call.h gives it tasks.
 *
 * One thread at a time is in a call, and has the worker's line.  Meanwhile the handle's own thread
 * may submit tasks, so the turns are kept under a lock.
 */
#ifndef CALLER_KEPT_H
#define CALLER_KEPT_H

#include "base/futex.h"
#include "caller/lines.h"
#include "proto/call_page.h"

struct weft_worker {
	LIST_ENTRY(weft_worker) link;
	pid_t owner;
	weft_scope *scope; /* NULL once the handle has been closed */
	size_t host;       /* the index of the task that it lives in */
	struct call_page *page;
	size_t page_size;
	atomic_size_t *users; /* 1, and 1 for each submitted task until its outcome is taken */

	atomic_bool is_closing;
	struct turnstile turnstile;
	_Atomic pthread_t caller; /* that is inside it, or 0 */
	struct line *line;        /* NULL once the worker is known to have ended */
	bool closes_after_call;   /* as a callback of that call has asked */
	struct asker *asker;
	struct spinner spinner;

	pthread_mutex_t lock;
	uint64_t turns, turns_sent; /* the second is as in the page, but cannot be forged */
	bool is_in_direct_call, has_direct_turn;
	uint64_t direct_turn;
};

/* Closes its line, and so waits until its processes are gone. */
void kept_end(weft_worker *worker);
/*
 * When the handle closes: ends each worker, and leaves weft_worker_close only its memory to
 * free.
 */
void kept_end_all(struct lines *lines, bool is_owner);

#endif
