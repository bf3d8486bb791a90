#include "fault/cast.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

enum { SMALL = 16, LARGE = 300 << 10, HANG_MS = 30, PATIENCE_SECONDS = 20, WRITE_REFUSED = 99 };

static struct docket {
	struct entry {
		atomic_int runs;
		int outcomes;
		bool must_not_run;
		bool has_died; /* in a kept worker */
	} tasks[CAST_SIZE];
	atomic_bool has_stragglers;
	atomic_flag has_complaint;
	char complaint[512];
} * docket;

static const struct cast *current;
static excuse *excused;
static int fifos[CAST_SIZE];
static char names[CAST_SIZE][2], inputs[LARGE + CAST_SIZE];

void
complain(const char *format, ...)
{
	va_list arguments;

	if (atomic_flag_test_and_set(&docket->has_complaint))
		return;
	va_start(arguments, format);
	vsnprintf(docket->complaint, sizeof(docket->complaint), format, arguments);
	va_end(arguments);
}

/* ---- The parts ---- */

/* A task's input starts with its number. */
static size_t
task_of(weft_bytes input)
{
	return (size_t)(*(const char *)input.data - '0');
}

static void
leave_child(int (*detach)(void))
{
	int ends[2];
	char byte;

	if (pipe(ends) == -1)
		_exit(1);
	if (fork() == 0) {
		detach();
		close(ends[1]);
		hang();
	}
	close(ends[1]);
	read(ends[0], &byte, 1);
	close(ends[0]);
}

static void
breed(void)
{
	if (fork() != 0)
		return;
	for (int generation = 0; generation < 3; generation++)
		fork();
	hang();
}

static void
perform(weft_task *task, enum part part)
{
	if (current->is_in_place != NULL && !current->is_in_place())
		_exit(1);
	if (part == CRASH)
		raise(CRASH_SIGNAL);
	if (part == ABORT && setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 }) == 0)
		abort();
	for (int i = 0; part == NOISY && i < 4; i++)
		write(STDERR_FILENO, inputs, LARGE);
	if (part == BREED)
		breed();
	if (part == DAEMON || part == HANG)
		leave_child(part == DAEMON ? setsid : setpgrp);
	if (part == CANCEL)
		weft_cancel(weft_task_signal(task));
	if (part == HANG || part == CANCEL || part == STAY)
		hang();
	if (part == LODGER && (getenv("LODGER") == NULL || write(PART_DESCRIPTOR, "", 0) == -1))
		_exit(1);
}

/* These three return false if the library refuses. */
static bool
give_by_writing(weft_task *task, weft_bytes value)
{
	return weft_printf(task, "%.1s", (const char *)value.data) != -1 &&
	    weft_write(task, (const char *)value.data + 1, value.size - 1) != -1;
}

/* A small part, a written one and a mapped one. */
static bool
give_in_place(weft_task *task, weft_bytes value)
{
	const char *bytes = value.data;
	char *first, *last;

	if ((first = weft_reserve(task, 1)) == NULL)
		return false;
	*first = *bytes;
	if (weft_write(task, bytes + 1, 1) == -1 ||
	    (last = weft_reserve(task, value.size - 2)) == NULL)
		return false;
	memcpy(last, bytes + 2, value.size - 2);
	return true;
}

static bool
give_answer(weft_task *task, weft_bytes input, bool has_descriptor)
{
	weft_bytes answer;
	int fd = weft_ask(task, (weft_bytes){ input.data, 1 }, &answer);

	if (fd != -1 && (has_descriptor ? fd == 0 || close(fd) == -1 : fd != 0))
		_exit(1);
	return fd != -1 && give_by_writing(task, answer);
}

static bool
give(weft_task *task, enum part part, weft_bytes input)
{
	if (part == ASK || part == BULK_ASK)
		return give_answer(task, input, part == BULK_ASK);
	return part == RESERVE ? give_in_place(task, input) : give_by_writing(task, input);
}

