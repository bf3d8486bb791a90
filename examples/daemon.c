/*
 * daemon socket [timeout-ms]
 *
 * Serves a Unix socket from one epoll loop.  Each line from a client goes to an unreliable parser
 * in a process of its own, and is answered by one line: "ok" and the result, or "error" and why.
 *
 *	$ printf '1 2 3\ncrash\nhang\n' | nc -NU socket
 *
 * A client has one request under way at a time, and is not read from meanwhile, which bounds
 * memory.  The scope is open only while there are clients, and is replaced if it dies.
 *
 * To build it:
 *
 *	cc -o daemon daemon.c $(pkg-config --cflags --libs weft)
 */
/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
#define _GNU_SOURCE 1

#include <err.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/queue.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>
#include <weft.h>

enum { SLOTS = 32, DEFAULT_TIMEOUT_MS = 1000, REQUEST_MAX = 4096, REPLY_MAX = 256 };

struct client {
	int fd; /* -1 once it has hung up */
	enum { READING, QUEUED, RUNNING, WRITING } state;
	size_t index; /* of its task, while RUNNING */
	size_t received, request_size, reply_size;
	char input[REQUEST_MAX], reply[REPLY_MAX];
	LIST_ENTRY(client) entry;
	TAILQ_ENTRY(client) queue_entry;
};

/* An epoll event points to a client, or to the listener, signals or scope member. */
static struct {
	int epoll, listener, signals;
	weft_run *run;
	weft_scope *scope;
	LIST_HEAD(, client) clients;
	TAILQ_HEAD(, client) queue;
} server = { .queue = TAILQ_HEAD_INITIALIZER(server.queue) };

/* ---- In a worker ---- */

/* Adds up whole numbers.  Two words stand in for the inputs that break a real parser. */
static int
parse(weft_task *task, void *arg)
{
	const char *text = weft_input(task).data, *limit = text + weft_input(task).size;
	long sum = 0;

	(void)arg;
	if (strcmp(text, "crash") == 0)
		raise(SIGSEGV);
	if (strcmp(text, "hang") == 0)
		pause();
	for (char *end; (text += strspn(text, " \t\r")) < limit; text = end) {
		errno = 0;
		if (__builtin_add_overflow(sum, strtol(text, &end, 10), &sum) || errno == ERANGE)
			return ERANGE;
		if (end == text)
			return EINVAL;
	}
	return weft_printf(task, "%ld", sum);
}

/* ---- Clients ---- */

static int
watch(int operation, int fd, uint32_t events, void *owner)
{
	return epoll_ctl(server.epoll, operation, fd, &(struct epoll_event){ events, { owner } });
}

/* epoll reports a hang-up even when it is asked for no events. */
static void
await(struct client *client, uint32_t events)
{
	watch(EPOLL_CTL_MOD, client->fd, events, client);
}

static void
forget(struct client *client)
{
	LIST_REMOVE(client, entry);
	free(client);
}

/* A running task still has the client as its tag, so then it is the outcome that frees it. */
static void
disconnect(struct client *client)
{
	watch(EPOLL_CTL_DEL, client->fd, 0, NULL);
	close(client->fd);
	client->fd = -1;
	watch(EPOLL_CTL_MOD, server.listener, EPOLLIN, &server.listener);
	if (client->state == QUEUED)
		TAILQ_REMOVE(&server.queue, client, queue_entry);
	if (client->state == RUNNING)
		weft_abandon(server.scope, client->index);
	else
		forget(client);
}

static void
reply(struct client *client, const char *status, const char *text)
{
	client->reply_size =
	    (size_t)snprintf(client->reply, sizeof(client->reply), "%s %.200s\n", status, text);
	client->state = WRITING;
	await(client, EPOLLOUT);
}

static void
queue_next_request(struct client *client)
{
	const char *newline = memchr(client->input, '\n', client->received);

	if (newline != NULL) {
		client->request_size = (size_t)(newline - client->input) + 1;
		client->state = QUEUED;
		TAILQ_INSERT_TAIL(&server.queue, client, queue_entry);
		await(client, 0);
	} else if (client->received == sizeof(client->input)) {
		client->request_size = 0;
		reply(client, "error", "request too long");
	} else {
		client->state = READING;
		await(client, EPOLLIN);
	}
}

static void
receive(struct client *client)
{
	char *room = client->input + client->received;
	ssize_t size = read(client->fd, room, sizeof(client->input) - client->received);

	if (size == 0 && client->received > 0) {
		*room = '\n'; /* the last line lacked one */
		size = 1;
	}
	if (size > 0) {
		client->received += (size_t)size;
		queue_next_request(client);
	} else if (size == 0 || errno != EAGAIN) {
		disconnect(client);
	}
}

/* A Unix socket takes a message this small whole or not at all. */
static void
transmit(struct client *client)
{
	ssize_t size = send(client->fd, client->reply, client->reply_size, MSG_NOSIGNAL);

	if (size == -1 && errno == EAGAIN)
		return;
	if (size != (ssize_t)client->reply_size || client->request_size == 0) {
		disconnect(client);
		return;
	}
	client->received -= client->request_size;
	memmove(client->input, client->input + client->request_size, client->received);
	queue_next_request(client);
}

static void
serve_client(struct client *client, uint32_t events)
{
	if (events & (EPOLLHUP | EPOLLERR))
		disconnect(client);
	else if (client->state == READING)
		receive(client);
	else
		transmit(client);
}

