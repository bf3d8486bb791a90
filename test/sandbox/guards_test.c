/* What a confined task cannot do, beside the same task doing it unconfined. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "sandbox/attempts.h"

enum { MOST_DESCRIPTORS = 64 };

static int
task_attempt(weft_task *task, void *arg)
{
	return errno_of(attempts[weft_index(task)].make());
}

static weft_account *
attempt_all(weft_run *run)
{
	targets_keep(run);
	add_tasks(run, task_attempt, attempt_count);
	return start_run(run);
}

static void
check_attempt(const weft_outcome *outcome, bool should_work)
{
	const struct attempt *attempt = &attempts[outcome->index];
	const char *problem;

	if (should_work)
		problem = ending_problem(outcome, COMPLETED);
	else if (attempt->error == FATAL)
		problem = ending_problem(outcome, STOPPED);
	else if (attempt->other_error != 0 && outcome->code == attempt->other_error)
		problem = ending_problem(outcome, FAILED(attempt->other_error));
	else
		problem = ending_problem(outcome, FAILED(attempt->error));
	ck_assert_msg(problem == NULL, "%s: %s", attempt->name, problem);
}

static weft_sandbox *
with_targets(weft_sandbox *sandbox)
{
	ASSERT_OK(weft_allow_system(sandbox));
	with_path(sandbox, "/proc", WEFT_READ);
	with_path(sandbox, "shelf", WEFT_READ);
	return with_path(sandbox, "desk", WEFT_READ | WEFT_WRITE);
}

static void
check_confined(weft_run *run, unsigned allowed)
{
	weft_account *account = attempt_all(run);

	for (size_t i = 0; i < attempt_count; i++)
		check_attempt(weft_at(account, i), (attempts[i].flags & allowed) != 0);
	ck_assert_str_eq(file_text("shelf/book"), "book");
	weft_account_free(account);
}

START_TEST(every_attempt_works_unconfined)
{
	weft_account *account;

	become_user(_i);
	targets_set_up();
	account = attempt_all(new_run(1));
	for (size_t i = 0; i < attempt_count; i++)
		if (!(attempts[i].flags & MAY_FAIL_ANYWAY))
			check_attempt(weft_at(account, i), true);
	weft_account_free(account);
}

START_TEST(every_attempt_is_stopped)
{
	enter_setting(_i);
	targets_set_up();
	check_confined(confined_run(with_targets(function_sandbox())), 0);
}

/* The filter then leaves every refusal to the broker. */
START_TEST(every_attempt_is_stopped_while_it_is_explained)
{
	weft_run *run;

	enter_setting(_i);
	targets_set_up();
	run = confined_run(with_targets(function_sandbox()));
	weft_explain(run);
	check_confined(run, 0);
}

START_TEST(permissions_allow_only_what_they_name)
{
	enter_setting(_i);
	targets_set_up();
	check_confined(
	    confined_run(with_targets(allowing(function_sandbox(), WEFT_NETWORK))), IS_NETWORKING);
	check_confined(confined_run(with_targets(allowing(function_sandbox(), WEFT_PROCESSES))),
	    STARTS_PROCESS);
}

START_TEST(every_attempt_is_stopped_under_a_spawner)
{
	weft_spawner *spawner;
	weft_run *run;

	enter_setting(_i);
	targets_set_up();
	spawner = weft_spawner_new();
	run = confined_run(with_targets(weft_sandbox_new()));
	ASSERT_OK(weft_spawn_from(run, spawner));
	weft_spawner_free(spawner);
	check_confined(run, 0);
}

static const char *const misdeeds[] = {
	"cat secret",
	"echo >>shelf/book",
	"chmod 600 shelf/book",
	"kill -s URG $PPID",
	"cp /bin/true desk/true && desk/true",
	"sh -c 'setsid true' && :",
};

START_TEST(commands_are_stopped_too)
{
	weft_run *runs[2];

	enter_setting(_i);
	targets_set_up();
	runs[0] = confined_run(with_targets(command_sandbox()));
	runs[1] = new_run(1);
	for (size_t i = 0; i < COUNT(runs); i++) {
		weft_account *account;

		for (size_t j = 0; j < COUNT(misdeeds); j++)
			add_spec(runs[i], SPEC(.argv = SH(misdeeds[j])));
		account = start_run(runs[i]);
		for (size_t j = 0; j < COUNT(misdeeds); j++)
			ck_assert_msg(
			    weft_at(account, j)->kind == (i == 0 ? WEFT_FAILED : WEFT_COMPLETED),
			    "run %zu: %s", i, misdeeds[j]);
		weft_account_free(account);
	}
}

