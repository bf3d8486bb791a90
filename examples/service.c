/*
 * service [-c cgroup] [-p port] [-t ms] schema.xsd directory
 *
 * Checks the XML files that strangers have uploaded to a directory.  A client connects on loopback,
 * sends a file's name and a newline, and gets one line: "valid", "invalid" or "error", and details.
 *
 *	$ echo order.xml | nc 127.0.0.1 8080
 *
 * The schema is compiled once, outside this process, and again on SIGHUP.  Each request is parsed
 * in a sandbox that can read that one upload, with bounded time and memory.  Standard error is the
 * log, which begins with the port; -p 0 picks a free one.  SIGUSR1 logs the counters.
 *
 * To build it:
 *
 *	cc -o service service.c $(pkg-config --cflags --libs weft libxml-2.0)
 */
/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
#define _GNU_SOURCE 1

#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <libxml/parser.h>
#include <libxml/xmlschemas.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/queue.h>
#include <sys/signalfd.h>
#include <unistd.h>
#include <weft.h>

enum { MAX_CLIENTS = 500, MIN_SLOTS = 8, LINE_SIZE = 256, MEMORY_BYTES = 64 << 20 };

/* Whatever epoll reports: the listener, the signals, a client or a scope. */
struct source {
	void (*ready)(struct source *);
	int fd;
	weft_scope *scope;
	size_t received;
	char name[LINE_SIZE];
	TAILQ_ENTRY(source) link;
};

static struct {
	const char *schema_path, *directory, *cgroup;
	int64_t timeout_ms;
	int epoll, clients;
	bool must_load, is_stopping;
	weft_spawner *origin; /* made before the first client, so that no task can see another's */
	struct source *listener, *serving, *loading;
	TAILQ_HEAD(, source) silent; /* the clients whose request is not whole yet, oldest first */
} server = {
	.timeout_ms = 2000, .must_load = true, .silent = TAILQ_HEAD_INITIALIZER(server.silent)
};

/* ---- In tasks ---- */

static xmlSchema *schema;

static int
compile(weft_task *task, void *arg)
{
	xmlSchemaParserCtxt *parser = xmlSchemaNewParserCtxt(weft_input(task).data);

	(void)arg;
	schema = xmlSchemaParse(parser);
	xmlSchemaFreeParserCtxt(parser);
	return schema == NULL;
}

/* The process ends with the task, so nothing is freed.  A leak checker accepts what is static. */
static int
validate(weft_task *task, void *arg)
{
	static xmlSchemaValidCtxt *volatile validator;
	static xmlDoc *volatile document;
	const xmlError *error;

	(void)arg;
	document = xmlReadFile(weft_input(task).data, NULL, XML_PARSE_NONET);
	if (document != NULL) {
		const char *root = (const char *)xmlDocGetRootElement(document)->name;

		/* This stands in for the parser's next bug. */
		if (strcmp(root, "crash") == 0)
			abort();
		validator = xmlSchemaNewValidCtxt(schema);
		if (xmlSchemaValidateDoc(validator, document) == 0)
			return weft_printf(task, "%s", root);
	}
	if ((error = xmlGetLastError()) != NULL)
		weft_printf(task, "line %d: %s", error->line, error->message);
	return 1;
}

/* ---- Sources ---- */

static void
await(struct source *source, int operation, uint32_t events)
{
	struct epoll_event event = { events, { source } };

	if (epoll_ctl(server.epoll, operation, source->fd, &event) == -1)
		err(1, "epoll_ctl");
}

static struct source *
new_source(void (*ready)(struct source *), int fd, weft_scope *scope)
{
	struct source *source = malloc(sizeof(*source));

	if (source == NULL)
		err(1, NULL);
	*source = (struct source){ .ready = ready, .fd = fd, .scope = scope };
	await(source, EPOLL_CTL_ADD, EPOLLIN);
	return source;
}

static void
close_scope(struct source *source)
{
	await(source, EPOLL_CTL_DEL, 0);
	weft_close(source->scope);
	free(source);
}

/* ---- Clients ---- */

/* Names and results come from strangers: keep them to one line, and away from the terminal. */
static const char *
printable(const char *text, char line[static LINE_SIZE])
{
	snprintf(line, LINE_SIZE, "%.*s", (int)strcspn(text, "\n"), text);
	for (char *c = line; *c != '\0'; c++)
		*c = isprint((unsigned char)*c) ? *c : '?';
	return line;
}

/* A new socket always has room for one line. */
static void
answer(struct source *client, const char *status, const char *details)
{
	char line[LINE_SIZE];

	dprintf(client->fd, "%s %s\n", status, printable(details, line));
	close(client->fd);
	free(client);
	if (server.clients-- == MAX_CLIENTS)
		await(server.listener, EPOLL_CTL_MOD, EPOLLIN);
}

