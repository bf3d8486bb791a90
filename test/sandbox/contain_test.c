/* Inside a namespace a task knows other pids, so these tests find its processes from outside. */
#include <fcntl.h>
#include <linux/capability.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "sandbox/fixture.h"

static weft_run *
contained(weft_run *run)
{
	ASSERT_OK(weft_contain(run));
	return run;
}

static weft_run *
contained_run(void)
{
	need_containment();
	return contained(new_run(1));
}

static int
task_look_around(weft_task *task, void *arg)
{
	char self[16] = "";
	clockid_t clock;
	struct timespec used;

	if (getppid() != 1 || readlink("/proc/self", self, sizeof(self) - 1) == -1 ||
	    strtol(self, NULL, 10) != getpid())
		return 1;
	/* This goes by the thread id that libc has noted. */
	if (pthread_getcpuclockid(pthread_self(), &clock) != 0 || clock_gettime(clock, &used) == -1)
		return 2;
	return weft_printf(task, "%d %d", getuid(), getgid());
}

START_TEST(keeper_is_pid_1_with_a_proc_to_match)
{
	char ids[32];

	become_user(_i);
	snprintf(ids, sizeof(ids), "%d %d", getuid(), getgid());
	ASSERT_ONE(contained_run(), SPEC(.fn = task_look_around), COMPLETED, ids);
	ASSERT_ONE(contained_run(),
	    SPEC(.argv = SH("until grep weft /proc/1/comm; do :; done; echo /proc/[0-9]*")),
	    COMPLETED, "weft-keeper\n/proc/1 /proc/2\n");
}

static int
task_has_capabilities(weft_task *task, void *arg)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[2];

	return syscall(SYS_capget, &header, sets) == -1 || sets[0].permitted || sets[1].permitted;
}

START_TEST(ordinary_user_gains_no_capability)
{
	become_ordinary_user();
	ASSERT_ONE(contained_run(), SPEC(.fn = task_has_capabilities), COMPLETED, "");
}

/* As under systemd, where a mount spreads to the namespace that it was copied from. */
START_TEST(callers_proc_is_left_alone)
{
	need_containment();
	if (unshare(CLONE_NEWNS) == -1 || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == -1)
		skip("it takes root");
	ASSERT_OK(mount(NULL, "/", NULL, MS_REC | MS_SHARED, NULL));
	ASSERT_ONE(contained_run(), SPEC(.fn = task_nothing), COMPLETED, "");
	ck_assert(process_alive(getpid()));
}

START_TEST(works_with_a_spawner_a_sandbox_and_many_slots)
{
	weft_spawner *spawner;
	weft_account *account;
	weft_run *run;

	enter_setting(_i);
	need_containment();
	spawner = weft_spawner_new();
	run = contained(confined_run(_i % 3 == 0 ? command_sandbox() : function_sandbox()));
	weft_spawn_from(run, spawner);
	weft_spawner_free(spawner);
	weft_limit(run, 3);
	add_tasks(run, task_look_around, 9);
	account = start_run(run);
	ASSERT_RANGE(account, 0, 9, COMPLETED);
	weft_account_free(account);
}

static int
task_nest(weft_task *task, void *arg)
{
	weft_account *account = weft_map(NULL, 1, 0, 1, task_nothing, NULL);
	bool has_failed = account == NULL || weft_at(account, 0)->kind != WEFT_COMPLETED;

	weft_account_free(account);
	return has_failed;
}

START_TEST(runs_nest)
{
	become_user(_i);
	ASSERT_ONE(contained_run(), SPEC(.fn = task_nest), COMPLETED, "");
}

START_TEST(background_jobs_are_waited_for_and_daemons_killed)
{
	weft_outcome *outcome;

	become_user(_i);
	outcome = run_one(contained_run(),
	    SPEC(.argv = SH("mkfifo up; setsid sh -c ': >up; exec sleep 100' & : <up;"
	                    "(sleep 0.05; echo late) &")));
	ASSERT_ENDING(outcome, COMPLETED);
	ASSERT_TEXT(outcome->value, "late\n");
	ck_assert_uint_eq(outcome->leftovers, 1);
	weft_outcome_free(outcome);
}

static const struct {
	int call;
	unsigned count;
	struct scmp_arg_cmp test;
} refusals[] = {
	{ SCMP_SYS(clone), 1, { 0, SCMP_CMP_MASKED_EQ, CLONE_NEWPID, CLONE_NEWPID } },
	{ SCMP_SYS(mount), 1, { 3, SCMP_CMP_MASKED_EQ, MS_SLAVE, MS_SLAVE } },
	{ SCMP_SYS(mount), 1, { 3, SCMP_CMP_MASKED_EQ, MS_SLAVE, 0 } },
	{ SCMP_SYS(openat), 1, { 2, SCMP_CMP_MASKED_EQ, O_ACCMODE, O_WRONLY } },
	{ SCMP_SYS(capset) },
};

START_TEST(refusal_comes_before_any_task)
{
	weft_run *run;

	become_ordinary_user();
	run = contained_run();
	ck_assert_ptr_null(weft_missing(run));
	refuse_call(refusals[_i].call, EPERM, refusals[_i].count, &refusals[_i].test);
	add_tasks(run, task_index, 1);
	ASSERT_NULL_ERRNO(weft_start(run), ENOTSUP);
	ck_assert_ptr_nonnull(strstr(weft_missing(run), "PID namespaces"));
	ck_assert_int_eq(errno, ENOTSUP);
	ck_assert_int_eq(weft_probe(WEFT_FEATURE_CONTAINMENT), 0);
	ck_assert_int_eq(roll->starts, 0);
	weft_free(run);
}

