/* A task that waits in splice or sendfile keeps its pipe locked, and the scope must get past that. */
#include <sys/socket.h>
#include <sys/syscall.h>

#include "engine/fixture.h"

/* Should the scope get stuck after all, the socket's timeout sets it free. */
static int
idle_socket(void)
{
	const struct timeval bound = { .tv_sec = HANG_SECONDS };
	int ends[2];

	socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
	setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &bound, sizeof(bound));
	setsockopt(ends[0], SOL_SOCKET, SO_SNDTIMEO, &bound, sizeof(bound));
	return ends[0];
}

static int
print_and_splice(weft_task *task, void *arg)
{
	int socket = idle_socket();

	task_gated(task, arg);
	if (write(STDOUT_FILENO, "before\n", 7) != 7)
		return errno;
	return (int)splice(socket, NULL, STDOUT_FILENO, NULL, 100, 0);
}

static bool
is_in_splice(pid_t pid)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/syscall", pid);
	return strtol(file_text(path).data, NULL, 10) == SYS_splice;
}

/* The scope is held meanwhile, so that it comes to the pipe only when that is locked. */
static void
lock_the_pipe_of_task_0(void)
{
	pid_t worker = await_start(0), scope = scope_of(0);

	stop_process(scope);
	release_task(0);
	EVENTUALLY(is_in_splice(worker));
	ASSERT_OK(kill(scope, SIGCONT));
}

START_TEST(a_task_in_splice_holds_up_no_other)
{
	weft_run *run = new_run(2);
	weft_outcome *outcome;
	weft_scope *scope;

	ASSERT_OK(weft_route_output(run, WEFT_ROUTE_CAPTURE, WEFT_ROUTE_INHERIT));
	scope = open_run(run);
	submit_spec(scope, SPEC(.fn = print_and_splice));
	lock_the_pipe_of_task_0();
	submit_spec(scope, SPEC(.fn = task_hang, .timeout_ms = SHORT_MS));
	ASSERT_NEXT(scope, 1, ABANDONED(TIMEOUT));
	/* It has noticed nothing. */
	EVENTUALLY(is_in_splice(roll->task[0].pid) && process_state(roll->task[0].pid) == 'S');
	ASSERT_OK(weft_abandon(scope, 0));
	ASSERT_ENDING(outcome = next_outcome(scope), ABANDONED(CANCELLED));
	ASSERT_TEXT(outcome->output, "before\n");
	weft_outcome_free(outcome);
	weft_close(scope);
}
END_TEST

/* As a command, this program moves its input into a socket that nobody reads. */
static __attribute__((constructor)) void
splice_input_if_asked(void)
{
	int socket;

	if (getenv("SPLICE_INPUT") == NULL)
		return;
	socket = idle_socket();
	while (splice(STDIN_FILENO, NULL, socket, NULL, 4096, 0) > 0)
		continue;
	_exit(1);
}

START_TEST(a_command_that_splices_its_input_still_times_out)
{
	weft_bytes input = new_pattern(8 * MIB);
	char *self = realpath("/proc/self/exe", NULL);

	for (int i = 0; i < 5; i++)
		ASSERT_ONE(new_run(1), SPEC(.argv = STRINGS(self), .environment = STRINGS("SPLICE_INPUT=1"), .input = input, .timeout_ms = SHORT_MS), ABANDONED(TIMEOUT), "");
	free((void *)input.data);
	free(self);
}
END_TEST

SUITE(ONCE(a_task_in_splice_holds_up_no_other), ONCE(a_command_that_splices_its_input_still_times_out))