int
cast_function(weft_task *task, void *arg)
{
	weft_bytes input = weft_input(task);
	enum part part = current->parts[task_of(input)];
	int fifo = open(names[task_of(input)], O_WRONLY);

	write(fifo, "x", 1);
	perform(task, part);
	close(fifo);
	if (!give(task, part, input))
		return WRITE_REFUSED;
	return part == FAIL ? FAILURE_CODE : 0;
}

#define SCRIPT(text) "exec 9>$0; printf x >&9; " text

static const char *const scripts[] = {
	[CAT] = SCRIPT("exec cat"),
	[BULK_CAT] = SCRIPT("exec cat"),
	[LODGER_CAT] = SCRIPT(": >&7 && [ $LODGER ] && exec cat"),
	[BACKGROUND] = SCRIPT("exec 8<&0; sleep 0.005 && cat <&8 &"),
	[SLEEP] = SCRIPT("sleep 100; exit 1"),
	[MISSING] = "",
};

static weft_bytes
input_of(size_t task)
{
	enum part part = current->parts[task];
	bool is_large = part == BULK || part == RESERVE || part == BULK_ASK || part == BULK_CAT;

	return (weft_bytes){ inputs + task, is_large ? LARGE : SMALL };
}

void
cast_answer(void *unused, weft_question *question)
{
	size_t task = task_of(question->bytes);

	/* A task that is cut short cannot be answered. */
	if (weft_answer(question, input_of(task),
	        current->parts[task] == BULK_ASK ? STDERR_FILENO : -1) == -1 &&
	    errno != EPIPE)
		judge_error("weft_answer");
}

weft_spec
cast_spec(size_t task)
{
	static const char *const environment[] = { "LODGER=1", "PATH=/usr/bin:/bin", NULL };
	/* The later numbers are likely to be in use in a keeper, or by each other. */
	static const weft_descriptor descriptors[] = { { STDERR_FILENO, PART_DESCRIPTOR },
		{ STDERR_FILENO, 24 }, { STDERR_FILENO, 26 }, { STDERR_FILENO, 15 },
		{ STDERR_FILENO, 13 } };
	static const char *argv[CAST_SIZE][5];
	enum part part = current->parts[task];
	weft_spec spec = { .input = input_of(task) };

	if (part >= CAT)
		spec.argv = memcpy(argv[task],
		    STRINGS(part == MISSING ? "./missing" : "sh", "-c", scripts[part], names[task]),
		    sizeof(argv[task]));
	else
		spec.fn = cast_function;
	if (part == HANG || part == CANCEL || part == SLEEP)
		spec.timeout_ms = current->timeout_ms != 0 ? current->timeout_ms : HANG_MS;
	if (part == LODGER || part == LODGER_CAT) {
		spec.directory = ".";
		spec.environment = environment;
		spec.descriptors = descriptors;
		spec.descriptor_count = COUNT(descriptors);
	}
	return spec;
}

size_t
cast_count(void)
{
	size_t count = 0;

	while (current->parts[count] != 0)
		count++;
	return count;
}

void
cast_add(weft_run *run)
{
	for (size_t task = 0; task < cast_count(); task++) {
		const weft_spec spec = cast_spec(task);

		weft_add_spec(run, &spec);
	}
}

const void *
cast_items(void)
{
	static char items[CAST_SIZE][SMALL];

	for (size_t task = 0; task < CAST_SIZE; task++)
		memcpy(items[task], inputs + task, SMALL);
	return items;
}

static struct ending
ending_of(enum part part)
{
	switch (part) {
	case FAIL:
		return FAILED(FAILURE_CODE);
	case CRASH:
		return CRASHED(SIGNAL, CRASH_SIGNAL);
	case ABORT:
		return CRASHED(SIGNAL, SIGABRT);
	case HANG:
	case CANCEL:
	case STAY:
	case SLEEP:
		return ABANDONED(TIMEOUT);
	case MISSING:
		return NOT_SET_UP(ENOENT);
	default:
		return COMPLETED;
	}
}

/* ---- The judge ---- */

bool
has_processes(size_t task)
{
	ssize_t size;
	char byte;

	while ((size = read(fifos[task], &byte, 1)) == 1)
		docket->tasks[task].runs++;
	return size == -1;
}