/* A confined run or an unconfined one, to be held against each other. */
static weft_run *
run_for(bool is_confined)
{
	return is_confined ? confined_run(function_sandbox()) : new_run(1);
}

static int
task_stand_by(weft_task *task, void *ends)
{
	pid_t self = getpid();

	if (write(((int *)ends)[1], &self, sizeof(self)) == -1)
		return errno;
	hang();
}

static int
task_signal_sibling(weft_task *task, void *ends)
{
	pid_t sibling;

	if (read(((int *)ends)[0], &sibling, sizeof(sibling)) != sizeof(sibling))
		return -1;
	return errno_of(kill(sibling, SIGURG));
}

START_TEST(sibling_is_out_of_reach)
{
	int ends[2];

	enter_setting(_i);
	ASSERT_OK(pipe(ends));
	for (int is_confined = 0; is_confined <= 1; is_confined++) {
		weft_run *run = run_for(is_confined);

		weft_limit(run, 2);
		weft_keep_fd(run, ends[0]);
		weft_keep_fd(run, ends[1]);
		weft_add(run, task_stand_by, ends);
		ASSERT_ONE(run, SPEC(.fn = task_signal_sibling, .arg = ends),
		    is_confined ? FAILED(EPERM) : COMPLETED, "");
	}
}

/* Urgent data makes a socket signal its owner, even without O_ASYNC. */
static int
task_signal_through_socket(weft_task *task, void *caller)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == -1)
		return errno;
	fcntl(ends[0], F_SETOWN, *(pid_t *)caller);
	return errno_of(send(ends[1], "", 1, MSG_OOB));
}

START_TEST(socket_cannot_signal_for_the_task)
{
	pid_t caller = getpid();
	sigset_t urgent;

	enter_setting(_i);
	sigemptyset(&urgent);
	sigaddset(&urgent, SIGURG);
	sigprocmask(SIG_BLOCK, &urgent, NULL);
	for (int is_confined = 0; is_confined <= 1; is_confined++) {
		weft_outcome *outcome = run_one(
		    run_for(is_confined), SPEC(.fn = task_signal_through_socket, .arg = &caller));

		if (outcome->code == EOPNOTSUPP)
			skip("Unix sockets have no urgent data");
		ASSERT_ENDING(outcome, COMPLETED);
		ck_assert_int_eq(sigtimedwait(&urgent, NULL, &(struct timespec){ 0 }),
		    is_confined ? -1 : SIGURG);
		weft_outcome_free(outcome);
	}
}

/* By a system call, which reports a dead page instead of faulting. */
static int
task_scribble(weft_task *task, void *page)
{
	mprotect(page, 1, PROT_READ | PROT_WRITE);
	return errno_of(syscall(SYS_getcwd, page, getpagesize()));
}

START_TEST(shared_memory_is_not_shared)
{
	int file = open("file", O_RDWR | O_CREAT, 0600);
	char *pages[2] = { shared_memory(1) };

	ASSERT_OK(ftruncate(file, getpagesize()));
	pages[1] = mmap(NULL, 1, PROT_READ, MAP_SHARED, file, 0);
	for (int is_confined = 1; is_confined >= 0; is_confined--) {
		ASSERT_ONE(run_for(is_confined), SPEC(.fn = task_scribble, .arg = pages[_i]),
		    COMPLETED, "");
		ck_assert_int_eq(pages[_i][0], is_confined ? '\0' : '/');
	}
}

/* As a security module may do, even for what is writable already. */
START_TEST(shared_memory_is_not_spared_for_a_refused_mprotect)
{
	char *page = shared_memory(1);

	refuse_call(SCMP_SYS(mprotect), EACCES, 1, &SCMP_A0(SCMP_CMP_EQ, (uintptr_t)page));
	ASSERT_ONE(run_for(true), SPEC(.fn = task_scribble, .arg = page), FAILED(EFAULT), "");
	ck_assert_int_eq(page[0], '\0');
}

static int
task_write_string(weft_task *task, void *string)
{
	return weft_printf(task, "%s", (const char *)string);
}

START_TEST(file_mapped_for_reading_stays)
{
	char *page;

	write_file("file", "table");
	page = mmap(NULL, 1, PROT_READ, MAP_SHARED, open("file", O_RDONLY), 0);
	ASSERT_ONE(run_for(true), SPEC(.fn = task_write_string, .arg = page), COMPLETED, "table");
}

