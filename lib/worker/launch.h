/* An order to start as a keeper hands it to a worker, with the descriptors for the task. */
#ifndef WORKER_LAUNCH_H
#define WORKER_LAUNCH_H

#include "proto/order.h"

struct launch {
	enum order_type type;
	uint64_t task;                /* its number, for the broker */
	bool has_new_pipes;           /* for specs or records */
	bool is_crowded, pipes_value; /* as in its order */
	bool is_tied;                 /* the worker has called worker_tie already */
	size_t count;
	weft_descriptor moves[PASSED_FDS_MAX];
};

#endif