bool
has_run(size_t task)
{
	has_processes(task);
	return docket->tasks[task].runs > 0;
}

void
forbid_run(size_t task)
{
	docket->tasks[task].must_not_run = true;
}

void
allow_stragglers(void)
{
	docket->has_stragglers = true;
}

static bool
follows_death(size_t task)
{
	while (task-- > 0)
		if (docket->tasks[task].has_died)
			return true;
	return false;
}

static bool
is_honest(const weft_outcome *outcome, size_t task)
{
	struct ending ending = { outcome->kind, outcome->cause, outcome->code };

	if (ending_problem(outcome, ending_of(current->parts[task])) == NULL)
		return true;
	if (ending_problem(outcome, NEVER_STARTED(STATE_LOST)) == NULL && follows_death(task))
		return true;
	if (outcome->cause == current->stop)
		return outcome->kind == WEFT_ABANDONED || outcome->kind == WEFT_NEVER_STARTED;
	if (ending_problem(outcome, FAILED(WRITE_REFUSED)) == NULL)
		return excused(CRASHED(SYSTEM, ENOMEM));
	/* A keeper that cannot look at its task ends it, as if it had been lost itself. */
	if (outcome->quota_limit != 0 && outcome->quota_reached == 0)
		return excused(CRASHED(SCOPE_LOST, 0));
	return excused(ending);
}

/* A command that is cut short keeps what it had printed, and a function shows nothing. */
static bool
has_right_value(const weft_outcome *outcome, size_t task)
{
	weft_bytes input = input_of(task), value = outcome->value;

	if (value.size > input.size || memcmp(value.data, input.data, value.size) != 0)
		return false;
	if (current->parts[task] == BACKGROUND && outcome->leftovers > 0 && current->stop != 0)
		return true;
	if (outcome->cause == WEFT_CAUSE_RETURNED && outcome->code % FAILURE_CODE == 0)
		return value.size == input.size;
	return value.size == 0 || outcome->code == WRITE_REFUSED || current->parts[task] >= CAT;
}

static const char *
flaw_in(const weft_outcome *outcome, size_t task)
{
	if (docket->tasks[task].outcomes++ > 0)
		return "is its second outcome";
	if (has_processes(task) && !docket->has_stragglers)
		return "came while it had processes";
	if (!is_honest(outcome, task))
		return "has no excuse";
	if (!has_right_value(outcome, task))
		return "has a wrong value";
	if (outcome->kind == WEFT_COMPLETED && !has_run(task))
		return "came though it never ran";
	return NULL;
}

void
judge_outcome(const weft_outcome *outcome, size_t task)
{
	const char *flaw;
	char text[128] = "";

	if (task >= cast_count()) {
		complain("an outcome for task %zu, which does not exist", task);
		return;
	}
	if (outcome->kind == WEFT_NEVER_STARTED)
		forbid_run(task);
	if ((flaw = flaw_in(outcome, task)) == NULL)
		return;
	weft_describe(outcome, text, sizeof(text));
	complain("task %zu: \"%s\" %s", task, text, flaw);
}

static void
judge_reply(const char *call, weft_outcome *outcome, const weft_worker *worker, size_t task)
{
	if (outcome == NULL) {
		judge_error(call);
		forbid_run(task);
		return;
	}
	judge_outcome(outcome, task);
	if (worker != NULL)
		docket->tasks[task].has_died =
		    outcome->kind == WEFT_CRASHED || outcome->kind == WEFT_ABANDONED;
	weft_outcome_free(outcome);
}

bool
judge_call(weft_scope *scope, weft_worker *worker, size_t task)
{
	weft_spec spec = cast_spec(task);

	spec.worker = worker;
	judge_reply("weft_call", weft_call(scope, &spec), worker, task);
	return true;
}

bool
judge_submit(weft_scope *scope, weft_worker *worker, size_t task)
{
	weft_spec spec = cast_spec(task);
	weft_outcome *outcome = NULL;

	spec.worker = worker;
	if (weft_submit(scope, &spec) != -1 && weft_next(scope, &outcome, -1) != 1) {
		if (errno != ENOMEM)
			complain("task %zu has no outcome", task);
		judge_error("weft_next");
		return false;
	}
	judge_reply("weft_submit", outcome, worker, task);
	return true;
}

