/* The survey of the handle and of calls, against fresh children or one that echoes on a socket. */
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench/survey.h"

static weft_spec
echo_spec(weft_worker *worker)
{
	return (weft_spec){ .fn = echo, .input = { payload, payload_size }, .worker = worker };
}

static void
take_payload(weft_outcome *outcome)
{
	require_payload(outcome);
	weft_outcome_free(outcome);
}

static double
close_after(weft_scope *scope, double start)
{
	double taken = now() - start;

	weft_close(scope);
	return taken;
}

/* ---- The handle ---- */

static double
event_loop(weft_scope *scope, weft_worker *worker, size_t count)
{
	const weft_spec spec = echo_spec(worker);
	double start = now();
	weft_outcome *outcome;

	for (size_t submitted = 0, taken = 0; taken < count;) {
		while (submitted < count && weft_submit(scope, &spec) != -1)
			submitted++;
		poll(&(struct pollfd){ .fd = weft_fd(scope), .events = POLLIN }, 1, -1);
		for (; weft_next(scope, &outcome, 0) == 1; taken++)
			take_payload(outcome);
	}
	return close_after(scope, start);
}

static double
submit_fresh(size_t count)
{
	return event_loop(weft_open(run_of(NULL, 0, SLOTS)), NULL, count);
}

static double
submit_kept(size_t count)
{
	weft_scope *scope = weft_open(run_of(NULL, 0, SLOTS));

	return event_loop(scope, weft_worker_open(scope), count);
}

/* ---- Calls ---- */

static void
call_repeatedly(weft_scope *scope, weft_worker *worker, size_t count)
{
	const weft_spec spec = echo_spec(worker);

	while (count-- > 0)
		take_payload(weft_call(scope, &spec));
}

struct caller {
	weft_scope *scope;
	size_t count;
};

static void *
run_caller(void *context)
{
	const struct caller *caller = context;

	call_repeatedly(caller->scope, NULL, caller->count);
	return NULL;
}

static double
call_from_threads(size_t count)
{
	pthread_t threads[10];
	struct caller caller = { weft_open(run_of(NULL, 0, SLOTS)), count / COUNT(threads) };
	double start = now();

	for (size_t i = 0; i < COUNT(threads); i++)
		require(pthread_create(&threads[i], NULL, run_caller, &caller) == 0, "a thread");
	for (size_t i = 0; i < COUNT(threads); i++)
		pthread_join(threads[i], NULL);
	return close_after(caller.scope, start);
}

static double
call_kept(size_t count)
{
	weft_scope *scope = weft_open(run_of(NULL, 0, SLOTS));
	weft_worker *worker = weft_worker_open(scope);
	double start;

	call_repeatedly(scope, worker, 1);
	start = now();
	call_repeatedly(scope, worker, count);
	return close_after(scope, start);
}

static double
open_workers(size_t count)
{
	weft_scope *scope = weft_open(run_of(NULL, 0, SLOTS));
	double start = now();

	while (count-- > 0) {
		weft_worker *worker = weft_worker_open(scope);

		call_repeatedly(scope, worker, 1);
		weft_worker_close(worker);
	}
	return close_after(scope, start);
}

static double
plain_socket(size_t count)
{
	char *room = touched_memory(payload_size);
	double start = now();
	int ends[2];
	pid_t pid;

	require(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0 && (pid = fork()) != -1, "fork");
	if (pid == 0) {
		close(ends[0]);
		while (recv(ends[1], room, payload_size, MSG_WAITALL) > 0)
			write_fully(ends[1], room, payload_size);
		_exit(0);
	}
	while (count-- > 0) {
		write_fully(ends[0], payload, payload_size);
		require(recv(ends[0], room, payload_size, MSG_WAITALL) == (ssize_t)payload_size,
		    "an echo");
	}
	close(ends[0]);
	close(ends[1]);
	wait(NULL);
	return now() - start;
}

static double
plain_sockets(size_t count)
{
	double total = 0;

	while (count-- > 0)
		total += plain_socket(1);
	return total;
}

/* ---- Questions ---- */

static int
ask_repeatedly(weft_task *task, void *count)
{
	weft_bytes answer;

	for (size_t i = 0; i < *(size_t *)count; i++)
		if (weft_ask(task, (weft_bytes){ "?", 1 }, &answer) == -1 ||
		    answer.size != payload_size)
			return 1;
	return weft_write(task, payload, payload_size);
}

static void
answer_payload(void *context, weft_question *question)
{
	weft_answer(question, (weft_bytes){ payload, payload_size }, -1);
}

static double
questions(size_t count)
{
	weft_run *run = weft_new();
	double start = now();

	weft_add(run, ask_repeatedly, &count);
	weft_on_ask(run, answer_payload, NULL);
	take_payload(weft_race(run));
	return now() - start;
}

const struct comparison call_comparisons[] = {
	{ "weft_submit", plain_echo, submit_fresh, { { 500, 100 }, { 30, 3 * MIB } } },
	{ "the same, to a kept worker", plain_socket, submit_kept,
	    { { 3000, 100 }, { 200, 300 * KIB } } },
	{ "weft_call from 10 threads", plain_echo, call_from_threads,
	    { { 500, 100 }, { 30, 3 * MIB } } },
	{ "a call to a kept worker", plain_socket, call_kept,
	    { { 3000, 20 * KIB }, { 200, 300 * KIB } } },
	{ "opening a kept worker", plain_sockets, open_workers, { { 200, 100 }, { 20, 3 * MIB } } },
	{ "weft_ask", plain_socket, questions, { { 3000, 100 }, { 200, 300 * KIB } } },
	{ NULL },
};
