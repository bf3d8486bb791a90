/* Drives examples/daemon.c over its socket.  DAEMON_REQUESTS=20000 gives the full load. */
#include <libgen.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>

#include "support/tasks.h"

enum { CLIENTS = 50, QUICK_REQUESTS = 2500, SLOTS = 32 };
enum { SPAWNER = 1, SCOPE, KEEPER, WORKER }; /* generations below the daemon */

static const struct sockaddr_un address = { AF_UNIX, "socket" };
static const char never[] = "100000"; /* a timeout that no test reaches */
static pid_t server;
static size_t first_descriptors;
static size_t requests_per_client;
static atomic_size_t answers;

struct family {
	size_t count;
	pid_t last;
};

/* Adds the descendants of pid that are between the two generations. */
static void
survey(struct family *family, pid_t pid, int from, int to)
{
	char path[64], *word = NULL;
	size_t size = 0;
	FILE *children;

	if (from <= 0) {
		family->count++;
		family->last = pid;
	}
	snprintf(path, sizeof(path), "/proc/%d/task/%d/children", pid, pid);
	if (to == 0 || (children = fopen(path, "r")) == NULL)
		return;
	while (getdelim(&word, &size, ' ', children) > 0)
		survey(family, (pid_t)strtol(word, NULL, 10), from - 1, to - 1);
	free(word);
	fclose(children);
}

static struct family
generations(int from, int to)
{
	struct family family = { 0 };

	survey(&family, server, from, to);
	return family;
}

static size_t
workers(void)
{
	return generations(WORKER, WORKER).count;
}

static FILE *
try_connect(void)
{
	int fd = socket(AF_UNIX, SOCK_STREAM, 0);

	if (connect(fd, (const struct sockaddr *)&address, sizeof(address)) == 0)
		return fdopen(fd, "r");
	close(fd);
	return NULL;
}

static FILE *
new_client(void)
{
	FILE *client = try_connect();

	ck_assert_ptr_nonnull(client);
	return client;
}

static void
say(FILE *client, const char *text)
{
	ck_assert_int_eq(send(fileno(client), text, strlen(text), MSG_NOSIGNAL), strlen(text));
}

static void
expect(FILE *client, const char *start)
{
	char line[256];

	ck_assert_msg(fgets(line, sizeof(line), client) != NULL, "no answer: %s", start);
	ck_assert_msg(strncmp(line, start, strlen(start)) == 0, "<%s>, not <%s>", line, start);
}

static void
leave(FILE *client)
{
	shutdown(fileno(client), SHUT_WR);
	ck_assert_int_eq(getc(client), EOF);
	fclose(client);
}

static void
start_daemon(const char *timeout_ms)
{
	char *self = realpath("/proc/self/exe", NULL), *program;
	FILE *client;

	ASSERT_OK(asprintf(&program, "%s/../../examples/daemon", dirname(self)));
	ASSERT_OK(server = fork());
	if (server == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		/* With a sanitizer's report, many crashes at once would outlast the timeout. */
		setenv("ASAN_OPTIONS", "intercept_tls_get_addr=0:handle_segv=0", 1);
		execl(program, "daemon", address.sun_path, timeout_ms, NULL);
		_exit(127);
	}
	free(program);
	free(self);
	EVENTUALLY((client = try_connect()) != NULL);
	leave(client);
	first_descriptors = process_descriptors(server);
	ck_assert_uint_eq(generations(SPAWNER, WORKER).count, 1);
}

/* It must be back to the descriptors and the one spawner that it began with. */
static void
stop_daemon(void)
{
	pid_t spawner = generations(SPAWNER, SPAWNER).last;
	int status;

	EVENTUALLY(generations(SPAWNER, WORKER).count == 1);
	EVENTUALLY(process_descriptors(server) == first_descriptors);
	ASSERT_OK(kill(server, SIGTERM));
	ASSERT_OK(waitpid(server, &status, 0));
	ck_assert_int_eq(status, 0);
	ck_assert(!process_alive(spawner));
	ASSERT_ERRNO(access(address.sun_path, F_OK), ENOENT);
}

