/* Hosts with habits of their own: reaping, signals, closed descriptors, forks and execs. */
#include <pthread.h>
#include <sys/socket.h>
#include <sys/time.h>

#include "engine/fixture.h"

static void
ignore_children(void)
{
	signal(SIGCHLD, SIG_IGN);
}

static void
make_no_zombies(void)
{
	sigaction(
	    SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL, .sa_flags = SA_NOCLDWAIT }, NULL);
}

static void
reap_everything(int number)
{
	int saved = errno;

	while (waitpid(-1, NULL, WNOHANG | __WALL) > 0)
		continue;
	errno = saved;
}

static void
reap_in_a_handler(void)
{
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = reap_everything }, NULL);
}

static void *
reap_for_ever(void *arg)
{
	for (;;)
		if (waitpid(-1, NULL, __WALL) == -1)
			usleep(100);
	return NULL;
}

static void
reap_in_a_thread(void)
{
	pthread_t thread;

	ck_assert_int_eq(pthread_create(&thread, NULL, reap_for_ever, NULL), 0);
	pthread_detach(thread);
}

static void
block_every_signal(void)
{
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
}

static void
do_nothing(int number)
{
}

static void
be_interrupted_constantly(void)
{
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = do_nothing }, NULL);
	ASSERT_OK(setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 500 }, { 0, 500 } }, NULL));
}

static void
close_the_standard_descriptors(void)
{
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		close(fd);
}

static void
close_stdin(void)
{
	close(STDIN_FILENO);
}

static void
open_10000_sockets(void)
{
	set_limit(RLIMIT_NOFILE, 10200);
	for (int i = 0; i < 10000; i++)
		if (socket(AF_UNIX, SOCK_STREAM, 0) == -1)
			ck_abort_msg("socket: %s", strerror(errno));
}

static void (*const habits[])(void) = { ignore_children, make_no_zombies, reap_in_a_handler,
	reap_in_a_thread, block_every_signal, be_interrupted_constantly,
	close_the_standard_descriptors, close_stdin, open_10000_sockets, adopt_orphans,
	become_ordinary_user };

static int
wait_for_own_child(weft_task *task, void *arg)
{
	int status;

	if (fork() == 0)
		_exit(5);
	return wait(&status) == -1 ? -1 : WEXITSTATUS(status);
}

/* If the library's descriptors had landed on 1 or 2, this would write into them. */
static int
print_and_echo(weft_task *task, void *arg)
{
	dprintf(STDOUT_FILENO, "noise");
	dprintf(STDERR_FILENO, "noise");
	return task_echo(task, arg);
}

static const struct {
	weft_spec spec;
	struct ending ending;
	const char *value;
} mixture[] = {
	{ { .fn = print_and_echo, .input = { "in", 2 } }, COMPLETED, "in" },
	{ { .fn = task_crash }, CRASHED(SIGNAL, CRASH_SIGNAL), "" },
	{ { .fn = wait_for_own_child }, FAILED(5), "" },
	{ { .fn = task_hang, .timeout_ms = 10 }, ABANDONED(TIMEOUT), "" },
	{ { .argv = SH("cat; exit 7"), .input = { "in", 2 } }, FAILED(7), "in" },
	{ { .argv = STRINGS("cat") }, COMPLETED, "" },
	{ { .argv = STRINGS("/no/such/program") }, NOT_SET_UP(ENOENT), "" },
};

START_TEST(a_hosts_habits_change_no_outcome)
{
	weft_run *run = new_run(3);
	weft_account *account;

	redirect(STDOUT_FILENO, "out");
	redirect(STDERR_FILENO, "err");
	habits[_i / 2]();
	if (_i % 2 == 1) {
		weft_spawner *spawner = weft_spawner_new();

		ASSERT_OK(weft_spawn_from(run, spawner));
		weft_spawner_free(spawner);
	}
	for (size_t i = 0; i < COUNT(mixture); i++)
		add_spec(run, &mixture[i].spec);
	account = start_run(run);
	for (size_t i = 0; i < COUNT(mixture); i++) {
		ASSERT_ENDING(weft_at(account, i), mixture[i].ending);
		ASSERT_TEXT(weft_at(account, i)->value, mixture[i].value);
	}
	weft_account_free(account);
	EVENTUALLY(process_children(getpid(), NULL, 0) == 0);
}
END_TEST

START_TEST(interruptions_neither_shorten_nor_stretch_a_wait)
{
	weft_scope *scope = open_run(new_run(1));
	int64_t began = now_ms();
	weft_outcome *outcome;

	submit_spec(scope, SPEC(.fn = task_hang));
	be_interrupted_constantly();
	ASSERT_ERRNO(weft_next(scope, &outcome, 50), EAGAIN);
	ck_assert_int_ge(now_ms() - began, 50);
	weft_close(scope);
	ASSERT_NO_CHILDREN();
}
END_TEST

START_TEST(a_host_may_reopen_its_closed_standard_descriptors_during_a_run)
{
	weft_signal *signal;
	weft_scope *scope;
	weft_run *run = new_run(1);

	close_the_standard_descriptors();
	ASSERT_OK(weft_cancel_with(run, signal = weft_cancel_signal()));
	scope = open_run(run);
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		ck_assert_int_eq(open("/dev/null", O_RDWR), fd);
	submit_spec(scope, SPEC(.fn = task_index));
	ASSERT_NEXT(scope, 0, COMPLETED);
	weft_close(scope);
	weft_signal_free(signal);
}
END_TEST

static int
exit_with_9(void)
{
	return 9;
}

