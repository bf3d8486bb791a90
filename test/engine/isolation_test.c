/* What a task sees of its caller, and what the caller is spared. */
#include <pthread.h>
#include <pty.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <utmp.h>

#include "engine/fixture.h"

static int counter;

static int
increment_counter(weft_task *task, void *arg)
{
	return weft_printf(task, "%d", counter++) == -1;
}

START_TEST(a_function_sees_memory_as_it_was_when_the_scope_was_forked)
{
	weft_scope *scope;

	counter = 5;
	scope = open_run(new_run(1));
	counter = 9;
	for (int i = 0; i < 2; i++) {
		weft_outcome *outcome;

		submit_spec(scope, SPEC(.fn = increment_counter));
		outcome = next_outcome(scope);
		ASSERT_TEXT(outcome->value, "5");
		weft_outcome_free(outcome);
	}
	ck_assert_int_eq(counter, 9);
	weft_close(scope);
}
END_TEST

static void
do_nothing(int number)
{
}

/* The library catches these, to say where a task crashed. */
static bool
is_crash_signal(int number)
{
	return number == SIGSEGV || number == SIGBUS || number == SIGFPE || number == SIGILL ||
	    number == SIGABRT || number == SIGTRAP;
}

static int
first_altered_signal(weft_task *task, void *arg)
{
	struct sigaction action;
	sigset_t mask;

	sigprocmask(SIG_BLOCK, NULL, &mask);
	for (int number = 1; number < NSIG; number++)
		if (sigaction(number, NULL, &action) == 0 &&
		    ((action.sa_handler != SIG_DFL && !is_crash_signal(number)) ||
		        action.sa_handler == do_nothing || sigismember(&mask, number)))
			return number;
	return 0;
}

static void
alter_signals(void)
{
	sigset_t mask;

	sigemptyset(&mask);
	sigaddset(&mask, SIGTERM);
	sigaddset(&mask, SIGCHLD);
	sigprocmask(SIG_BLOCK, &mask, NULL);
	signal(SIGINT, do_nothing);
	signal(SIGRTMAX, do_nothing);
	signal(SIGTRAP, do_nothing);
	signal(SIGHUP, SIG_IGN);
	signal(SIGPIPE, SIG_IGN);
}

START_TEST(a_task_has_default_signal_actions_and_an_empty_mask)
{
	alter_signals();
	ASSERT_ONE(new_run(1), SPEC(.fn = first_altered_signal), COMPLETED, "");
	/* The last 31 bits: the two signals above those are the C library's own. */
	ASSERT_ONE(new_run(1),
	    SPEC(.argv = STRINGS("grep", "-Ec", "^Sig(Blk|Ign):.*[08]0{7}$", "/proc/self/status")),
	    COMPLETED, "2\n");
}
END_TEST

static char *
signal_state(void)
{
	const char *status = file_text("/proc/self/status").data;
	const char *from = strstr(status, "SigPnd:"), *to = strstr(status, "CapInh:");

	return strndup(from, to - from);
}

START_TEST(the_callers_signal_actions_and_mask_stay_as_they_were)
{
	char *states[3];
	weft_scope *scope;

	signal(SIGINT, do_nothing);
	states[0] = signal_state();
	scope = open_run(new_run(1));
	submit_spec(scope, SPEC(.fn = task_index));
	ASSERT_NEXT(scope, 0, COMPLETED);
	states[1] = signal_state();
	weft_close(scope);
	states[2] = signal_state();
	ck_assert_str_eq(states[1], states[0]);
	ck_assert_str_eq(states[2], states[0]);
	for (size_t i = 0; i < COUNT(states); i++)
		free(states[i]);
}
END_TEST

static int
read_stdin(weft_task *task, void *arg)
{
	return getchar() != EOF || ferror(stdin);
}

START_TEST(stdin_is_empty_even_if_the_caller_has_buffered_some)
{
	ASSERT_OK(dup2(create_file("input", "abc"), STDIN_FILENO));
	ck_assert_int_eq(getchar(), 'a');
	ASSERT_ONE(new_run(1), SPEC(.fn = read_stdin), COMPLETED, "");
	ASSERT_ONE(new_run(1), SPEC(.argv = STRINGS("readlink", "/proc/self/fd/0")), COMPLETED,
	    "/dev/null\n");
	ck_assert_int_eq(getchar(), 'b');
}
END_TEST

static int stale[40];

static int
use_stale_descriptors(weft_task *task, void *arg)
{
	char byte;

	for (size_t i = 0; i < 2 * COUNT(stale); i++)
		if (open("/dev/zero", O_RDWR) == -1)
			return 1;
	for (size_t i = 0; i < COUNT(stale); i++)
		if (read(stale[i], &byte, 1) != -1 || errno != EBADF ||
		    write(stale[i], "x", 1) != -1 || errno != EBADF)
			return stale[i];
	return 0;
}