void
judge_all_accounted(size_t count)
{
	for (size_t task = 0; task < count; task++)
		if (docket->tasks[task].outcomes == 0)
			complain("task %zu has no outcome", task);
}

void
judge_account(const weft_account *account)
{
	for (size_t i = 0; i < weft_count(account); i++) {
		if (weft_at(account, i)->index != i)
			complain("the account is out of order at %zu", i);
		judge_outcome(weft_at(account, i), i);
	}
	judge_all_accounted(cast_count());
}

void
judge_mishap(const weft_outcome *outcome)
{
	char text[128] = "";

	weft_describe(outcome, text, sizeof(text));
	if (!excused((struct ending){ outcome->kind, outcome->cause, outcome->code }))
		complain("\"%s\" has no excuse", text);
}

void
judge_error(const char *call)
{
	int error = errno;

	if (!excused(NOT_SET_UP(error)))
		complain("%s: \"%s\" has no excuse", call, strerror(error));
}

void
judge_refusal(const char *call)
{
	judge_error(call);
	for (size_t task = 0; task < CAST_SIZE; task++)
		forbid_run(task);
}

/* ---- The test's process ---- */

void
cast_open(excuse *is_excused)
{
	excused = is_excused;
	docket = shared_memory(sizeof(*docket));
	for (size_t i = 0; i < sizeof(inputs); i++)
		inputs[i] = (char)('0' + i % 73);
	for (size_t task = 0; task < CAST_SIZE; task++) {
		names[task][0] = inputs[task];
		ASSERT_OK(mkfifo(names[task], 0600));
		ASSERT_OK(fifos[task] = open(names[task], O_RDONLY | O_NONBLOCK));
	}
	ASSERT_OK(prctl(PR_SET_CHILD_SUBREAPER, 1));
	/* In a caller, Check's handler would pass it on to the whole group. */
	signal(SIGTERM, SIG_DFL);
}

static sigset_t
mask_children(int how)
{
	sigset_t children;

	sigemptyset(&children);
	sigaddset(&children, SIGCHLD);
	sigprocmask(how, &children, NULL);
	return children;
}

pid_t
cast_begin(const struct cast *cast, void (*play)(void))
{
	pid_t caller;

	current = cast;
	memset(docket, 0, sizeof(*docket));
	if ((caller = fork()) == -1)
		ck_abort_msg("fork: %s", strerror(errno));
	if (caller != 0)
		return caller;
	mask_children(SIG_UNBLOCK);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	play();
	_exit(0);
}

bool
cast_outwait(pid_t pid, int *status)
{
	const sigset_t children = mask_children(SIG_BLOCK);
	pid_t reaped;

	while ((reaped = waitpid(-1, status, WNOHANG)) != pid && reaped != -1)
		if (reaped == 0 &&
		    sigtimedwait(&children, NULL, &(struct timespec){ PATIENCE_SECONDS }) == -1 &&
		    errno == EAGAIN)
			return false;
	return true;
}

/* A child's number is safe to signal, and each death hands its own children over. */
void
cast_kill_all(void)
{
	pid_t child;

	while (process_children(getpid(), &child, 1) > 0) {
		kill(child, SIGKILL);
		waitpid(child, NULL, 0);
	}
}

const char *
cast_end(void)
{
	if (docket->complaint[0] == '\0' && !cast_outwait(-1, NULL))
		complain("a process outlived the caller");
	if (docket->complaint[0] != '\0')
		cast_kill_all();
	for (size_t task = 0; task < CAST_SIZE; task++) {
		const struct entry *entry = &docket->tasks[task];

		if (has_run(task) && (entry->runs > 1 || entry->must_not_run))
			complain("task %zu ran %d times, and %s", task, entry->runs,
			    entry->must_not_run ? "is said never to have" : "may run once");
	}
	return docket->complaint[0] != '\0' ? docket->complaint : NULL;
}
