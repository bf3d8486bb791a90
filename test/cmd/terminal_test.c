/* weft(1) as the foreground job of a terminal. */
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <pty.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <termios.h>

#include "support/process.h"
#include "weft.h"

#define AWAIT "await() { until [ -e \"$1\" ]; do sleep 0.01; done; }; "

/* What the process that plays the user's shell knows. */
struct job_control {
	_Atomic pid_t weft;
	_Atomic int stops, status;
};

static struct job_control *control;
static pid_t shell;
static int terminal;
static char transcript[1 << 20];
static size_t transcript_size;

static void
put_weft_on_path(void)
{
	char self[PATH_MAX], path[2 * PATH_MAX];

	ck_assert_ptr_nonnull(realpath("/proc/self/exe", self));
	snprintf(path, sizeof(path), "%s/../..:%s", dirname(self), getenv("PATH"));
	setenv("PATH", path, 1);
	setenv("TERM", "xterm", 1);
}

static _Noreturn void
become_foreground_job(const char *command)
{
	setpgid(0, 0);
	signal(SIGTTOU, SIG_IGN);
	tcsetpgrp(STDIN_FILENO, getpid());
	for (int number = 1; number < NSIG; number++)
		signal(number, SIG_DFL);
	control->weft = getpid();
	execl("/bin/sh", "sh", "-c", command, NULL);
	_exit(127);
}

/* A job cannot be suspended unless its parent is in the same session. */
static _Noreturn void
play_shell(const char *command)
{
	pid_t job = fork();
	int status = -1;

	if (job == 0)
		become_foreground_job(command);
	while (waitpid(job, &status, WUNTRACED) == job && WIFSTOPPED(status))
		control->stops++;
	control->status = status;
	_exit(0);
}

static void
start(unsigned short columns, const char *command)
{
	put_weft_on_path();
	control = shared_memory(sizeof(*control));
	shell =
	    forkpty(&terminal, NULL, NULL, &(struct winsize){ .ws_row = 24, .ws_col = columns });
	ck_assert_int_ne(shell, -1);
	if (shell == 0)
		play_shell(command);
}

static bool
read_more(void)
{
	ssize_t size =
	    read(terminal, transcript + transcript_size, sizeof(transcript) - 1 - transcript_size);

	transcript_size += size > 0 ? (size_t)size : 0;
	return size > 0;
}

static void
expect(const char *text)
{
	while (strstr(transcript, text) == NULL)
		ck_assert_msg(read_more(), "no <%s> in <%.2000s>", text, transcript);
}

static void
type(const char *keys)
{
	ck_assert_int_eq(write(terminal, keys, strlen(keys)), strlen(keys));
}

static int
finish(void)
{
	while (read_more())
		continue;
	ck_assert_int_eq(waitpid(shell, NULL, 0), shell);
	return control->status;
}

static void
assert_interrupted(void)
{
	int status = finish();

	ck_assert_msg(WIFSIGNALED(status) && WTERMSIG(status) == SIGINT, "status %#x", status);
}

static void
touch(const char *name)
{
	ck_assert_int_eq(close(creat(name, 0600)), 0);
}

/* The number that a job printed after "pid ". */
static pid_t
printed_pid(void)
{
	expect(" up");
	return (pid_t)strtol(strstr(transcript, "pid ") + strlen("pid "), NULL, 10);
}

/* What stays on the screen, with each line ending in '|'.  No line may ever reach the margin. */
static const char *
screen(size_t columns)
{
	static char lines[4096];
	size_t start = 0, end = 0;

	for (const char *at = transcript; *at != '\0' && end < sizeof(lines) - 1; at++) {
		if (strncmp(at, "\r\033[K", 4) == 0) {
			end = start;
			at += 3;
		} else if (*at == '\n') {
			lines[end++] = '|';
			start = end;
		} else if (*at != '\r') {
			lines[end++] = *at;
		}
		ck_assert_uint_lt(end - start, columns);
	}
	lines[end] = '\0';
	return lines;
}

START_TEST(a_job_that_traps_the_interrupt_runs_again)
{
	const char *command =
	    "exec weft -j1 --joblog log --resume --shell '[ -e {} ] && echo again "
	    "&& exit; touch {}; trap \"exit 0\" INT TERM; echo up; "
	    "sleep 99 & wait' ::: a";

	start(80, command);
	expect("up");
	type("\003");
	assert_interrupted();
	expect("weft: 1 job: 0 completed, 1 abandoned");
	start(80, command);
	expect("again");
	ck_assert_int_eq(finish(), 0);
}
END_TEST