static void
submit(struct source *client)
{
	weft_sandbox *upload = weft_sandbox_new();
	weft_spec spec = { .fn = validate, .grants = upload, .tag = client };

	spec.directory = server.directory;
	spec.input = (weft_bytes){ client->name, strlen(client->name) };
	if (weft_allow_beneath(upload, server.directory, client->name, WEFT_READ) == -1 ||
	    weft_submit(server.serving->scope, &spec) == -1)
		answer(client, "error", strerror(errno));
	weft_sandbox_free(upload);
}

static void
stop_reading(struct source *client)
{
	await(client, EPOLL_CTL_DEL, 0);
	TAILQ_REMOVE(&server.silent, client, link);
}

static void
read_request(struct source *client)
{
	size_t room = sizeof(client->name) - 1 - client->received;
	ssize_t size = read(client->fd, client->name + client->received, room);

	if (size == -1 && errno == EAGAIN)
		return;
	if (size > 0)
		client->received += (size_t)size;
	if (size > 0 && strchr(client->name, '\n') == NULL)
		return;
	stop_reading(client);
	client->name[strcspn(client->name, "\r\n")] = '\0';
	if (size > 0)
		submit(client);
	else
		answer(client, "error", "expected a short name and a newline");
}

/* Clients that say nothing must not keep the others out. */
static void
accept_client(struct source *listener)
{
	int fd = accept4(listener->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
	struct source *client, *oldest = TAILQ_FIRST(&server.silent);

	if (fd == -1)
		return;
	client = new_source(read_request, fd, NULL);
	TAILQ_INSERT_TAIL(&server.silent, client, link);
	if (++server.clients < MAX_CLIENTS)
		return;
	await(listener, EPOLL_CTL_MOD, 0);
	if (oldest != NULL) {
		stop_reading(oldest);
		answer(oldest, "error", "too slow");
	}
}

/* ---- Outcomes ---- */

static void
report(const weft_outcome *outcome)
{
	struct source *client = outcome->tag;
	char ending[LINE_SIZE], name[LINE_SIZE], stack[16384];

	if (outcome->kind == WEFT_COMPLETED) {
		answer(client, "valid", outcome->value.data);
	} else if (outcome->kind == WEFT_FAILED) {
		answer(client, "invalid", outcome->value.data);
	} else {
		/* This can take 50 ms.  A busier service would leave it to another thread. */
		weft_backtrace(outcome, stack, sizeof(stack));
		fprintf(stderr, "%s: %s", printable(client->name, name), stack);
		weft_describe(outcome, ending, sizeof(ending));
		answer(client, "error", ending);
	}
}

/* A scope ends when it has been drained, or if it is killed. */
static void
collect(struct source *source)
{
	weft_outcome *outcome;
	int result;

	while ((result = weft_next(source->scope, &outcome, 0)) == 1) {
		report(outcome);
		weft_outcome_free(outcome);
	}
	if (result == -1 && errno == EPIPE) {
		if (source == server.serving)
			errx(1, "the scope was killed");
		close_scope(source);
	}
}

/* ---- Loading and reloading ---- */

static weft_scope *
open_scope(weft_spawner *spawner)
{
	weft_sandbox *sandbox = weft_sandbox_new();
	weft_run *run = weft_new();
	weft_scope *scope;

	/*
	 * These hold the modules that convert character sets.  weft_allow_system would do too, but
	 * its dozens of paths would be looked up again for each request, since that has grants of
	 * its own.  A call that fails is remembered, and weft_open reports it.
	 */
	weft_allow_path(sandbox, "/usr/lib", WEFT_READ);
	if (access("/usr/lib64", F_OK) == 0)
		weft_allow_path(sandbox, "/usr/lib64", WEFT_READ);
	weft_confine(run, sandbox);
	weft_spawn_from(run, spawner);
	weft_limit(run, MIN_SLOTS + weft_default_limit());
	weft_buffer(run, MAX_CLIENTS + weft_default_limit());
	weft_timeout(run, server.timeout_ms);
	weft_trace_timeouts(run, 100);
	weft_quota(run, WEFT_RESIDENT_BYTES, MEMORY_BYTES);
	weft_quota(run, WEFT_OUTPUT_BYTES, 1 << 20);
	weft_route_output(run, WEFT_ROUTE_DISCARD, WEFT_ROUTE_DISCARD);
	if (server.cgroup != NULL)
		weft_cgroup(run, server.cgroup);
	if ((scope = weft_open(run)) == NULL)
		warn("cannot start tasks: %s", errno == ENOTSUP ? weft_missing(run) : "weft_open");
	weft_free(run);
	weft_sandbox_free(sandbox);
	return scope;
}

/* New requests go to the new scope at once, while the old one finishes what it has. */
static void
switch_to(weft_spawner *spawner)
{
	weft_scope *scope = open_scope(spawner);

	weft_spawner_free(spawner);
	if (scope == NULL)
		return;
	if (server.serving != NULL)
		weft_drain(server.serving->scope);
	else
		await(server.listener, EPOLL_CTL_MOD, EPOLLIN);
	server.serving = new_source(collect, weft_fd(scope), scope);
	warnx("loaded %s", server.schema_path);
}

static void
finish_loading(struct source *source)
{
	char ending[LINE_SIZE];
	weft_outcome *outcome;
	int result;

	while ((result = weft_next(source->scope, &outcome, 0)) == 1) {
		weft_describe(outcome, ending, sizeof(ending));
		if (outcome->kind == WEFT_COMPLETED)
			switch_to(weft_prepared(source->scope));
		else
			warnx("cannot load %s: %s", server.schema_path, ending);
		weft_outcome_free(outcome);
		if (server.serving == NULL)
			exit(1);
	}
	if (result == -1 && errno == EPIPE) {
		close_scope(source);
		server.loading = NULL;
	}
}

static void
start_loading(void)
{
	weft_spec spec = { .fn = compile, .timeout_ms = 60000 };
	weft_scope *scope;

	spec.input = (weft_bytes){ server.schema_path, strlen(server.schema_path) };
	if ((scope = weft_prepare_open(server.origin, &spec)) != NULL)
		server.loading = new_source(finish_loading, weft_fd(scope), scope);
	else if (server.serving == NULL)
		err(1, "cannot load %s", server.schema_path);
	else
		warn("cannot load %s", server.schema_path);
	server.must_load = false;
}

/* ---- The loop ---- */

static void
take_signal(struct source *source)
{
	struct signalfd_siginfo info;
	weft_counters counts;

	if (read(source->fd, &info, sizeof(info)) == -1)
		return;
	if (info.ssi_signo == SIGHUP)
		server.must_load = true;
	else if (info.ssi_signo != SIGUSR1)
		server.is_stopping = true;
	else if (server.serving != NULL && weft_read_counters(server.serving->scope, &counts) == 0)
		warnx("queued %" PRIu64 ", running %" PRIu64 ", crashed %" PRIu64, counts.queued,
		    counts.running, counts.ended[WEFT_CRASHED]);
}

static void
watch_signals(void)
{
	sigset_t set;
	int fd;

	signal(SIGPIPE, SIG_IGN);
	sigemptyset(&set);
	sigaddset(&set, SIGHUP);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGTERM);
	sigaddset(&set, SIGUSR1);
	if (sigprocmask(SIG_BLOCK, &set, NULL) == -1 ||
	    (fd = signalfd(-1, &set, SFD_CLOEXEC)) == -1)
		err(1, "signalfd");
	new_source(take_signal, fd, NULL);
}

