/* A libuv loop drives a run, beside a timer and a child process of its own. */
#include "engine/fixture.h"

#ifdef HAVE_UV
#include <uv.h>

enum { TASKS = 200 };

static struct {
	weft_scope *scope;
	uv_poll_t poll;
	uv_timer_t timer;
	uv_process_t child;
	int64_t child_status;
	int submitted, finished, answers[TASKS];
} host;

/* Task 0 ends only when the loop's timer releases it. */
static weft_fn *
task_for(int number)
{
	return number == 0 ? task_gated : number % 10 == 0 ? task_crash : task_index;
}

static void
submit_while_there_is_room(void)
{
	for (; host.submitted < TASKS; host.submitted++) {
		weft_spec spec = { .fn = task_for(host.submitted),
			.tag = &host.answers[host.submitted] };

		if (weft_submit(host.scope, &spec) == -1) {
			ASSERT_ERRNO(-1, EAGAIN);
			return;
		}
	}
}

static void
on_readable(uv_poll_t *poll, int status, int events)
{
	weft_outcome *outcome;

	if (weft_next(host.scope, &outcome, 0) != 1)
		return;
	ASSERT_ENDING(outcome,
	    task_for(outcome->index) == task_crash ? CRASHED(SIGNAL, CRASH_SIGNAL) : COMPLETED);
	++*(int *)outcome->tag;
	weft_outcome_free(outcome);
	submit_while_there_is_room();
	if (++host.finished == TASKS)
		uv_close((uv_handle_t *)poll, NULL);
}

static void
on_timer(uv_timer_t *timer)
{
	release_task(0);
	uv_close((uv_handle_t *)timer, NULL);
}

static void
on_child_exit(uv_process_t *child, int64_t status, int signal)
{
	host.child_status = status;
	uv_close((uv_handle_t *)child, NULL);
}

static void
start_handles(uv_loop_t *loop)
{
	uv_process_options_t options = { on_child_exit, "sh", (char **)SH("exit 7") };

	ck_assert_int_eq(uv_spawn(loop, &host.child, &options), 0);
	ck_assert_int_eq(uv_timer_init(loop, &host.timer), 0);
	ck_assert_int_eq(uv_timer_start(&host.timer, on_timer, 20, 0), 0);
	ck_assert_int_eq(uv_poll_init(loop, &host.poll, weft_fd(host.scope)), 0);
	ck_assert_int_eq(uv_poll_start(&host.poll, UV_READABLE, on_readable), 0);
}

START_TEST(a_libuv_loop_drives_a_run)
{
	uv_loop_t *loop = uv_default_loop();

	host.scope = open_run(new_run(4));
	start_handles(loop);
	submit_while_there_is_room();
	ck_assert_int_eq(uv_run(loop, UV_RUN_DEFAULT), 0);
	weft_close(host.scope);
	ck_assert_int_eq(uv_loop_close(loop), 0);
	ck_assert_int_eq(host.child_status, 7);
	for (int i = 0; i < TASKS; i++)
		ck_assert_int_eq(host.answers[i], 1);
}
END_TEST
#else
START_TEST(a_libuv_loop_drives_a_run)
{
	skip("libuv is not installed");
}
END_TEST
#endif

SUITE(ONCE(a_libuv_loop_drives_a_run))
