/* Too few descriptors, processes or memory, and system calls that a container refuses. */
#include <sched.h>
#include <seccomp.h>
#include <sys/prctl.h>

#include "engine/fixture.h"

static int
overlap_briefly(weft_task *task, void *arg)
{
	usleep(5000);
	return task_index(task, arg);
}

static void
assert_all_complete_once(weft_run *run, size_t count)
{
	weft_account *account = start_run(run);

	ASSERT_RANGE(account, 0, count, COMPLETED);
	for (size_t i = 0; i < count; i++)
		ck_assert_int_le(roll->task[i].starts, 1);
	weft_account_free(account);
}

static weft_run *
crowded_run(void)
{
	weft_run *run = new_run(100);

	for (int i = 0; i < 30; i++) {
		add_tasks(run, overlap_briefly, 1);
		add_spec(run, SPEC(.argv = STRINGS("cat"), .input = TEXT("text")));
	}
	return run;
}

static void
set_hard_limit(int resource, rlim_t value)
{
	ASSERT_OK(setrlimit(resource, &(struct rlimit){ value, value }));
}

START_TEST(with_few_descriptors_tasks_wait_and_none_is_lost)
{
	set_hard_limit(RLIMIT_NOFILE, 32 + _i);
	assert_all_complete_once(crowded_run(), 60);
}
END_TEST

static int
print_descriptor_limit(weft_task *task, void *arg)
{
	return weft_printf(task, "%ld", sysconf(_SC_OPEN_MAX)) == -1;
}

START_TEST(a_task_has_the_callers_descriptor_limit)
{
	set_limit(RLIMIT_NOFILE, 100);
	ASSERT_ONE(new_run(1), SPEC(.fn = print_descriptor_limit), COMPLETED, "100");
	ASSERT_ONE(new_run(1), SPEC(.argv = SH("ulimit -n")), COMPLETED, "100\n");
}
END_TEST

/* The run may be refused, or its one task not set up, but only for this reason. */
static bool
is_refused(int reason)
{
	weft_run *run = new_run(1);
	weft_account *account;
	int error;

	add_tasks(run, task_index, 1);
	account = weft_start(run);
	error = account == NULL ? errno : weft_at(account, 0)->code;
	if (account != NULL)
		ASSERT_ENDING(weft_at(account, 0), error == 0 ? COMPLETED : NOT_SET_UP(error));
	ck_assert_msg(error == 0 || error == reason, "%s", strerror(error));
	ck_assert_int_eq(roll->starts, error == 0);
	weft_account_free(account);
	weft_free(run);
	return error != 0;
}

static rlim_t descriptor_limit;

static int
start_under_the_descriptor_limit(void)
{
	set_hard_limit(RLIMIT_NOFILE, descriptor_limit);
	return is_refused(EMFILE) ? EMFILE : 0;
}

START_TEST(any_descriptor_limit_gives_emfile_or_a_result)
{
	int status = EMFILE;

	for (descriptor_limit = 3; status == EMFILE; descriptor_limit++)
		status = exit_status(fork_caller(start_under_the_descriptor_limit));
	ck_assert_msg(status == 0, "with a limit of %d", (int)descriptor_limit - 1);
	ck_assert_uint_le(descriptor_limit, 33);
}
END_TEST

START_TEST(a_refused_start_leaks_no_descriptor)
{
	size_t before = process_descriptors(getpid());
	rlim_t limit = 3;

	do
		set_limit(RLIMIT_NOFILE, limit++);
	while (is_refused(EMFILE));
	set_limit(RLIMIT_NOFILE, 256);
	ck_assert_uint_eq(process_descriptors(getpid()), before);
	ASSERT_NO_CHILDREN();
}
END_TEST

START_TEST(a_submit_that_cannot_duplicate_its_descriptors_loses_nothing)
{
	const weft_descriptor map = { STDERR_FILENO, 9 };
	weft_scope *scope = open_run(new_run(1));
	ssize_t index;

	set_limit(RLIMIT_NOFILE, 64);
	while (dup(STDERR_FILENO) != -1)
		continue;
	index =
	    weft_submit(scope, SPEC(.fn = task_index, .descriptors = &map, .descriptor_count = 1));
	if (index == -1) {
		ASSERT_ERRNO(index, EMFILE);
		index = submit_spec(scope, SPEC(.fn = task_index));
	}
	ck_assert_int_eq(index, 0);
	ASSERT_NEXT(scope, 0, COMPLETED);
	weft_close(scope);
	set_limit(RLIMIT_NOFILE, 256);
}
END_TEST