START_TEST(the_library_waits_only_for_its_own_children)
{
	pid_t child = fork_caller(exit_with_9);

	EVENTUALLY(process_state(child) == 'Z');
	ASSERT_ONE(new_run(1), SPEC(.fn = task_index), COMPLETED, "0");
	ck_assert_int_eq(exit_status(child), 9);
}
END_TEST

static weft_scope *inherited;

static void
open_with_a_task(void)
{
	inherited = open_run(new_run(2));
	submit_spec(inherited, SPEC(.fn = task_leaving_daemon));
	await_start(0);
}

static int
use_the_inherited_handle(void)
{
	ASSERT_ERRNO(weft_submit(inherited, SPEC(.fn = task_index)), EPERM);
	ASSERT_ERRNO(weft_next(inherited, &(weft_outcome *){ NULL }, 0), EPERM);
	ASSERT_ERRNO(weft_abandon(inherited, 0), EPERM);
	ASSERT_ERRNO(weft_stop(inherited), EPERM);
	ASSERT_ERRNO(weft_pause(inherited), EPERM);
	weft_close(inherited);
	ASSERT_ONE(new_run(1), SPEC(.fn = task_fail), FAILED(FAILURE_CODE), "why");
	return 0;
}

START_TEST(a_forked_copy_cannot_disturb_the_run_and_can_start_its_own)
{
	open_with_a_task();
	ck_assert_int_eq(exit_status(fork_caller(use_the_inherited_handle)), 0);
	release_task(0);
	ASSERT_NEXT(inherited, 0, COMPLETED);
	weft_close(inherited);
}
END_TEST

static int
hold_everything(void)
{
	hang();
}

static void
end_child(pid_t child)
{
	ck_assert(process_alive(child));
	ASSERT_OK(kill(child, SIGKILL));
	reap_all();
}

START_TEST(a_forked_copy_delays_neither_a_close_nor_news_of_a_lost_scope)
{
	pid_t copy;

	open_with_a_task();
	copy = fork_caller(hold_everything);
	if (_i == 1) {
		ASSERT_OK(kill(scope_of(0), SIGKILL));
		ASSERT_NEXT(inherited, 0, CRASHED(SCOPE_LOST, 0));
	}
	weft_close(inherited);
	ASSERT_DEAD(roll->task[0].offspring);
	end_child(copy);
}
END_TEST

static int
fork_and_exit(void)
{
	open_with_a_task();
	roll->task[1].pid = fork_caller(hold_everything);
	return 0;
}

START_TEST(a_forked_copy_does_not_keep_a_dead_callers_run_alive)
{
	adopt_orphans();
	ck_assert_int_eq(exit_status(fork_caller(fork_and_exit)), 0);
	EVENTUALLY(!process_alive(roll->task[0].offspring));
	end_child(roll->task[1].pid);
}
END_TEST

static int
open_and_exec(void)
{
	weft_spawner_new();
	open_with_a_task();
	return execlp("sleep", "sleep", "100", NULL);
}

static bool
has_only_dead_children(pid_t pid)
{
	pid_t children[2];
	size_t count = process_children(pid, children, COUNT(children));

	return count == 2 && !process_alive(children[0]) && !process_alive(children[1]);
}

START_TEST(a_caller_that_execs_ends_its_run_and_its_spawner)
{
	pid_t caller;

	adopt_orphans();
	caller = fork_caller(open_and_exec);
	await_start(0);
	EVENTUALLY(has_only_dead_children(caller));
	ASSERT_DEAD(roll->task[0].pid);
	ASSERT_DEAD(roll->task[0].offspring);
	end_child(caller);
}
END_TEST

static int
signal_own_group(void)
{
	ASSERT_OK(setpgid(0, 0));
	signal(SIGINT, do_nothing);
	open_with_a_task();
	ASSERT_OK(kill(0, SIGINT));
	release_task(0);
	ASSERT_NEXT(inherited, 0, COMPLETED);
	weft_close(inherited);
	return 0;
}

START_TEST(a_signal_to_the_hosts_group_does_not_reach_the_run)
{
	ck_assert_int_eq(exit_status(fork_caller(signal_own_group)), 0);
}
END_TEST

static void
stop_from_handler(int number)
{
	weft_stop(inherited); /* NOLINT(bugprone-signal-handler,cert-sig30-c): it is safe there */
}

START_TEST(a_handler_may_stop_the_run_in_the_middle_of_a_wait)
{
	open_with_a_task();
	signal(SIGALRM, stop_from_handler);
	ualarm(20000, 0);
	ASSERT_NEXT(inherited, 0, ABANDONED(CANCELLED));
	weft_close(inherited);
}
END_TEST

SUITE(LOOP(a_hosts_habits_change_no_outcome, 2 * COUNT(habits)),
    ONCE(interruptions_neither_shorten_nor_stretch_a_wait),
    ONCE(a_host_may_reopen_its_closed_standard_descriptors_during_a_run),
    ONCE(the_library_waits_only_for_its_own_children),
    ONCE(a_forked_copy_cannot_disturb_the_run_and_can_start_its_own),
    LOOP(a_forked_copy_delays_neither_a_close_nor_news_of_a_lost_scope, 2),
    ONCE(a_forked_copy_does_not_keep_a_dead_callers_run_alive),
    ONCE(a_caller_that_execs_ends_its_run_and_its_spawner),
    ONCE(a_signal_to_the_hosts_group_does_not_reach_the_run),
    ONCE(a_handler_may_stop_the_run_in_the_middle_of_a_wait))