static void
accept_client(void)
{
	int fd = accept4(server.listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
	struct client *client;

	if (fd == -1) {
		/* Out of descriptors: stop listening until a client leaves. */
		if (errno == EMFILE)
			watch(EPOLL_CTL_MOD, server.listener, 0, &server.listener);
		return;
	}
	client = calloc(1, sizeof(*client));
	if (client == NULL || watch(EPOLL_CTL_ADD, fd, EPOLLIN, client) == -1) {
		warn("turning a client away");
		free(client);
		close(fd);
		return;
	}
	client->fd = fd;
	LIST_INSERT_HEAD(&server.clients, client, entry);
}

/* ---- Tasks ---- */

static void
close_scope(void)
{
	watch(EPOLL_CTL_DEL, weft_fd(server.scope), 0, NULL);
	weft_close(server.scope);
	server.scope = NULL;
}

static int
open_scope(void)
{
	if ((server.scope = weft_open(server.run)) == NULL) {
		if (errno == EOWNERDEAD)
			errx(1, "the spawner has died");
		return -1;
	}
	if (watch(EPOLL_CTL_ADD, weft_fd(server.scope), EPOLLIN, &server.scope) == -1)
		err(1, "epoll_ctl");
	return 0;
}

/* False if the request has to wait: for a slot, or for collect_outcomes to close a dead scope. */
static bool
submit(struct client *client)
{
	weft_spec spec = { .fn = parse, .tag = client };
	ssize_t index = -1;

	spec.input = (weft_bytes){ client->input, client->request_size - 1 };
	if (server.scope != NULL || open_scope() == 0) {
		index = weft_submit(server.scope, &spec);
		if (index == -1 && (errno == EAGAIN || errno == EPIPE))
			return false;
	}
	if (index == -1) {
		reply(client, "error", strerror(errno));
	} else {
		client->index = (size_t)index;
		client->state = RUNNING;
	}
	return true;
}

static void
submit_queued(void)
{
	struct client *client;

	while ((client = TAILQ_FIRST(&server.queue)) != NULL && submit(client))
		TAILQ_REMOVE(&server.queue, client, queue_entry);
}

static void
answer(const weft_outcome *outcome)
{
	struct client *client = outcome->tag;
	char ending[128];

	if (client->fd == -1) {
		forget(client);
	} else if (outcome->kind == WEFT_COMPLETED) {
		reply(client, "ok", outcome->value.data);
	} else if (outcome->kind == WEFT_FAILED) {
		reply(client, "error", strerror(outcome->code));
	} else {
		weft_describe(outcome, ending, sizeof(ending));
		reply(client, "error", ending);
	}
}

static void
collect_outcomes(void)
{
	weft_outcome *outcome;
	int result;

	while ((result = weft_next(server.scope, &outcome, 0)) == 1) {
		answer(outcome);
		weft_outcome_free(outcome);
	}
	if (result == -1 && errno == EPIPE)
		close_scope();
}

/* ---- The loop ---- */

/* One event at a time, so that none can point to a client that an earlier one has freed. */
static bool
step(void)
{
	struct epoll_event event;

	if (TEMP_FAILURE_RETRY(epoll_wait(server.epoll, &event, 1, -1)) == -1)
		err(1, "epoll_wait");
	if (event.data.ptr == &server.signals)
		return false;
	if (event.data.ptr == &server.listener)
		accept_client();
	else if (event.data.ptr == &server.scope)
		collect_outcomes();
	else
		serve_client(event.data.ptr, event.events);
	submit_queued();
	if (LIST_EMPTY(&server.clients) && server.scope != NULL)
		close_scope();
	return true;
}

static void
describe_run(int64_t timeout_ms)
{
	weft_spawner *spawner;

	/* A crash is an everyday event here, not worth a core file. */
	if (setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 }) == -1)
		err(1, "setrlimit");
	if ((spawner = weft_spawner_new()) == NULL)
		err(1, "weft_spawner_new");
	server.run = weft_new();
	if (weft_spawn_from(server.run, spawner) == -1 || weft_limit(server.run, SLOTS) == -1 ||
	    weft_timeout(server.run, timeout_ms) == -1)
		err(1, "cannot describe the run");
	weft_spawner_free(spawner);
}

static void
watch_signals(void)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGTERM);
	if (sigprocmask(SIG_BLOCK, &set, NULL) == -1 ||
	    (server.signals = signalfd(-1, &set, SFD_CLOEXEC)) == -1 ||
	    watch(EPOLL_CTL_ADD, server.signals, EPOLLIN, &server.signals) == -1)
		err(1, "signalfd");
}

static void
listen_on(const char *path)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	if (memccpy(address.sun_path, path, '\0', sizeof(address.sun_path)) == NULL)
		errx(1, "%s: too long for a socket", path);
	server.listener = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (server.listener == -1 ||
	    bind(server.listener, (struct sockaddr *)&address, sizeof(address)) == -1 ||
	    listen(server.listener, SOMAXCONN) == -1 ||
	    watch(EPOLL_CTL_ADD, server.listener, EPOLLIN, &server.listener) == -1)
		err(1, "%s", path);
}

int
main(int argc, char **argv)
{
	char *end = NULL;
	int64_t timeout_ms = argc == 3 ? strtoll(argv[2], &end, 10) : DEFAULT_TIMEOUT_MS;

	if (argc < 2 || argc > 3 || timeout_ms < 1 || (end != NULL && *end != '\0'))
		errx(2, "usage: daemon socket [timeout-ms]");
	describe_run(timeout_ms);
	if ((server.epoll = epoll_create1(EPOLL_CLOEXEC)) == -1)
		err(1, "epoll_create1");
	watch_signals();
	listen_on(argv[1]);
	while (step())
		continue;
	unlink(argv[1]);
	weft_close(server.scope);
	weft_free(server.run);
	return 0;
}