/* The limit counts all of a user's processes, so the test needs a user of its own. */
static void
allow_processes(rlim_t count)
{
	if (geteuid() != 0)
		skip("only root can take an unused user ID");
	become_ordinary_user();
	set_limit(RLIMIT_NPROC, count);
}

/* A sanitizer needs one more to look for leaks at exit. */
static void
allow_processes_again(void)
{
	set_limit(RLIMIT_NPROC, 100);
}

/* The caller, the scope, a keeper and a worker make four. */
static const rlim_t enough_processes[] = { 4, 5, 6, 9 };

START_TEST(with_few_processes_tasks_wait_and_none_is_lost)
{
	allow_processes(enough_processes[_i]);
	assert_all_complete_once(crowded_run(), 60);
	allow_processes_again();
}
END_TEST

START_TEST(with_no_process_to_wait_for_a_task_is_not_set_up)
{
	allow_processes(1 + _i);
	ck_assert(is_refused(EAGAIN));
	ASSERT_NO_CHILDREN();
	allow_processes_again();
}
END_TEST

static int
write_64_mib(weft_task *task, void *arg)
{
	static const char block[64 * KIB];

	for (int i = 0; i < 1024; i++)
		weft_write(task, block, sizeof(block));
	return 0;
}

START_TEST(a_result_that_cannot_be_stored_is_a_crash_of_that_task_alone)
{
	weft_run *run = new_run(1);
	weft_account *account;

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
	skip("a sanitizer cannot work under an address-space limit");
#endif
	add_tasks(run, write_64_mib, 1);
	add_tasks(run, task_index, 1);
	set_limit(RLIMIT_AS, KIB * status_field(getpid(), "VmSize:") + 24 * MIB);
	account = start_run(run);
	ASSERT_ENDING(weft_at(account, 0), CRASHED(SYSTEM, ENOMEM));
	ASSERT_TEXT(weft_at(account, 0)->value, "");
	ASSERT_ENDING(weft_at(account, 1), COMPLETED);
	weft_account_free(account);
}
END_TEST

static void
refuse(const char *call, int error)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
	int number = seccomp_syscall_resolve_name(call);

	ck_assert_int_eq(seccomp_rule_add(filter, SCMP_ACT_ERRNO(error), number, 0), 0);
	if (seccomp_load(filter) != 0)
		skip("no seccomp filters");
	seccomp_release(filter);
}

static const struct refusal {
	const char *call;
	int error;
} optional_calls[] = { { "clone3", ENOSYS }, { "clone3", EPERM }, { "close_range", ENOSYS },
	{ "close_range", EPERM }, { "epoll_pwait2", ENOSYS }, { "pidfd_getfd", EPERM },
	{ "sched_setaffinity", ENOSYS } },
  needed_calls[] = { { "pidfd_open", ENOSYS }, { "pidfd_open", EPERM },
	  { "pidfd_send_signal", ENOSYS }, { "memfd_create", ENOSYS } };

static void
assert_the_engine_works(void)
{
	weft_scope *scope = open_run(new_run(CPU_SETSIZE));

	submit_spec(scope, SPEC(.fn = task_leaving_daemon));
	await_start(0);
	ASSERT_OK(weft_stop(scope));
	ASSERT_NEXT(scope, 0, ABANDONED(CANCELLED));
	ASSERT_DEAD(roll->task[0].offspring);
	weft_close(scope);
	create_file("file", "");
	ASSERT_ONE(new_run(1), SPEC(.argv = SH("cat; ls /proc/self/fd"), .input = TEXT("in\n")),
	    COMPLETED, "in\n0\n1\n2\n3\n");
}

START_TEST(it_works_without_the_newer_system_calls)
{
	refuse(optional_calls[_i].call, optional_calls[_i].error);
	assert_the_engine_works();
}
END_TEST

START_TEST(without_a_basic_system_call_it_works_or_fails_up_front)
{
	weft_run *run = new_run(1);
	weft_scope *scope;

	refuse(needed_calls[_i].call, needed_calls[_i].error);
	if ((scope = weft_open(run)) == NULL)
		ASSERT_NULL_ERRNO(scope, needed_calls[_i].error);
	else
		assert_the_engine_works();
	weft_close(scope);
	weft_free(run);
	ASSERT_NO_CHILDREN();
}
END_TEST

static int
use_four_descriptors(weft_task *task, void *arg)
{
	for (int fd = 3; fd < 7; fd++)
		if (write(fd, "x", 1) != 1)
			return errno;
	return overlap_briefly(task, arg);
}

