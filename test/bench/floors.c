/* Bare programs that do only what one of weft's guarantees needs, to show what that must cost. */
#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench/bench.h"

static bool
get(int fd, size_t *number)
{
	return read(fd, number, sizeof(*number)) == sizeof(*number);
}

static void
put(int fd, size_t number)
{
	require(write(fd, &number, sizeof(number)) == sizeof(number), "write");
}

/* Returns a socket to a new process, which runs serve on the other end. */
static int
start_server(void (*serve)(int fd))
{
	int ends[2];
	pid_t pid;

	require(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0 && (pid = fork()) != -1, "fork");
	if (pid == 0) {
		close(ends[0]);
		serve(ends[1]);
		_exit(0);
	}
	close(ends[1]);
	return ends[0];
}

static void
stop_servers(const struct pollfd *servers, int count)
{
	for (int i = 0; i < count; i++)
		shutdown(servers[i].fd, SHUT_WR);
	while (wait(NULL) != -1)
		continue;
}

/* As a keeper does. */
static void
fork_for_each(int fd)
{
	for (size_t index; get(fd, &index); put(fd, index))
		bare_fork_loop(1);
}

/* As a scope does. */
static void
relay(int fd)
{
	struct pollfd keeper = { .fd = start_server(fork_for_each) };

	for (size_t index; get(fd, &index); put(fd, index)) {
		put(keeper.fd, index);
		require(get(keeper.fd, &index), "an answer");
	}
	stop_servers(&keeper, 1);
}

double
relayed_fork_loop(size_t count)
{
	struct pollfd slots[SLOTS];
	double start = now();
	size_t sent = 0, index;

	for (int i = 0; i < SLOTS; i++) {
		slots[i] = (struct pollfd){ .fd = start_server(relay), .events = POLLIN };
		put(slots[i].fd, sent++);
	}
	for (size_t received = 0; received < sent;) {
		require(poll(slots, SLOTS, -1) > 0, "poll");
		for (int i = 0; i < SLOTS; i++) {
			if (slots[i].revents == 0)
				continue;
			require(get(slots[i].fd, &index) && index < sent, "an answer");
			received++;
			if (sent < count)
				put(slots[i].fd, sent++);
		}
	}
	stop_servers(slots, SLOTS);
	return now() - start;
}

/* Each task is timed and looked over for leftover children.  No result is even sent. */
double
bare_checks(size_t count)
{
	double start = now();
	siginfo_t info;

	for (int i = 0; i < SLOTS; i++) {
		pid_t pid = fork();

		require(pid != -1, "fork");
		if (pid != 0)
			continue;
		for (size_t left = count / SLOTS; left > 0; left--) {
			double begun = now();

			require(waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) == -1 &&
			        now() >= begun,
			    "no children");
		}
		_exit(0);
	}
	while (wait(NULL) != -1)
		continue;
	return now() - start;
}