START_TEST(a_second_interrupt_kills_at_once)
{
	pid_t job;

	start(80,
	    "exec weft -j1 --grace 1h --shell 'trap \"echo deaf\" TERM; echo pid $$ up; "
	    "while :; do sleep 1; done; : {}' ::: a b");
	job = printed_pid();
	type("\003");
	expect("deaf");
	ck_assert(process_alive(job));
	type("\003");
	assert_interrupted();
	expect("2 jobs: 0 completed, 1 abandoned, 1 never started");
	ck_assert(!process_alive(job));
}
END_TEST

START_TEST(suspended_jobs_do_not_time_out)
{
	pid_t job;

	ck_assert_int_eq(mkfifo("go", 0600), 0);
	start(80, "exec weft -j1 --timeout 2 --shell 'echo pid $$ up; : <{}' ::: go");
	job = printed_pid();
	type("\032");
	EVENTUALLY(control->stops == 1 && process_state(job) == 'T');
	usleep(2200 * 1000);
	ck_assert_int_eq(kill(control->weft, SIGCONT), 0);
	ck_assert_int_eq(close(open("go", O_WRONLY)), 0);
	ck_assert_int_eq(finish(), 0);
}
END_TEST

START_TEST(a_lost_terminal_ends_the_jobs)
{
	pid_t job;

	start(80, "exec weft -j1 --shell 'echo pid $$ up; exec sleep' ::: 99");
	job = printed_pid();
	close(terminal);
	EVENTUALLY(!process_alive(job) && !process_alive(control->weft));
}
END_TEST

START_TEST(typed_items_run_at_once)
{
	start(80, "exec weft echo got");
	expect("reading items from the terminal");
	type("one\n");
	expect("got one");
	type("\004");
	ck_assert_int_eq(finish(), 0);
}
END_TEST

static const struct {
	unsigned short columns;
	const char *midway;
} WIDTHS[] = {
	{ 120, "......] 2/3 done, 1 failed, 1 running, " },
	{ 60, "\033[K2/3 done, 1 failed, 1 running, " },
	{ 20, "\033[K2/3 F1 R1 " },
};

START_TEST(the_bar_fits_and_leaves_output_whole)
{
	start(WIDTHS[_i].columns,
	    "exec weft -j1 --bar --halt soon,success=2 --shell '" AWAIT
	    "[ {} != c ] || await go; printf {}; sleep 0.25; echo {}; [ {} != b ]' ::: a b c");
	expect(WIDTHS[_i].midway);
	touch("go");
	ck_assert_int_eq(finish(), 0);
	for (char *at = transcript; (at = strstr(at, "weft: ")) != NULL;)
		memmove(at, strchr(at, '\n') + 1, strlen(strchr(at, '\n')));
	ck_assert_msg(strncmp(screen(WIDTHS[_i].columns), "aa|bb|cc|", 9) == 0, "%s", screen(999));
	ck_assert_ptr_nonnull(strstr(screen(WIDTHS[_i].columns), "3/3"));
}
END_TEST

START_TEST(a_dry_run_shows_no_control_bytes)
{
	start(80, "exec weft --dry-run echo ::: '\033[2J\n'");
	ck_assert_int_eq(finish(), 0);
	ck_assert_str_eq(screen(80), "echo $'\\033[2J\\n'|");
}
END_TEST

/* ---- A single command ---- */

static const char *const CONFINEMENTS[] = { "", "--sandbox" };

static void
start_once(const char *confinement, const char *arguments)
{
	char command[512];

	if (*confinement != '\0' &&
	    !(weft_probe(WEFT_FEATURE_SECCOMP) && weft_probe(WEFT_FEATURE_LANDLOCK)))
		skip("no seccomp or no Landlock");
	snprintf(command, sizeof(command), "export OUTER=$(tty); exec weft --once %s %s",
	    confinement, arguments);
	start(80, command);
}

/* Whether the user's terminal edits lines, echoes, makes signals and adds CRs, as it did at first.
 */
static bool
is_cooked(void)
{
	struct termios now;

	ck_assert_int_eq(tcgetattr(terminal, &now), 0);
	return (~now.c_lflag & (ICANON | ECHO | ISIG)) == 0 && (now.c_oflag & OPOST) != 0;
}

static void
assert_exits_cooked(int code)
{
	ck_assert_int_eq(finish(), W_EXITCODE(code, 0));
	ck_assert(is_cooked());
}