/* An ordinary user's limit also counts the descriptors that are on their way through a socket. */
START_TEST(queued_tasks_may_name_more_descriptors_than_the_limit)
{
	int file = create_file("file", "");
	const weft_descriptor map[] = { { file, 3 }, { file, 4 }, { file, 5 }, { file, 6 } };
	weft_run *run = new_run(_i == 0 ? 2 : 100);

	become_ordinary_user();
	set_hard_limit(RLIMIT_NOFILE, 64);
	for (int i = 0; i < 60; i++)
		add_spec(run,
		    SPEC(.fn = use_four_descriptors, .descriptors = map,
		        .descriptor_count = COUNT(map)));
	assert_all_complete_once(run, 60);
	ck_assert_uint_eq(file_text("file").size, 60 * COUNT(map));
}
END_TEST

/* Only the user itself, or root with a capability that containers drop, may change its limits. */
static void
set_process_limit_of(pid_t pid, rlim_t count)
{
	struct rlimit limit;

	ASSERT_OK(prlimit(pid, RLIMIT_NPROC, NULL, &limit));
	limit.rlim_cur = count;
	ASSERT_OK(prlimit(pid, RLIMIT_NPROC, &limit, NULL));
}

static pid_t
only_child(void)
{
	pid_t child;

	ck_assert_uint_eq(process_children(getpid(), &child, 1), 1);
	return child;
}

START_TEST(a_shortage_that_passes_costs_no_task)
{
	weft_run *run = new_run(1 + 3 * _i);
	weft_outcome *outcome;
	weft_scope *scope;

	allow_processes(100);
	ASSERT_OK(weft_buffer(run, 50));
	scope = open_run(run);
	set_process_limit_of(only_child(), 1);
	for (int i = 0; i < 50; i++)
		submit_spec(scope, SPEC(.fn = task_index));
	ASSERT_ERRNO(weft_next(scope, &outcome, 300), EAGAIN);
	set_process_limit_of(only_child(), 100);
	for (int i = 0; i < 50; i++) {
		ASSERT_ENDING(outcome = next_outcome(scope), COMPLETED);
		weft_outcome_free(outcome);
	}
	weft_close(scope);
}
END_TEST

START_TEST(slots_come_back_after_a_shortage_though_no_task_ends)
{
	weft_scope *scope;

	allow_processes(100);
	scope = open_run(new_run(4));
	submit_spec(scope, SPEC(.fn = task_hang));
	set_process_limit_of(scope_of(0), 1);
	for (int i = 1; i < 4; i++)
		submit_spec(scope, SPEC(.fn = task_hang));
	settle();
	ck_assert_int_eq(roll->starts, 1);
	set_process_limit_of(scope_of(0), 100);
	await_start(3);
	weft_close(scope);
}
END_TEST

START_TEST(a_lasting_shortage_is_waited_for_once_and_not_for_each_task)
{
	weft_run *run = new_run(2);
	weft_account *account;

	allow_processes(2);
	add_tasks(run, task_index, 500);
	account = start_run(run);
	ASSERT_RANGE(account, 0, 500, NOT_SET_UP(EAGAIN));
	weft_account_free(account);
	allow_processes_again();
}
END_TEST

START_TEST(a_kept_worker_is_no_reason_to_wait_for_a_process)
{
	weft_outcome *outcome;
	weft_worker *worker;
	weft_scope *scope;

	allow_processes(4);
	worker = weft_worker_open(scope = open_run(new_run(2)));
	weft_outcome_free(weft_call(scope, SPEC(.fn = task_index, .worker = worker)));
	ASSERT_ENDING(outcome = weft_call(scope, SPEC(.fn = task_index)), NOT_SET_UP(EAGAIN));
	weft_outcome_free(outcome);
	weft_worker_close(worker);
	weft_close(scope);
	allow_processes_again();
}
END_TEST

enum { WAITERS = 30 };

