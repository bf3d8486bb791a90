/* What a host or a task may do by accident, at the worst moment. */
#include <bsd/unistd.h>
#include <pthread.h>
#include <sys/socket.h>

#include "engine/fixture.h"

static pid_t host;

static void
interrupt_group(void)
{
	if (getpid() == host)
		kill(-host, SIGINT);
}

static void
await_interrupt(void)
{
	sigset_t pending;

	while (getppid() == host && sigpending(&pending) == 0 && !sigismember(&pending, SIGINT))
		usleep(1000);
}

/* The fork handlers time a Ctrl-C to come before the scope has left the group. */
START_TEST(a_signal_for_the_hosts_group_does_not_end_a_new_scope)
{
	host = getpid();
	ASSERT_OK(setpgid(0, 0));
	signal(SIGINT, SIG_IGN);
	ck_assert_int_eq(pthread_atfork(NULL, interrupt_group, await_interrupt), 0);
	ASSERT_ONE(new_run(1), SPEC(.fn = task_index), COMPLETED, "0");
}
END_TEST

static int
copy_a_line(weft_task *task, void *arg)
{
	char line[32];

	return fgets(line, sizeof(line), stdin) != NULL ? weft_printf(task, "%s", line) : 1;
}

START_TEST(the_hosts_end_of_file_is_not_the_tasks)
{
	const weft_descriptor input = { create_file("input", "line\n"), STDIN_FILENO };

	ck_assert_ptr_nonnull(freopen("/dev/null", "r", stdin));
	ck_assert_int_eq(getchar(), EOF);
	ASSERT_ONE(new_run(1),
	    SPEC(.fn = copy_a_line, .descriptors = &input, .descriptor_count = 1), COMPLETED,
	    "line\n");
}
END_TEST

static int
close_all_and_open(weft_task *task, void *count)
{
	closefrom(STDERR_FILENO + 1);
	for (int i = 0; i < *(int *)count; i++)
		if (open("own", O_WRONLY | O_APPEND) == -1)
			abort();
	return write_pattern(task, 4 * KIB);
}

START_TEST(a_task_that_closes_its_result_pipe_is_told_so_and_keeps_its_files)
{
	int count = _i * 100;

	close(create_file("own", ""));
	ASSERT_ONE(
	    new_run(1), SPEC(.fn = close_all_and_open, .arg = &count), CRASHED(SYSTEM, EBADF), "");
	ASSERT_TEXT(file_text("own"), "");
}
END_TEST

static void *
start_in_thread(void *run)
{
	return weft_race(run);
}

START_TEST(cancelling_the_thread_in_a_verb_ends_the_run)
{
	weft_run *run = new_run(1);
	pthread_t thread;
	pid_t worker;

#ifdef __SANITIZE_ADDRESS__
	skip("AddressSanitizer loses track of a cancelled thread's stack");
#endif
	add_tasks(run, task_hang, 1);
	ck_assert_int_eq(pthread_create(&thread, NULL, start_in_thread, run), 0);
	worker = await_start(0);
	ck_assert_int_eq(pthread_cancel(thread), 0);
	ck_assert_int_eq(pthread_join(thread, NULL), 0);
	ASSERT_DEAD(worker);
	ASSERT_NO_CHILDREN();
	weft_free(run);
}
END_TEST

static int
return_on_term(weft_task *task, void *arg)
{
	sigset_t term;

	sigemptyset(&term);
	sigaddset(&term, SIGTERM);
	sigprocmask(SIG_BLOCK, &term, NULL);
	sign_in(task);
	return sigwaitinfo(&term, NULL) == SIGTERM ? 0 : 1;
}

START_TEST(a_reused_worker_does_not_sit_out_the_grace)
{
	weft_run *run = new_run(1);
	weft_scope *scope;

	weft_reuse(run, 10);
	weft_grace(run, LONG_MS);
	add_tasks(run, return_on_term, 1);
	scope = open_run(run);
	await_start(0);
	ASSERT_OK(weft_stop(scope));
	ASSERT_NEXT(scope, 0, ABANDONED(CANCELLED));
	weft_close(scope);
}
END_TEST

/* splice holds the pipe's lock while it waits, and the scope may be caught waiting for that. */
static int
jam_stdout(weft_task *task, void *arg)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == -1 ||
	    kill(process_parent(getppid()), SIGSTOP) == -1 || write(STDOUT_FILENO, "x", 1) != 1)
		return errno;
	alarm(HANG_SECONDS);
	sign_in(task);
	return (int)splice(ends[0], NULL, STDOUT_FILENO, NULL, 1, 0);
}

static int
run_jamming_task(void)
{
	weft_run *run = weft_new();

	weft_route_output(run, WEFT_ROUTE_CAPTURE, WEFT_ROUTE_DEFAULT);
	weft_add(run, jam_stdout, NULL);
	return weft_start(run) == NULL;
}

START_TEST(a_task_dies_with_its_caller_even_if_the_scope_is_stuck)
{
	pid_t caller = fork_caller(run_jamming_task), worker = await_start(0), scope = scope_of(0);

	EVENTUALLY(process_state(worker) == 'S');
	ASSERT_OK(kill(scope, SIGCONT));
	settle();
	ASSERT_OK(kill(caller, SIGKILL));
	EVENTUALLY(!process_alive(worker) && !process_alive(scope));
}
END_TEST

SUITE(ONCE(a_task_dies_with_its_caller_even_if_the_scope_is_stuck),
    ONCE(a_signal_for_the_hosts_group_does_not_end_a_new_scope),
    ONCE(the_hosts_end_of_file_is_not_the_tasks),
    LOOP(a_task_that_closes_its_result_pipe_is_told_so_and_keeps_its_files, 2),
    ONCE(cancelling_the_thread_in_a_verb_ends_the_run),
    ONCE(a_reused_worker_does_not_sit_out_the_grace))
