/* A task that waits in splice or sendfile keeps its pipe locked, and the scope must get past that.
 */
#include <sys/socket.h>
#include <sys/syscall.h>

#include "engine/fixture.h"

static int
idle_socket(int type)
{
	int ends[2];

	socketpair(AF_UNIX, type, 0, ends);
	return ends[0];
}

static int
print_and_splice(weft_task *task, void *arg)
{
	int socket = idle_socket(SOCK_STREAM);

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

/* As a command, this program makes room in its stdin, and moves the rest into a full socket. */
static __attribute__((constructor)) void
splice_input_if_asked(void)
{
	char bytes[8 * KIB] = "";
	int socket;

	if (getenv("SPLICE_INPUT") == NULL)
		return;
	socket = idle_socket(SOCK_SEQPACKET);
	while (send(socket, bytes, sizeof(bytes), MSG_DONTWAIT) > 0)
		continue;
	raise(SIGSTOP);
	if (read(STDIN_FILENO, bytes, sizeof(bytes)) > 0)
		splice(STDIN_FILENO, NULL, socket, NULL, sizeof(bytes), 0);
	_exit(1);
}

static pid_t
child_of(pid_t parent)
{
	pid_t child;

	EVENTUALLY(process_children(parent, &child, 1) == 1);
	return child;
}

START_TEST(a_command_that_splices_its_input_can_be_stopped)
{
	weft_bytes input = new_pattern(100 * KIB);
	weft_scope *scope = open_run(new_run(1));
	pid_t scope_pid = child_of(getpid()), worker;

	submit_spec(scope,
	    SPEC(.argv = STRINGS("/proc/self/exe"), .environment = STRINGS("SPLICE_INPUT=1"),
	        .input = input));
	worker = child_of(child_of(scope_pid));
	EVENTUALLY(process_state(worker) == 'T');
	stop_process(scope_pid);
	ASSERT_OK(kill(worker, SIGCONT));
	EVENTUALLY(is_in_splice(worker));
	ASSERT_OK(kill(scope_pid, SIGCONT));
	ASSERT_OK(weft_abandon(scope, 0));
	ASSERT_NEXT(scope, 0, ABANDONED(CANCELLED));
	weft_close(scope);
	free((void *)input.data);
}
END_TEST

SUITE(
    ONCE(a_task_in_splice_holds_up_no_other), ONCE(a_command_that_splices_its_input_can_be_stopped))
