/* The inside of a weft_scope, for the files of caller/ that implement its calls. */
#ifndef CALLER_HANDLE_FIELDS_H
#define CALLER_HANDLE_FIELDS_H

#include <pthread.h>

#include "caller/sender.h"
#include "proto/code_map.h"

/* By an eager handle, beyond its limit. */
enum { QUEUED_AHEAD = 64 };

struct weft_scope {
	struct link link;
	struct sender sender;
	struct pending pending;
	weft_scope *main; /* the handle whose line this is, or itself */
	pid_t owner;
	struct settings settings;
	atomic_size_t next_index; /* only the main one's is used */
	size_t limit, window;
	bool is_eager, admits_functions;
	bool has_buffer, is_draining, has_sent_all;
	size_t submitted, consumed;
	size_t received; /* outcomes that came from the scope */
	size_t received_before_pause;
	weft_counters counters; /* of the outcomes taken */
	weft_spawner *spawner;
	weft_watcher *watcher;
	void *context;
	weft_answerer *answerer;
	void *answerer_context;

	/* The run's own tasks, which are sent as the window allows. */
	struct task_list *list;
	size_t unsent_count, unsent_offset;
	unsigned char *abandoned; /* a bit for each, or NULL */
	bool are_all_abandoned;
	bool is_short; /* the next could not be sent, and waits for an outcome */

	/* Only for weft_open; see event_loop.c. */
	struct code_map code; /* that the scope has, unless it came from the spawner */
	struct lines *lines;
	weft_signal *signal;
	_Atomic pthread_t lender; /* the thread that left a lent input unfinished, or 0 */
	int epoll, ready_flag;
	bool is_flagged, is_in_watcher, watches_channel;
	int prepared; /* the socket to the spawner that its task prepares, or -1 */
};

#endif
