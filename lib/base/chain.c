#include "base/chain.h"

#include <limits.h>
#include <sys/socket.h>

#include "base/error.h"
#include "base/fd.h"

void
chain_move(struct chain *chain, int socket)
{
	if (chain->last != chain->first)
		fd_close(&chain->last);
	chain->last = socket;
}

/* The old socket is full, so its buffer is first made larger, to have room for the link. */
static int
extend(struct chain *chain)
{
	const int most = INT_MAX;
	int ends[2];

	if (fd_socket_pair(SOCK_STREAM, ends) == -1)
		return -1;
	if (setsockopt(chain->last, SOL_SOCKET, SO_SNDBUF, &most, sizeof(most)) == -1 ||
	    message_send(chain->last, "", 1, &(struct passed_fds){ .count = 1, .fds = { ends[1] } },
	        MSG_DONTWAIT) == -1) {
		fd_close_all(ends, 2);
		return -1;
	}
	fd_close(&ends[1]);
	chain_move(chain, ends[0]);
	return 0;
}

int
chain_send(struct chain *chain, struct iovec *parts, size_t count, const struct passed_fds *passed)
{
	while (count > 0) {
		ssize_t sent = message_send_parts(chain->last, parts, count, passed, MSG_DONTWAIT);

		if (sent == -1 && errno != EAGAIN)
			return -1;
		if (sent == -1 && extend(chain) == -1)
			return fail(EAGAIN);
		if (sent == -1)
			continue;
		parts_consume(&parts, &count, (size_t)sent);
		passed = NULL;
	}
	return 0;
}

void
chain_close(struct chain *chain)
{
	chain_move(chain, -1);
	fd_close(&chain->first);
}