/* Of every 50 requests one hangs and four crash. */
static void
exchange(FILE *client, size_t id, size_t round)
{
	char request[64], answer[64];

	snprintf(request, sizeof(request), "%zu %zu\n", id * 1000000, round);
	snprintf(answer, sizeof(answer), "ok %zu\n", id * 1000000 + round);
	if ((id + round) % 50 == 0) {
		say(client, "hang\n");
		expect(client, "error abandoned: timed out");
	} else if ((id + round) % 10 == 0) {
		say(client, "crash\n");
		expect(client, "error crashed: signal 11");
	} else {
		say(client, request);
		expect(client, answer);
	}
	answers++;
}

static void
hang_up_on(const char *request)
{
	FILE *client = new_client();

	say(client, request);
	usleep(1000); /* varies how far the request has got */
	fclose(client);
}

static void *
converse(void *id)
{
	FILE *client = new_client();

	for (size_t round = 0; round < requests_per_client; round++) {
		exchange(client, *(size_t *)id, round);
		if (round % 25 == 0)
			hang_up_on(round % 50 == 0 ? "hang\n" : "1 2\n");
	}
	leave(client);
	return NULL;
}

START_TEST(fifty_clients_get_every_answer)
{
	const char *wanted = getenv("DAEMON_REQUESTS");
	pthread_t threads[CLIENTS];
	size_t ids[CLIENTS];

	requests_per_client = (wanted ? strtoul(wanted, NULL, 10) : QUICK_REQUESTS) / CLIENTS;
	start_daemon("2000");
	for (size_t i = 0; i < CLIENTS; i++) {
		ids[i] = i;
		ck_assert_int_eq(pthread_create(&threads[i], NULL, converse, &ids[i]), 0);
	}
	for (size_t i = 0; i < CLIENTS; i++)
		pthread_join(threads[i], NULL);
	ck_assert_uint_eq(answers, CLIENTS * requests_per_client);
	stop_daemon();
}
END_TEST

START_TEST(hanging_up_abandons_the_task)
{
	FILE *staying, *leaving[SLOTS + 5];

	start_daemon(never);
	staying = new_client();
	for (size_t i = 0; i < COUNT(leaving); i++)
		say(leaving[i] = new_client(), "hang\n");
	EVENTUALLY(workers() == SLOTS);
	say(staying, "20 22\n");
	for (size_t i = COUNT(leaving); i > 0; i--)
		fclose(leaving[i - 1]);
	expect(staying, "ok 42\n");
	EVENTUALLY(workers() == 0);
	leave(staying);
	stop_daemon();
}
END_TEST

START_TEST(pipelined_and_bad_requests_are_answered_in_order)
{
	FILE *client;

	start_daemon(never);
	say(client = new_client(), "1 2 3\r\n1 x\n\n9223372036854775807 1\ncrash\n-5");
	shutdown(fileno(client), SHUT_WR);
	expect(client, "ok 6\n");
	expect(client, "error Invalid argument\n");
	expect(client, "ok 0\n");
	expect(client, "error Numerical result out of range\n");
	expect(client, "error crashed");
	expect(client, "ok -5\n");
	leave(client);
	stop_daemon();
}
END_TEST

START_TEST(overlong_request_is_refused)
{
	char request[5000] = "";
	FILE *client;

	start_daemon(never);
	memset(request, '1', sizeof(request) - 1);
	say(client = new_client(), request);
	expect(client, "error request too long\n");
	leave(client);
	stop_daemon();
}
END_TEST

START_TEST(killed_scope_is_replaced)
{
	FILE *client;

	start_daemon(never);
	say(client = new_client(), "hang\n1 1\n");
	EVENTUALLY(workers() == 1);
	ASSERT_OK(kill(generations(SCOPE, SCOPE).last, SIGKILL));
	expect(client, "error crashed");
	expect(client, "ok 2\n");
	leave(client);
	stop_daemon();
}
END_TEST

SUITE(ONCE(fifty_clients_get_every_answer), ONCE(hanging_up_abandons_the_task),
    ONCE(pipelined_and_bad_requests_are_answered_in_order), ONCE(overlong_request_is_refused),
    ONCE(killed_scope_is_replaced))