static int
task_count_variables(weft_task *task, void *arg)
{
	int count = 0;

	while (environ[count] != NULL)
		count++;
	return count;
}

START_TEST(environment_is_gone_with_its_old_bytes)
{
	char *from_exec = environ[0], *from_setenv;

	/* Once it is unset, only the kernel knows where it was. */
	ASSERT_OK(unsetenv(strndupa(from_exec, strcspn(from_exec, "="))));
	ASSERT_OK(setenv("TOKEN", "hunter2", 1));
	ASSERT_OK(putenv((char *)"CONSTANT=1"));
	from_setenv = getenv("TOKEN");
	for (int is_confined = 0; is_confined <= 1; is_confined++) {
		ASSERT_ONE(run_for(is_confined), SPEC(.fn = task_write_string, .arg = from_setenv),
		    COMPLETED, is_confined ? "" : "hunter2");
		ASSERT_ONE(run_for(is_confined), SPEC(.fn = task_write_string, .arg = from_exec),
		    COMPLETED, is_confined ? "" : from_exec);
	}
	ASSERT_OK(clearenv()); /* of any variable that names a locale */
	ASSERT_OK(setenv("TOKEN", "hunter2", 1));
	ASSERT_ONE(run_for(true), SPEC(.fn = task_count_variables), COMPLETED, "");
	ASSERT_ONE(confined_run(command_sandbox()), SPEC(.argv = LIST_VARIABLES), COMPLETED, "");
	ASSERT_ONE(confined_run(command_sandbox()),
	    SPEC(.argv = LIST_VARIABLES, .environment = STRINGS("A=1")), COMPLETED, "A=1\n");
}

static int
task_cancel_run(weft_task *task, void *signal)
{
	weft_cancel(signal);
	return weft_task_signal(task) != NULL;
}

START_TEST(cancel_signal_is_withheld)
{
	weft_signal *signal = weft_cancel_signal();

	for (int is_confined = 1; is_confined >= 0; is_confined--) {
		weft_run *run = run_for(is_confined);
		weft_outcome *outcome;

		weft_cancel_with(run, signal);
		outcome = run_one(run, SPEC(.fn = task_cancel_run, .arg = signal));
		if (is_confined)
			ASSERT_ENDING(outcome, COMPLETED);
		ck_assert(weft_cancelled(signal) == !is_confined);
		weft_outcome_free(outcome);
	}
	weft_signal_free(signal);
}

START_TEST(no_capability_is_left_even_after_exec)
{
	become_user(_i);
	ASSERT_ONE(confined_run(with_path(command_sandbox(), "/proc", WEFT_READ)),
	    SPEC(.argv = STRINGS(
	             "grep", "-E", "^(Cap(Inh|Prm|Eff|Amb)|NoNewPrivs)", "/proc/self/status")),
	    COMPLETED,
	    "CapInh:\t0000000000000000\nCapPrm:\t0000000000000000\nCapEff:\t0000000000000000\n"
	    "CapAmb:\t0000000000000000\nNoNewPrivs:\t1\n");
}

static int
task_regain_root(weft_task *task, void *arg)
{
	return errno_of(seteuid(0));
}

START_TEST(saved_user_is_out_of_reach)
{
	if (geteuid() != 0)
		skip("it takes root");
	ASSERT_OK(setresuid(1, 1, 0));
	ASSERT_ONE(run_for(false), SPEC(.fn = task_regain_root), COMPLETED, "");
	ASSERT_ONE(run_for(true), SPEC(.fn = task_regain_root), FAILED(EPERM), "");
	ASSERT_OK(setresuid(-1, 0, -1));
	ASSERT_OK(setuid(0));
	ASSERT_OK(prctl(PR_SET_DUMPABLE, 1)); /* for LeakSanitizer */
}

static int
task_may_dump(weft_task *task, void *arg)
{
	struct rlimit limit;

	getrlimit(RLIMIT_CORE, &limit);
	return prctl(PR_GET_DUMPABLE) != 0 || limit.rlim_max > 1;
}

START_TEST(no_core_can_be_dumped)
{
	ASSERT_ONE(run_for(false), SPEC(.fn = task_may_dump), FAILED(1), "");
	ASSERT_ONE(run_for(true), SPEC(.fn = task_may_dump), COMPLETED, "");
}

static int
task_count_descriptors(weft_task *task, void *arg)
{
	int count = 0;

	for (int fd = STDERR_FILENO + 1; fd < MOST_DESCRIPTORS; fd++)
		count += fcntl(fd, F_GETFL) != -1 && !(fcntl(fd, F_GETFL) & O_PATH);
	return count;
}