START_TEST(an_inherited_number_gives_ebadf_and_is_never_reused)
{
	int file = create_file("file", "text");

	for (size_t i = 0; i < COUNT(stale); i++)
		ASSERT_OK(stale[i] = fcntl(file, i % 2 ? F_DUPFD : F_DUPFD_CLOEXEC, 3 * i / 2));
	ASSERT_ONE(new_run(1), SPEC(.fn = use_stale_descriptors), COMPLETED, "");
	ASSERT_TEXT(file_text("file"), "text");
}
END_TEST

START_TEST(a_command_has_only_the_standard_descriptors)
{
	create_file("file", "");
	/* 3 is the listing's own. */
	ASSERT_ONE(
	    new_run(1), SPEC(.argv = STRINGS("ls", "/proc/self/fd")), COMPLETED, "0\n1\n2\n3\n");
}
END_TEST

START_TEST(no_process_of_the_run_holds_the_callers_locks_or_sockets)
{
	int locked = create_file("lock", ""), pair[2];
	weft_scope *scope;
	char byte;

	ASSERT_OK(flock(locked, LOCK_EX));
	ASSERT_OK(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, pair));
	scope = open_run(new_run(1));
	submit_spec(scope, SPEC(.fn = task_hang));
	await_start(0);
	close(locked);
	close(pair[0]);
	ck_assert_int_eq(read(pair[1], &byte, 1), 0);
	ASSERT_OK(flock(create_file("lock", ""), LOCK_EX | LOCK_NB));
	weft_close(scope);
}
END_TEST

static void
delete_precious(void)
{
	unlink("precious");
}

static int
print_and_return(weft_task *task, void *arg)
{
	return printf("returned ") < 0;
}

static int
print_and_exit(weft_task *task, void *arg)
{
	printf("exited ");
	exit(0);
}

static int
flush_everything(weft_task *task, void *arg)
{
	fflush(NULL);
	return 0;
}

START_TEST(each_text_is_printed_once_and_the_callers_exit_handlers_do_not_run)
{
	FILE *log = fopen("precious", "w");
	weft_run *run = new_run(1);

	ck_assert_ptr_nonnull(freopen("out", "w", stdout));
	ASSERT_OK(weft_keep_fd(run, fileno(log)));
	atexit(delete_precious);
	printf("caller");
	fprintf(log, "log");
	add_tasks(run, print_and_return, 1);
	add_tasks(run, print_and_exit, 1);
	add_tasks(run, flush_everything, 1);
	weft_account_free(start_run(run));
	fflush(stdout);
	fclose(log);
	ck_assert_uint_eq(file_text("out").size, strlen("callerreturned exited "));
	ck_assert_ptr_nonnull(strstr(file_text("out").data, "returned exited "));
	ASSERT_TEXT(file_text("precious"), "log");
}
END_TEST

static void
leave_mark(void)
{
	creat("mark", 0600);
}

static int
exit_quickly(weft_task *task, void *arg)
{
	at_quick_exit(leave_mark);
	quick_exit(FAILURE_CODE);
}

START_TEST(quick_exit_runs_the_tasks_handlers_and_not_the_callers)
{
	create_file("precious", "");
	at_quick_exit(delete_precious);
	ASSERT_ONE(new_run(1), SPEC(.fn = exit_quickly), CRASHED(EXITED, FAILURE_CODE), "");
	ASSERT_OK(access("mark", F_OK));
	ASSERT_OK(access("precious", F_OK));
}
END_TEST

START_TEST(the_callers_read_offset_does_not_move_when_tasks_exit)
{
	FILE *list = fopen("list", "w+");
	weft_run *run = new_run(1);
	weft_scope *scope;
	char line[16];

	for (int i = 0; i < 2000; i++)
		fprintf(list, "%d\n", i);
	rewind(list);
	ck_assert_ptr_nonnull(fgets(line, sizeof(line), list));
	ASSERT_OK(weft_keep_fd(run, fileno(list)));
	scope = open_run(run);
	for (int i = 1; i < 2000; i++) {
		ck_assert_ptr_nonnull(fgets(line, sizeof(line), list));
		ck_assert_int_eq(number_in(TEXT(line)), i);
		if (i % 100 == 0)
			ASSERT_NEXT(
			    scope, submit_spec(scope, SPEC(.fn = task_exit)), CRASHED(EXITED, 0));
	}
	weft_close(scope);
	ck_assert_ptr_null(fgets(line, sizeof(line), list));
	fclose(list);
}
END_TEST

static int
return_twice(weft_task *task, void *arg)
{
	int *copy_error = arg;

	weft_printf(task, "before ");
	if (fork() == 0) {
		*copy_error = weft_printf(task, "copy") == -1 ? errno : 0;
		return FAILURE_CODE;
	}
	wait(NULL);
	return weft_printf(task, "original") == -1;
}

START_TEST(only_the_original_of_a_forked_task_reports)
{
	int *copy_error = shared_memory(sizeof(int));

	ASSERT_ONE(
	    new_run(1), SPEC(.fn = return_twice, .arg = copy_error), COMPLETED, "before original");
	ck_assert_int_eq(*copy_error, EPERM);
}
END_TEST

static int
fork_after_many_writes(weft_task *task, void *arg)
{
	for (int i = 0; i < 1000; i++)
		weft_write(task, "", 0);
	return return_twice(task, arg);
}

