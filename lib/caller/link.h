/* The caller's hold on a scope process: starting it, exchanging bytes with it, and ending it. */
#ifndef CALLER_LINK_H
#define CALLER_LINK_H

#include <poll.h>

#include "caller/inbox.h"
#include "caller/outbox.h"
#include "caller/run.h"

struct link {
	bool is_line; /* so the next two and the shared state are borrowed */
	int lifeline, pidfd;
	int spare; /* keeps a number free for the file of a value */
	struct shared_state *shared;
	struct outbox outbox; /* its first socket for requests is the channel */
	struct buffer inbox;
	int questions; /* an epoll of the tasks that may ask, to be waited for as well; or -1 */
	bool has_question;
	bool is_silent; /* nothing more will come up the channel */
	bool is_lost;   /* and the scope and its keepers are gone */
};

enum { LINK_CHANNEL, LINK_LIFELINE, LINK_QUESTIONS, LINK_POLL_COUNT };

int link_open(struct link *link, const weft_run *run, const struct settings *settings);
/* Another connection to the same scope; see proto/request.h.  EPIPE if that is gone. */
int link_open_line(struct link *line, const struct link *link);
/* Waits for the FRAME_READY that is the next to come up a line. */
int link_await_ready(const struct link *line);
/* Stops the run, or only the tasks of a line, and waits for their processes. */
void link_close(struct link *link);
/* In a forked copy of the caller, which has the descriptors but none of the mappings. */
void link_disown(struct link *link);

/* What to wait for, as LINK_POLL_COUNT entries. */
void link_events(const struct link *link, struct pollfd *events);
/* Reads once, waiting until the given time at most.  Returns whether anything happened. */
bool link_receive(struct link *link, int64_t until);
/* Gives up on a link that cannot be served.  The scope ends, and the link is lost in due course. */
void link_break(struct link *link);

/* For FRAME_VALUE_FILE: the file, or -1.  Call link_release_file next in either case. */
int link_take_file(struct link *link);
void link_release_file(struct link *link, int file);

/* These two are async-signal-safe. */
void link_ring(const struct link *link);
void link_stop(const struct link *link, weft_cause cause);
/* Ends a kept worker.  Any thread may, since it does not use the worker's line. */
void link_abandon_host(const struct link *link, size_t host);

#endif
