#include "caller/outbox.h"

#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "base/error.h"
#include "base/process.h"

enum { MOST_UNSENT = 64 << 10, NUDGE_MS = 100 };

/* The limit on open files also bounds what a user has in sockets, and the scope needs its share. */
int
outbox_init(struct outbox *outbox, int channel, int attachments, int scope)
{
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	*outbox = (struct outbox){
		.requests = { channel, channel },
		.attachments = { attachments, attachments },
		.unsent.is_nofork = true,
		.scope = scope,
		.most_waiting = (size_t)MIN(limit.rlim_cur, limit.rlim_max - limit.rlim_max / 4),
	};
	return buffer_reserve(&outbox->unsent, MOST_UNSENT) != NULL ? 0 : -1;
}

/* Closing would go unnoticed while a forked copy of the caller holds the socket. */
void
outbox_hang_up(const struct outbox *outbox)
{
	shutdown(outbox->requests.last, SHUT_WR);
}

/* It waits only if the scope is far behind and the caller has no descriptor for another socket. */
static int
send_parts(struct outbox *outbox, struct iovec *parts, size_t count)
{
	while (chain_send(&outbox->requests, parts, count, NULL) == -1) {
		if (errno == EFAULT)
			return -1;
		if (errno != EAGAIN) {
			/* On a line, hanging up alone would have its task reported as cancelled. */
			if (errno != EPIPE && errno != ECONNRESET)
				shutdown(outbox->requests.first, SHUT_RDWR);
			outbox_hang_up(outbox);
			break;
		}
		process_signal(outbox->scope, SIGCONT);
		poll(&(struct pollfd){ .fd = outbox->requests.last, .events = POLLOUT }, 1,
		    NUDGE_MS);
	}
	return 0;
}

void
outbox_flush(struct outbox *outbox)
{
	struct buffer *unsent = &outbox->unsent;
	int error = errno;

	if (buffer_size(unsent) == 0)
		return;
	send_parts(outbox, &(struct iovec){ buffer_data(unsent), buffer_size(unsent) }, 1);
	buffer_consume(unsent, buffer_size(unsent));
	errno = error;
}

void
outbox_add(struct outbox *outbox, struct request request, weft_bytes first, weft_bytes second)
{
	struct buffer *unsent = &outbox->unsent;
	size_t span = request_span(first.size + second.size);
	char *room;

	if (buffer_size(unsent) + span > MOST_UNSENT)
		outbox_flush(outbox);
	request.size = (uint16_t)(first.size + second.size);
	room = mempcpy(buffer_data(unsent) + buffer_size(unsent), &request, sizeof(request));
	memcpy(mempcpy(room, first.data, first.size), second.data, second.size);
	buffer_commit(unsent, span);
}

/* The request has the size that it announced even if its body cannot be read. */
int
outbox_send(struct outbox *outbox, struct request request, weft_bytes body)
{
	char *filler = buffer_data(&outbox->unsent);
	struct iovec parts[] = {
		{ &request, sizeof(request) },
		{ (void *)body.data, body.size },
		{ filler, request_span(body.size) - sizeof(request) - body.size },
	};

	outbox_flush(outbox);
	request.size = (uint16_t)body.size;
	if (send_parts(outbox, parts, 3) == 0)
		return 0;
	parts[1].iov_base = filler;
	send_parts(outbox, parts, 3);
	return fail(EFAULT);
}

int
outbox_attach(struct outbox *outbox, const struct shared_state *shared, struct request request,
    const struct passed_fds *passed)
{
	struct attachment attachment = { request.index, request.type, (uint32_t)passed->count };
	size_t waiting =
	    shared != NULL ? outbox->descriptors_sent - atomic_load(&shared->descriptors_taken) : 0;

	if (waiting > 0 && waiting + passed->count > outbox->most_waiting)
		return fail(EMFILE);
	if (chain_send(&outbox->attachments, &(struct iovec){ &attachment, sizeof(attachment) }, 1,
	        passed) == 0)
		outbox->descriptors_sent += passed->count;
	else if (errno != EPIPE &&
	    errno != ECONNRESET) /* then the task is written off with the scope */
		return errno == EAGAIN || errno == ETOOMANYREFS ? fail(EMFILE) : -1;
	return 0;
}