START_TEST(probe_leaves_no_child_and_sends_no_signal)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGCHLD);
	sigprocmask(SIG_BLOCK, &set, NULL);
	weft_probe(WEFT_FEATURE_CONTAINMENT);
	ASSERT_ERRNO(sigtimedwait(&set, NULL, &(struct timespec){ 0 }), EAGAIN);
	ck_assert_uint_eq(process_children(getpid(), NULL, 0), 0);
}

/* ---- Survivors.  Every process of the task holds a pipe, so its end shows that none is left. ----
 */

enum { HAS_NOTHING, HAS_CHILD, HAS_OTHER_USER, HAS_DAEMON, FAMILIES };
enum { CALLER, SCOPE, KEEPER, SUPERVISORS };

static const unsigned victims[] = { 1 << CALLER, 1 << SCOPE, 1 << KEEPER, 1 << CALLER | 1 << SCOPE,
	1 << CALLER | 1 << SCOPE | 1 << KEEPER };

static int witness[2];

static int
task_raise_family(weft_task *task, void *family)
{
	int kind = *(int *)family;

	if (kind == HAS_OTHER_USER && setuid(getuid() == 0 ? 1 : getuid()) == -1)
		return errno;
	if ((kind == HAS_CHILD || kind == HAS_DAEMON) && fork() != 0)
		hang();
	if (kind == HAS_DAEMON && setsid() == -1)
		return errno;
	if (write(witness[1], "", 1) == -1)
		return errno;
	hang();
}

static void
start_family(int family, bool is_contained, pid_t *supervisors)
{
	weft_run *run = is_contained ? contained(new_run(1)) : new_run(1);
	char byte;

	ASSERT_OK(pipe(witness));
	weft_keep_fd(run, witness[1]);
	weft_add(run, task_raise_family, &family);
	if ((supervisors[CALLER] = fork()) == 0)
		_exit(weft_start(run) == NULL);
	ASSERT_OK(supervisors[CALLER]);
	weft_free(run);
	close(witness[1]);
	ck_assert_int_eq(read(witness[0], &byte, 1), 1);
	supervisors[SCOPE] = only_child(supervisors[CALLER]);
	supervisors[KEEPER] = only_child(supervisors[SCOPE]);
}

/* Each is stopped first and killed before its parent, so that none gets to clear up after another.
 */
static void
kill_together(const pid_t *supervisors, unsigned chosen)
{
	for (int i = 0; i < SUPERVISORS; i++) {
		if (chosen == 1U << i || !(chosen & 1U << i))
			continue;
		ASSERT_OK(kill(supervisors[i], SIGSTOP));
		EVENTUALLY(process_state(supervisors[i]) == 'T');
	}
	for (int i = SUPERVISORS - 1; i >= 0; i--)
		if (chosen & 1U << i)
			ASSERT_OK(kill(supervisors[i], SIGKILL));
	ASSERT_OK(waitpid(supervisors[CALLER], NULL, 0));
}

START_TEST(nothing_survives)
{
	pid_t supervisors[SUPERVISORS];
	char byte;

	become_user(_i);
	need_containment();
	for (size_t i = 0; i < COUNT(victims); i++) {
		start_family(_i / USERS, true, supervisors);
		kill_together(supervisors, victims[i]);
		ck_assert_int_eq(read(witness[0], &byte, 1), 0);
		close(witness[0]);
	}
}

START_TEST(without_it_a_daemon_survives)
{
	pid_t supervisors[SUPERVISORS], worker, daemon;

	start_family(HAS_DAEMON, false, supervisors);
	daemon = only_child(worker = only_child(supervisors[KEEPER]));
	kill_together(supervisors, victims[COUNT(victims) - 1]);
	EVENTUALLY(!process_alive(worker));
	ck_assert(process_alive(daemon));
	ASSERT_OK(kill(daemon, SIGKILL));
}

START_TEST(pause_reaches_a_daemon)
{
	int family = HAS_DAEMON;
	weft_outcome *outcome;
	weft_scope *scope;
	weft_run *run;
	pid_t daemon;
	char byte;

	become_user(_i);
	run = contained_run();
	ASSERT_OK(pipe(witness));
	weft_keep_fd(run, witness[1]);
	weft_add(run, task_raise_family, &family);
	scope = open_run(run);
	ASSERT_ERRNO(weft_next(scope, &outcome, 0), EAGAIN);
	ck_assert_int_eq(read(witness[0], &byte, 1), 1);
	daemon = only_child(only_child(only_child(only_child(getpid()))));
	weft_pause(scope);
	EVENTUALLY(process_state(daemon) == 'T');
	weft_close(scope);
	ck_assert(!process_alive(daemon));
}

SUITE(LOOP(keeper_is_pid_1_with_a_proc_to_match, USERS), ONCE(ordinary_user_gains_no_capability),
    ONCE(callers_proc_is_left_alone), LOOP(works_with_a_spawner_a_sandbox_and_many_slots, SETTINGS),
    LOOP(runs_nest, USERS), LOOP(background_jobs_are_waited_for_and_daemons_killed, USERS),
    LOOP(refusal_comes_before_any_task, COUNT(refusals)),
    ONCE(probe_leaves_no_child_and_sends_no_signal), LOOP(nothing_survives, (FAMILIES * USERS)),
    ONCE(without_it_a_daemon_survives), LOOP(pause_reaches_a_daemon, USERS))