/* With the control socket it could forge Never started, and with the ruleset widen it. */
START_TEST(its_only_descriptors_are_the_two_for_its_result)
{
	enter_setting(_i);
	ASSERT_ONE(run_for(true), SPEC(.fn = task_count_descriptors), FAILED(2), "");
}

/* Returns where the task before it left the offset of the file for its value. */
static int
task_pass_offset(weft_task *task, void *arg)
{
	int fd = 0, found;

	while (fcntl(fd, F_GET_SEALS) == -1)
		fd++;
	found = (int)lseek(fd, 0, SEEK_CUR);
	return lseek(fd, 12345, SEEK_SET) == -1 ? -1 : found;
}

START_TEST(the_file_for_values_carries_no_message_to_the_next_task)
{
	weft_run *run = run_for(true);
	weft_account *account;

	add_tasks(run, task_pass_offset, 3);
	ASSERT_RANGE(account = start_run(run), 0, 3, COMPLETED);
	weft_account_free(account);
}

/* It does its worst to every descriptor, before or after a return that looks whole. */
static int
task_vandalize(weft_task *task, void *arg)
{
	const uint32_t forged_return[6] = { 0x77ef7a04, 0, (uint32_t)weft_index(task) };
	size_t way = weft_index(task) / 2;

	for (int fd = 0; fd < MOST_DESCRIPTORS; fd++) {
		fcntl(fd, F_SETFL, O_NONBLOCK | O_DIRECT);
		fcntl(fd, F_SETPIPE_SZ, 1);
		shutdown(fd, SHUT_RDWR);
		if (way & 1)
			(void)!write(fd, forged_return, sizeof(forged_return));
		if (way & 2)
			(void)!write(fd, forged_return, sizeof(forged_return) / 2);
	}
	if (way & 4)
		_exit(127);
	return 0;
}

static int
task_copy_input(weft_task *task, void *arg)
{
	return weft_write(task, weft_input(task).data, weft_input(task).size);
}

START_TEST(next_task_in_the_slot_is_unharmed)
{
	enum { WAYS = 8, SIZE = 300 << 10 };
	static char text[SIZE + 1];
	weft_run *run = run_for(true);
	weft_account *account;

	memset(text, 'x', SIZE);
	for (int way = 0; way < WAYS; way++) {
		weft_add(run, task_vandalize, NULL);
		add_spec(run, SPEC(.fn = task_copy_input, .input = TEXT(text)));
	}
	account = start_run(run);
	for (size_t i = 0; i < 2 * WAYS; i += 2) {
		ck_assert_int_ne(weft_at(account, i)->kind, WEFT_NEVER_STARTED);
		ASSERT_ENDING(weft_at(account, i + 1), COMPLETED);
		ASSERT_TEXT(weft_at(account, i + 1)->value, text);
		ASSERT_TEXT(weft_at(account, i + 1)->diagnostics, "");
	}
	weft_account_free(account);
}

static int
task_foreign_call(weft_task *task, void *arg)
{
#ifdef __x86_64__
	long call = 20; /* getpid, for i386 */

	__asm__ volatile("int $0x80" : "+a"(call) : : "r8", "r9", "r10", "r11", "memory");
	return call != getpid();
#else
	return ENOSYS;
#endif
}

START_TEST(call_of_another_architecture_is_fatal)
{
	weft_outcome *outcome = run_one(run_for(false), SPEC(.fn = task_foreign_call));

	if (outcome->kind != WEFT_COMPLETED)
		skip("this kernel takes no i386 calls");
	weft_outcome_free(outcome);
	ASSERT_ONE(run_for(true), SPEC(.fn = task_foreign_call), STOPPED, "");
}

static int
task_keep_forking(weft_task *task, void *arg)
{
	for (int64_t end = now_ms() + LONG_MS; now_ms() < end;)
		if (fork() != -1)
			_exit(1);
	return 0;
}

START_TEST(refused_calls_do_not_hold_off_a_timeout)
{
	weft_run *run = run_for(true);

	weft_timeout(run, 50);
	ASSERT_ONE(run, SPEC(.fn = task_keep_forking), ABANDONED(TIMEOUT), "");
}

/* While sendfile waits for its input, it holds the lock that a reader of the pipe needs. */
static int
task_jam_output(weft_task *task, void *arg)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == -1 || write(ends[1], "x", 1) == -1)
		return errno;
	alarm(10);
	while (sendfile(STDOUT_FILENO, ends[0], NULL, 1) != -1)
		continue;
	hang();
}