START_TEST(a_single_job_has_its_own_terminal)
{
	start_once(CONFINEMENTS[_i],
	    "--env OUTER sh -c '[ $(tty) != $OUTER ] && stty -echo && echo up >/dev/tty && "
	    "read word && echo got ${#word}; exit 3'");
	expect("up");
	EVENTUALLY(!is_cooked());
	type("secret\r");
	assert_exits_cooked(3);
	ck_assert_str_eq(screen(80), "up|got 6|");
}
END_TEST

START_TEST(a_confined_job_changes_no_other_terminal)
{
	start_once("--sandbox", "--env OUTER sh -c 'stty tostop <$OUTER || exit 3'");
	assert_exits_cooked(3);
	start_once(
	    "--sandbox", "--env OUTER --allow-write $OUTER sh -c 'stty tostop <$OUTER || exit 3'");
	assert_exits_cooked(3);
}
END_TEST

START_TEST(an_interrupt_ends_a_single_job_and_weft)
{
	start_once(CONFINEMENTS[_i], "--retries 3 sh -c 'echo up; exec sleep 99'");
	expect("up");
	EVENTUALLY(!is_cooked());
	type("\003");
	assert_interrupted();
	ck_assert(is_cooked());
}
END_TEST

START_TEST(a_single_job_may_catch_the_interrupt)
{
	start_once(
	    CONFINEMENTS[_i], "sh -c 'trap \"exit 7\" INT; echo up; while :; do sleep 0.01; done'");
	expect("up");
	type("\003");
	assert_exits_cooked(7);
}
END_TEST

START_TEST(a_single_job_is_suspended_with_weft)
{
	start_once(CONFINEMENTS[_i], "sh -c 'echo pid $$ up; read word; echo got $word'");
	pid_t job = printed_pid();

	EVENTUALLY(!is_cooked());
	type("\032");
	EVENTUALLY(control->stops == 1 && process_state(job) == 'T');
	ck_assert(is_cooked());
	ck_assert_int_eq(kill(control->weft, SIGCONT), 0);
	type("it\r");
	expect("got it");
	assert_exits_cooked(0);
}
END_TEST

START_TEST(a_single_job_learns_of_a_new_size)
{
	start_once(CONFINEMENTS[_i],
	    "sh -c 'trap \"stty size; exit\" WINCH; stty size; while :; do sleep 0.01; done'");
	expect("24 80");
	ck_assert_int_eq(
	    ioctl(terminal, TIOCSWINSZ, &(struct winsize){ .ws_row = 30, .ws_col = 100 }), 0);
	expect("30 100");
	assert_exits_cooked(0);
}
END_TEST

START_TEST(the_terminal_is_restored_after_a_killed_job)
{
	start_once(CONFINEMENTS[_i],
	    "sh -c 'stty raw -echo; printf \"\\033[?1049h\\033[?25lpid $$ up\"; exec sleep 99'");
	ck_assert_int_eq(kill(printed_pid(), SIGKILL), 0);
	assert_exits_cooked(128 + SIGKILL);
	expect(" up\033[?1049l\033[?25h\r");
	expect("\nweft: crashed: signal 9");
}
END_TEST

START_TEST(a_single_job_in_a_pipeline_gets_the_keys_that_it_asks_for)
{
	start_once(CONFINEMENTS[_i],
	    "sh -c 'echo up >&2; read word </dev/tty; echo $word' </dev/null | tr a-z A-Z");
	expect("up");
	type("word\r");
	expect("WORD");
	assert_exits_cooked(0);
}
END_TEST

#define CONFINED_OR_NOT(test) LOOP(test, COUNT(CONFINEMENTS))

SUITE(ONCE(a_job_that_traps_the_interrupt_runs_again), ONCE(a_second_interrupt_kills_at_once),
    ONCE(suspended_jobs_do_not_time_out), ONCE(a_lost_terminal_ends_the_jobs),
    ONCE(typed_items_run_at_once), LOOP(the_bar_fits_and_leaves_output_whole, COUNT(WIDTHS)),
    ONCE(a_dry_run_shows_no_control_bytes), CONFINED_OR_NOT(a_single_job_has_its_own_terminal),
    ONCE(a_confined_job_changes_no_other_terminal),
    CONFINED_OR_NOT(an_interrupt_ends_a_single_job_and_weft),
    CONFINED_OR_NOT(a_single_job_may_catch_the_interrupt),
    CONFINED_OR_NOT(a_single_job_is_suspended_with_weft),
    CONFINED_OR_NOT(a_single_job_learns_of_a_new_size),
    CONFINED_OR_NOT(the_terminal_is_restored_after_a_killed_job),
    CONFINED_OR_NOT(a_single_job_in_a_pipeline_gets_the_keys_that_it_asks_for))
