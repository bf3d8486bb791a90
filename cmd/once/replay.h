/* Gives each try of the job the same standard input. */
#ifndef CMD_REPLAY_H
#define CMD_REPLAY_H

#include <poll.h>
#include <sys/types.h>

#include "common/spool.h"

enum { REPLAY_POLL_COUNT = 2 };

struct replay {
	off_t start;   /* where a file is rewound to; or -1 */
	bool is_piped; /* weft reads the input, and passes it on through a pipe of its own */
	bool has_ended, is_last_try;
	int pipe; /* weft's end during a try; or -1 */
	struct spool unsent, sent;
};

void replay_open(struct replay *replay, int tries);
/* Returns the try's standard input.  Unless that is weft's own, the caller closes it. */
int replay_begin_try(struct replay *replay, bool is_last);
void replay_events(const struct replay *replay, struct pollfd events[REPLAY_POLL_COUNT]);
/* Exits on an error, since the job would take a part of its input for the whole. */
void replay_move(struct replay *replay, const struct pollfd events[REPLAY_POLL_COUNT]);

#endif