START_TEST(jammed_pipe_does_not_hold_off_a_timeout)
{
	for (int i = 0; i < 5; i++) {
		weft_run *run = run_for(true);

		weft_timeout(run, 50);
		ASSERT_ONE(run, SPEC(.fn = task_jam_output), ABANDONED(TIMEOUT), "");
	}
}

static void
on_alarm(int number)
{
}

static int
task_fork_amid_signals(weft_task *task, void *arg)
{
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = on_alarm }, NULL);
	for (int i = 0; i < 1000; i++) {
		ualarm(1 + i % 50, 0);
		if (fork() != -1)
			_exit(1);
	}
	signal(SIGALRM, SIG_IGN);
	return 0;
}

START_TEST(withdrawn_calls_do_not_stall_the_referee)
{
	weft_run *run = run_for(true);
	weft_account *account;

	add_tasks(run, task_fork_amid_signals, 3);
	account = start_run(run);
	ASSERT_RANGE(account, 0, 3, COMPLETED);
	weft_account_free(account);
}

/* The kernel counts descriptors in flight for the whole user, against each sender's limit. */
static int
task_hoard_in_flight(weft_task *task, void *arg)
{
	enum { SIZE = 250 * sizeof(int) }; /* of zeros: standard input, over and over */
	union {
		char room[CMSG_SPACE(SIZE)];
		struct cmsghdr head;
	} rights = { "" };
	const struct msghdr message = { .msg_iov = &(struct iovec){ "", 1 },
		.msg_iovlen = 1,
		.msg_control = &rights,
		.msg_controllen = sizeof(rights) };
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == -1)
		return errno;
	rights.head = (struct cmsghdr){ CMSG_LEN(SIZE), SOL_SOCKET, SCM_RIGHTS };
	while (sendmsg(ends[0], &message, MSG_DONTWAIT) != -1)
		continue;
	if (errno == ETOOMANYREFS)
		mkdir("full", 0700);
	hang();
}

START_TEST(quota_on_open_files_bounds_descriptors_in_flight)
{
	const weft_descriptor given = { STDIN_FILENO, 9 };
	weft_scope *scope;
	weft_run *run;

	if (geteuid() != 0)
		skip("it takes root, to have a user that no other test shares");
	become_ordinary_user();
	ASSERT_OK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 1024, 1024 }));
	run = confined_run(with_path(function_sandbox(), ".", WEFT_WRITE));
	weft_limit(run, 2);
	weft_quota(run, WEFT_OPEN_FILES, 16);
	scope = open_run(run);
	submit_spec(scope, SPEC(.fn = task_hoard_in_flight));
	EVENTUALLY(access("full", F_OK) == 0);
	submit_spec(scope, SPEC(.fn = task_nothing, .descriptors = &given, .descriptor_count = 1));
	ASSERT_NEXT(scope, 1, COMPLETED);
	weft_close(scope);
}

SUITE(ONCE(the_file_for_values_carries_no_message_to_the_next_task),
    LOOP(every_attempt_works_unconfined, USERS), LOOP(every_attempt_is_stopped, SETTINGS),
    LOOP(every_attempt_is_stopped_while_it_is_explained, SETTINGS),
    LOOP(permissions_allow_only_what_they_name, SETTINGS),
    LOOP(every_attempt_is_stopped_under_a_spawner, SETTINGS),
    LOOP(commands_are_stopped_too, SETTINGS), LOOP(sibling_is_out_of_reach, SETTINGS),
    LOOP(socket_cannot_signal_for_the_task, SETTINGS), LOOP(shared_memory_is_not_shared, 2),
    ONCE(shared_memory_is_not_spared_for_a_refused_mprotect), ONCE(file_mapped_for_reading_stays),
    ONCE(environment_is_gone_with_its_old_bytes), ONCE(cancel_signal_is_withheld),
    LOOP(no_capability_is_left_even_after_exec, USERS), ONCE(saved_user_is_out_of_reach),
    ONCE(no_core_can_be_dumped), LOOP(its_only_descriptors_are_the_two_for_its_result, SETTINGS),
    ONCE(next_task_in_the_slot_is_unharmed), ONCE(call_of_another_architecture_is_fatal),
    ONCE(refused_calls_do_not_hold_off_a_timeout), ONCE(jammed_pipe_does_not_hold_off_a_timeout),
    ONCE(withdrawn_calls_do_not_stall_the_referee),
    ONCE(quota_on_open_files_bounds_descriptors_in_flight))