/* The queued tasks hold so many of the scope's descriptors that it takes no more. */
START_TEST(an_abandon_gets_past_tasks_that_wait_for_descriptors)
{
	const weft_descriptor map[] = { { 2, 3 }, { 2, 4 }, { 2, 5 } };
	const size_t last = WAITERS;
	weft_run *run = new_run(1);
	weft_scope *scope;

	ASSERT_OK(weft_buffer(run, WAITERS + 1));
	/* The caller may have most of this waiting in a socket. */
	set_hard_limit(RLIMIT_NOFILE, 128);
	scope = open_run(run);
	/* Too few for the waiters, but more than the rest that an ordinary user has in flight. */
	ASSERT_OK(prlimit(only_child(), RLIMIT_NOFILE, &(struct rlimit){ 72, 72 }, NULL));
	submit_spec(scope, SPEC(.fn = task_hang));
	await_start(0);
	for (int i = 0; i < WAITERS; i++)
		submit_spec(scope,
		    SPEC(.fn = task_index, .descriptors = map, .descriptor_count = COUNT(map)));
	settle();
	ASSERT_OK(weft_abandon(scope, last));
	ASSERT_OK(weft_abandon(scope, 0));
	for (int i = 0; i <= WAITERS; i++) {
		weft_outcome *outcome = next_outcome(scope);

		ASSERT_ENDING(outcome,
		    outcome->index == 0        ? ABANDONED(CANCELLED) :
		        outcome->index == last ? NEVER_STARTED(CANCELLED) :
		                                 COMPLETED);
		weft_outcome_free(outcome);
	}
	weft_close(scope);
}
END_TEST

START_TEST(a_task_that_waits_for_descriptors_is_not_overtaken)
{
	weft_descriptor map[40];
	weft_run *run = new_run(2);
	weft_scope *scope;
	struct rlimit limit;

	for (size_t i = 0; i < COUNT(map); i++)
		map[i] = (weft_descriptor){ STDERR_FILENO, 3 + (int)i };
	ASSERT_OK(weft_buffer(run, 3));
	submit_spec(scope = open_run(run), SPEC(.fn = task_gated));
	await_start(0);
	ASSERT_OK(prlimit(only_child(), RLIMIT_NOFILE, NULL, &limit));
	ASSERT_OK(
	    prlimit(only_child(), RLIMIT_NOFILE, &(struct rlimit){ 48, limit.rlim_max }, NULL));
	submit_spec(
	    scope, SPEC(.fn = task_hang, .descriptors = map, .descriptor_count = COUNT(map)));
	submit_spec(scope, SPEC(.fn = task_hang));
	settle();
	ck_assert_int_eq(roll->starts, 1);
	ASSERT_OK(prlimit(only_child(), RLIMIT_NOFILE, &limit, NULL));
	release_task(0);
	await_start(1);
	await_start(2);
	weft_close(scope);
}
END_TEST

START_TEST(thousands_of_abandons_at_once_all_arrive)
{
	enum { MANY = 10000 };
	weft_run *run = new_run(1);
	weft_scope *scope;

	ASSERT_OK(weft_buffer(run, MANY));
	add_tasks(run, task_hang, MANY);
	scope = open_run(run);
	stop_process(scope_of(0));
	for (size_t i = MANY; i-- > 0;)
		ASSERT_OK(weft_abandon(scope, i));
	ASSERT_OK(kill(scope_of(0), SIGCONT));
	for (int i = 0; i < MANY; i++)
		weft_outcome_free(next_outcome(scope));
	ck_assert_int_eq(roll->starts, 1);
	weft_close(scope);
}
END_TEST

SUITE(ONCE(a_kept_worker_is_no_reason_to_wait_for_a_process),
    ONCE(a_task_that_waits_for_descriptors_is_not_overtaken),
    LOOP(with_few_descriptors_tasks_wait_and_none_is_lost, 5),
    ONCE(a_task_has_the_callers_descriptor_limit),
    ONCE(any_descriptor_limit_gives_emfile_or_a_result), ONCE(a_refused_start_leaks_no_descriptor),
    ONCE(a_submit_that_cannot_duplicate_its_descriptors_loses_nothing),
    LOOP(with_few_processes_tasks_wait_and_none_is_lost, COUNT(enough_processes)),
    LOOP(with_no_process_to_wait_for_a_task_is_not_set_up, 3),
    ONCE(a_result_that_cannot_be_stored_is_a_crash_of_that_task_alone),
    LOOP(it_works_without_the_newer_system_calls, COUNT(optional_calls)),
    LOOP(without_a_basic_system_call_it_works_or_fails_up_front, COUNT(needed_calls)),
    LOOP(queued_tasks_may_name_more_descriptors_than_the_limit, 2),
    LOOP(a_shortage_that_passes_costs_no_task, 2),
    ONCE(slots_come_back_after_a_shortage_though_no_task_ends),
    ONCE(a_lasting_shortage_is_waited_for_once_and_not_for_each_task),
    ONCE(an_abandon_gets_past_tasks_that_wait_for_descriptors),
    ONCE(thousands_of_abandons_at_once_all_arrive))