/* Clients wait in the backlog until the schema has been loaded. */
static void
listen_on(uint16_t port)
{
	struct sockaddr_in address = { AF_INET, htons(port), { htonl(INADDR_LOOPBACK) }, { 0 } };
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	socklen_t size = sizeof(address);

	if (fd == -1 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) == -1 ||
	    bind(fd, (struct sockaddr *)&address, size) == -1 || listen(fd, SOMAXCONN) == -1 ||
	    getsockname(fd, (struct sockaddr *)&address, &size) == -1)
		err(1, "port %d", port);
	server.listener = new_source(accept_client, fd, NULL);
	await(server.listener, EPOLL_CTL_MOD, 0);
	warnx("port %d", ntohs(address.sin_port));
}

static _Noreturn void
usage(void)
{
	errx(2, "usage: service [-c cgroup] [-p port] [-t ms] schema.xsd directory");
}

static long
number(const char *text, long min, long max)
{
	char *end;
	long value = strtol(text, &end, 10);

	if (end == text || *end != '\0' || value < min || value > max)
		usage();
	return value;
}

int
main(int argc, char **argv)
{
	uint16_t port = 8080;
	struct epoll_event event;

	for (int option; (option = getopt(argc, argv, "c:p:t:")) != -1;) {
		if (option == 'c')
			server.cgroup = optarg;
		else if (option == 'p')
			port = (uint16_t)number(optarg, 0, UINT16_MAX);
		else if (option == 't')
			server.timeout_ms = number(optarg, 1, INT32_MAX);
		else
			usage();
	}
	if (argc - optind != 2)
		usage();
	server.schema_path = argv[optind];
	if ((server.directory = realpath(argv[optind + 1], NULL)) == NULL)
		err(1, "%s", argv[optind + 1]);
	if ((server.origin = weft_spawner_new()) == NULL)
		err(1, "weft_spawner_new");
	if ((server.epoll = epoll_create1(EPOLL_CLOEXEC)) == -1)
		err(1, "epoll_create1");
	watch_signals();
	listen_on(port);
	/* One event at a time, so that none can point to a source that an earlier one has freed. */
	while (!server.is_stopping) {
		if (server.must_load && server.loading == NULL)
			start_loading();
		if (epoll_wait(server.epoll, &event, 1, -1) == 1)
			((struct source *)event.data.ptr)->ready(event.data.ptr);
	}
	/* Every process of weft's ends with this one, so there is nothing to stop. */
	_exit(0);
}