START_TEST(a_copy_is_told_apart_after_any_number_of_writes)
{
	int *copy_error = shared_memory(sizeof(int));

	ASSERT_ONE(new_run(1), SPEC(.fn = fork_after_many_writes, .arg = copy_error), COMPLETED,
	    "before original");
	ck_assert_int_eq(*copy_error, EPERM);
}
END_TEST

static int
end_the_thread(weft_task *task, void *arg)
{
	pthread_exit(NULL);
}

static void
count_cleanup(void *count)
{
	++*(int *)count;
}

START_TEST(a_task_that_ends_its_thread_does_not_unwind_into_the_caller)
{
	int *cleanups = shared_memory(sizeof(int));

	pthread_cleanup_push(count_cleanup, cleanups);
	ASSERT_ONE(new_run(1), SPEC(.fn = end_the_thread), CRASHED(EXITED, 0), "");
	pthread_cleanup_pop(false);
	ck_assert_int_eq(*cleanups, 0);
}
END_TEST

static int
open_terminal(weft_task *task, void *arg)
{
	return open("/dev/tty", O_RDWR) == -1 ? errno : 0;
}

static int
run_from_a_terminal(void)
{
	int master, terminal;

	if (openpty(&master, &terminal, NULL, NULL, NULL) == -1)
		skip("no pseudo-terminals");
	return login_tty(terminal) == -1 || open_terminal(NULL, NULL) != 0 ||
	    one_problem(new_run(1), SPEC(.fn = open_terminal), FAILED(ENXIO), "") != NULL ||
	    one_problem(new_run(1), SPEC(.argv = SH("true </dev/tty || echo none")), COMPLETED,
	        "none\n") != NULL;
}

START_TEST(a_task_has_no_controlling_terminal)
{
	ck_assert_int_eq(exit_status(fork_caller(run_from_a_terminal)), 0);
}
END_TEST

static const struct {
	size_t size;
	int byte;
} scribbles[] = { { 1, 0 }, { 64, 0 }, { 64, 0xff }, { 4096, 1 }, { 200 * KIB, 'x' } };

/* As a stray write would: to every pipe and socket above the standard three. */
static int
scribble_on_the_channel(weft_task *task, void *arg)
{
	weft_bytes garbage = weft_input(task);
	struct stat status;
	int hits = 0;

	for (int fd = 3; fd < 1024; fd++)
		if (fstat(fd, &status) == 0 &&
		    (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)))
			hits += write(fd, garbage.data, garbage.size) > 0;
	return hits == 0;
}

START_TEST(garbage_on_a_channel_spoils_that_outcome_and_no_other)
{
	static char garbage[200 * KIB];
	weft_run *run = new_run(2);
	weft_account *account;

	memset(garbage, scribbles[_i].byte, sizeof(garbage));
	add_spec(
	    run, SPEC(.fn = scribble_on_the_channel, .input = { garbage, scribbles[_i].size }));
	add_tasks(run, task_index, 20);
	account = start_run(run);
	ASSERT_ENDING(weft_at(account, 0), CRASHED(SYSTEM, EPROTO));
	ASSERT_TEXT(weft_at(account, 0)->value, "");
	ASSERT_RANGE(account, 1, 21, COMPLETED);
	weft_account_free(account);
}
END_TEST

START_TEST(the_library_prints_nothing)
{
	weft_run *run = new_run(2);

	redirect(STDOUT_FILENO, "out");
	redirect(STDERR_FILENO, "err");
	add_tasks(run, task_crash, 1);
	add_spec(run, SPEC(.argv = STRINGS("/no/such/program")));
	add_spec(run, SPEC(.fn = task_index, .directory = "missing"));
	weft_account_free(start_run(run));
	ASSERT_TEXT(file_text("out"), "");
	ASSERT_TEXT(file_text("err"), "");
}
END_TEST

SUITE(ONCE(a_function_sees_memory_as_it_was_when_the_scope_was_forked),
    ONCE(a_task_has_default_signal_actions_and_an_empty_mask),
    ONCE(the_callers_signal_actions_and_mask_stay_as_they_were),
    ONCE(stdin_is_empty_even_if_the_caller_has_buffered_some),
    ONCE(an_inherited_number_gives_ebadf_and_is_never_reused),
    ONCE(a_command_has_only_the_standard_descriptors),
    ONCE(no_process_of_the_run_holds_the_callers_locks_or_sockets),
    ONCE(each_text_is_printed_once_and_the_callers_exit_handlers_do_not_run),
    ONCE(quick_exit_runs_the_tasks_handlers_and_not_the_callers),
    ONCE(the_callers_read_offset_does_not_move_when_tasks_exit),
    ONCE(only_the_original_of_a_forked_task_reports),
    ONCE(a_copy_is_told_apart_after_any_number_of_writes),
    ONCE(a_task_that_ends_its_thread_does_not_unwind_into_the_caller),
    ONCE(a_task_has_no_controlling_terminal),
    LOOP(garbage_on_a_channel_spoils_that_outcome_and_no_other, COUNT(scribbles)),
    ONCE(the_library_prints_nothing))
