/* Maps: their bounds, their order and how they end. */
#include <pthread.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "stream/fixture.h"

enum { MANY = 40 };

static const struct {
	bool is_unordered;
	int limit, buffer; /* as set */
	int workers, ahead;
} shapes[] = {
	{ false, 0, 0, 4, 16 },
	{ false, 2, 5, 2, 5 },
	{ false, 20, 0, 20, 20 },
	{ false, 1, 1, 1, 1 },
	{ true, 0, 0, 4, 4 },
	{ true, 3, 9, 3, 3 },
};

static int wanted_peak;

static int
release_at_the_peak(void)
{
	for (int ms = 0; ms < LONG_MS && roll->waiting < wanted_peak; ms++)
		usleep(1000);
	settle();
	release_all();
	return 0;
}

START_TEST(workers_and_read_ahead_are_reached_and_kept)
{
	struct counter *counter = new_counter(ENDLESS, THEN_END);
	weft_stream *map = mappers[shapes[_i].is_unordered](
	    stream_of(counter), task_gated, NULL, bounds(shapes[_i].limit, shapes[_i].buffer));
	pid_t releaser;

	ck_assert_uint_eq(counter->pulls, 0);
	ASSERT_NO_CHILDREN();
	wanted_peak = shapes[_i].workers;
	releaser = fork_caller(release_at_the_peak);
	for (size_t delivered = 0; delivered < MANY; delivered++) {
		skip_elements(map, 1);
		ck_assert_uint_eq(counter->pulls, delivered + (size_t)shapes[_i].ahead);
	}
	ck_assert_int_eq(exit_status(releaser), 0);
	ck_assert_int_eq(roll->peak, shapes[_i].workers);
	weft_stream_close(map);
	assert_closed_once(counter);
}
END_TEST

/* The first is stuck until all that fit in the buffer have run, and reports how far reading got. */
static int
task_stuck_first(weft_task *task, void *counter)
{
	if (weft_index(task) > 0)
		return task_echo(task, NULL);
	for (int ms = 0; ms < LONG_MS && roll->starts < WEFT_DEFAULT_MAX_BUFFER - 1; ms++)
		usleep(1000);
	settle();
	return weft_printf(task, "%zu", (size_t)((struct counter *)counter)->pulls);
}

START_TEST(a_stuck_first_element_holds_up_an_endless_source)
{
	struct counter *counter = new_counter(ENDLESS, THEN_END);
	weft_stream *map =
	    weft_map_ordered(stream_of(counter), task_stuck_first, counter, bounds(0, 0));

	ASSERT_READS(map, 3, "16 1 2");
	weft_stream_close(map);
}
END_TEST

static int
task_after_the_next(weft_task *task, void *last)
{
	size_t index = weft_index(task);
	const struct roll_entry *next = &roll->task[index + 1];

	sign_in(task);
	while (index < *(size_t *)last && (next->pid == 0 || process_state(next->pid) != 0))
		usleep(1000);
	return task_echo(task, NULL);
}

START_TEST(an_ordered_map_keeps_the_order_of_tasks_that_finish_in_reverse)
{
	ASSERT_REST(
	    weft_map_ordered(letters("abcd"), task_after_the_next, &(size_t){ 3 }, bounds(4, 0)),
	    "a b c d end");
}
END_TEST

START_TEST(an_unordered_map_follows_the_finishing_order)
{
	weft_stream *map = weft_map_unordered(letters("abcd"), task_gated, NULL, bounds(4, 0));

	for (size_t index = 4; index-- > 0;) {
		weft_outcome *element;

		release_task(index);
		element = next_element(map);
		ck_assert_uint_eq(element->index, index);
		ck_assert_ptr_null(element->tag);
		weft_outcome_free(element);
	}
	ASSERT_REST(map, "end");
}
END_TEST

static int
task_count_calls(weft_task *task, void *arg)
{
	static int calls;

	return weft_printf(task, "%d", ++calls);
}

START_TEST(each_element_has_a_fresh_process_unless_reuse_is_set)
{
	weft_run *settings = bounds(1, 0);

	ASSERT_REST(weft_map_ordered(numbers(4), task_count_calls, NULL, settings), "1 1 1 1 end");
	weft_reuse(settings, 3);
	ASSERT_REST(weft_map_ordered(numbers(4), task_count_calls, NULL, settings), "1 2 3 1 end");
	ASSERT_REST(weft_map_ordered(letters("abc"), task_crash_on_b, NULL, settings),
	    "a <crashed signal> c end");
}
END_TEST

static size_t
resident_kib(pid_t pid)
{
	return (size_t)status_field(pid, "RssAnon:");
}

START_TEST(reused_workers_pass_many_elements_through_flat_memory)
{
	enum { BUFFER = 256, WARM = 5000, ALL = 50000, SLACK_KIB = 512 };
	struct counter *counter = new_counter(ALL, THEN_END);
	weft_run *settings = bounds(2, BUFFER);
	size_t sum = 0, caller = 0, scope = 0;
	weft_outcome *element;
	weft_stream *map;
	bool is_sound = true;

	weft_reuse(settings, ALL);
	map = mappers[_i](stream_of(counter), task_echo, NULL, settings);
	for (size_t i = 0; i < ALL && weft_stream_next(map, &element) == 1; i++) {
		is_sound &= strtoul(element->value.data, NULL, 10) == element->index &&
		    counter->pulls <= i + BUFFER && (i > 0 || counter->pulls == BUFFER);
		sum += element->index;
		weft_outcome_free(element);
		if (i == WARM) {
			caller = resident_kib(getpid());
			scope = resident_kib(scope_of(0));
		}
	}
	ck_assert(is_sound);
	ck_assert_uint_eq(sum, (size_t)ALL * (ALL - 1) / 2);
#ifndef __SANITIZE_ADDRESS__ /* which holds freed memory back */
	ck_assert_uint_le(resident_kib(getpid()), caller + SLACK_KIB);
#endif
	ck_assert_uint_gt(caller, 0);
	ck_assert_uint_le(resident_kib(scope_of(0)), scope + SLACK_KIB);
	ASSERT_REST(map, "end");
}
END_TEST

START_TEST(tasks_that_exit_do_not_rewind_the_callers_file)
{
	FILE *file = fopen("lines", "w+");

	for (int i = 0; i < 1000; i++)
		fprintf(file, "line %d\n", i);
	rewind(file);
	ck_assert_int_eq(getc(file), 'l');
	ck_assert_int_eq(
	    weft_each_ordered(weft_stream_new(pull_line, NULL, file), task_exit, NULL, NULL), 1000);
	fclose(file);
}
END_TEST

START_TEST(each_counts_what_did_not_complete)
{
	ssize_t (*each)(weft_stream *, weft_fn *, void *, const weft_run *) =
	    _i == 0 ? weft_each_ordered : weft_each_unordered;
	struct counter *broken = new_counter(2, THEN_ERROR);

	ck_assert_int_eq(each(letters("abcb"), task_crash_on_b, NULL, bounds(0, 0)), 2);
	ck_assert_int_eq(roll->starts, 4);
	ck_assert_int_eq(each(letters(""), task_fail, NULL, NULL), 0);
	ASSERT_ERRNO(each(stream_of(broken), task_echo, NULL, NULL), EDOM);
	ck_assert_int_eq(roll->starts, 6);
	assert_closed_once(broken);
	ASSERT_ERRNO(
	    each(letters("abc"), task_crash_on_b, NULL, cancelling_siblings(1)), ECANCELED);
	ASSERT_NO_CHILDREN();
}
END_TEST

static void *
each_hanging(void *source)
{
	weft_each_ordered(source, task_hang, NULL, NULL);
	return NULL;
}

START_TEST(a_cancelled_thread_ends_its_each)
{
	struct counter *counter = new_counter(1, THEN_END);
	pthread_t thread;

	roll_open();
	ck_assert_int_eq(pthread_create(&thread, NULL, each_hanging, stream_of(counter)), 0);
	await_start(0);
	ck_assert_int_eq(pthread_cancel(thread), 0);
	ck_assert_int_eq(pthread_join(thread, NULL), 0);
	ASSERT_DEAD(roll->task[0].pid);
	ASSERT_NO_CHILDREN();
	assert_closed_once(counter);
}
END_TEST

START_TEST(a_timeout_is_an_element)
{
	weft_run *settings = bounds(1, 0);

	weft_timeout(settings, 20);
	ASSERT_REST(mappers[_i](numbers(2), task_hang, NULL, settings),
	    "<abandoned timeout> <abandoned timeout> end");
}
END_TEST

START_TEST(work_under_way_comes_before_a_sources_error)
{
	weft_stream *source = stream_of(new_counter(3, THEN_ERROR));

	ASSERT_REST(mappers[_i](source, task_echo, NULL, bounds(1, 0)), "0 1 2 EDOM");
}
END_TEST

START_TEST(cancel_siblings_never_ends_cleanly)
{
	weft_run *settings = cancelling_siblings(1);

	ASSERT_REST(mappers[_i](letters("abcd"), task_crash_on_b, NULL, settings),
	    "a <crashed signal> ECANCELED");
	ck_assert_int_eq(roll->starts, 2);
	ASSERT_REST(mappers[_i](letters("ab"), task_crash_on_b, NULL, settings),
	    "a <crashed signal> ECANCELED");
	ASSERT_REST(mappers[_i](shell_lines("echo a; false", NULL), task_upper, NULL, settings),
	    "A <failed returned> ECANCELED");
}
END_TEST

static int
task_hang_or_fail(weft_task *task, void *arg)
{
	if (weft_index(task) == 0)
		return task_hang(task, arg);
	while (roll->starts == 0)
		usleep(1000);
	return task_fail(task, arg);
}

START_TEST(a_failure_stops_an_earlier_element_that_hangs)
{
	ASSERT_REST(
	    weft_map_ordered(numbers(ENDLESS), task_hang_or_fail, NULL, cancelling_siblings(2)),
	    "<abandoned sibling> <failed returned> ECANCELED");
}
END_TEST

/* A source of lines from a descriptor, in each of the wrappings that must not hold results back. */
static weft_stream *
idle_source(int kind, int *writer)
{
	if (kind == 1) {
		ASSERT_OK(mkfifo("fifo", 0600));
		ASSERT_OK(*writer = open("fifo", O_RDWR | O_CLOEXEC));
		return shell_lines("cat fifo", NULL);
	}
	if (kind == 2)
		return weft_map_ordered(pipe_lines(writer), task_echo, NULL, NULL);
	return kind == 3 ? weft_merge(STREAMS(pipe_lines(writer)), NULL) : pipe_lines(writer);
}

START_TEST(results_flow_while_the_source_is_idle)
{
	int writer;
	weft_stream *map = weft_map_ordered(idle_source(_i, &writer), task_upper, NULL, NULL);

	write_text(writer, "a\nb");
	ASSERT_READS(map, 1, "A");
	write_text(writer, "c\n");
	ASSERT_READS(map, 1, "BC");
	close(writer);
	ASSERT_REST(map, "end");
}
END_TEST

static weft_signal *late_signal;

static int
cancel_soon(void)
{
	usleep(30000);
	weft_cancel(late_signal);
	return 0;
}

START_TEST(a_cancel_ends_a_map_of_an_idle_source_and_its_processes)
{
	weft_run *settings = bounds(0, 0);
	weft_stream *map;
	pid_t canceller;
	int writer;

	late_signal = add_signal(settings);
	map = weft_map_unordered(idle_source(_i, &writer), task_upper, NULL, settings);
	write_text(writer, "a\n");
	ASSERT_READS(map, 1, "A");
	canceller = fork_caller(cancel_soon);
	ASSERT_READS(map, 1, "ECANCELED");
	ck_assert_int_eq(exit_status(canceller), 0);
	ASSERT_NO_CHILDREN();
	ASSERT_REST(map, "ECANCELED");
}
END_TEST

START_TEST(the_deadline_ends_an_idle_or_endless_map)
{
	weft_run *settings = bounds(0, 0);
	int writer;

	weft_deadline(settings, SHORT_MS);
	ASSERT_REST(mappers[_i](pipe_lines(&writer), task_echo, NULL, settings), "ETIMEDOUT");
	weft_deadline(settings, 20);
	ASSERT_ENDS(mappers[_i](numbers(ENDLESS), task_echo, NULL, settings), "ETIMEDOUT");
	ASSERT_ENDS(mappers[_i](numbers(1), task_hang, NULL, settings), "ETIMEDOUT");
}
END_TEST

START_TEST(a_stopped_map_accounts_for_what_it_has_read)
{
	weft_run *settings = bounds(1, 3);
	weft_signal *signal = add_signal(settings);
	struct counter *counter = new_counter(ENDLESS, THEN_END);
	weft_stream *map = weft_map_ordered(stream_of(counter), task_gated, NULL, settings);

	release_task(0);
	ASSERT_READS(map, 1, "0");
	await_start(1);
	weft_cancel(signal);
	ASSERT_REST(map, "<abandoned cancelled> <never-started cancelled> ECANCELED");
	ck_assert_uint_eq(counter->pulls, 3);
	ASSERT_REST(weft_map_ordered(stream_of(counter), task_gated, NULL, settings), "ECANCELED");
	ck_assert_uint_eq(counter->pulls, 3);
}
END_TEST

START_TEST(a_lost_scope_is_no_clean_end)
{
	int writer;
	weft_stream *map = weft_map_ordered(pipe_lines(&writer), task_gated, NULL, bounds(0, 0));

	write_text(writer, _i == 0 ? "a\n" : "a\nb\n");
	release_task(0);
	ASSERT_READS(map, 1, "0");
	ASSERT_OK(kill(scope_of((size_t)_i), SIGKILL));
	ASSERT_REST(map, _i == 0 ? "EPIPE" : "<crashed scope-lost> EPIPE");
}
END_TEST

/* Yields one large item, and then blocks until that has reached a task. */
static int
pull_large_then_block(void *pattern, weft_bytes *item)
{
	static int pulls;

	if (pulls++ > 0)
		return await_start(0) == 0;
	*item = *(weft_bytes *)pattern;
	return 1;
}

START_TEST(what_was_read_runs_while_a_pull_blocks)
{
	weft_bytes pattern = new_pattern(4 * MIB);
	weft_stream *map = weft_map_ordered(
	    weft_stream_new(pull_large_then_block, NULL, &pattern), task_echo, NULL, bounds(0, 0));
	weft_outcome *element = next_element(map);

	ck_assert(is_pattern(element->value, 4 * MIB));
	weft_outcome_free(element);
	ASSERT_REST(map, "end");
	free((void *)pattern.data);
}
END_TEST

START_TEST(an_item_too_large_for_a_task_is_an_element)
{
	size_t size = WEFT_MAX_INPUT_BYTES + 1;
	void *items = mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	weft_stream *map =
	    weft_map_ordered(weft_stream_array(items, 1, size), task_echo, NULL, NULL);
	weft_outcome *element = next_element(map);

	ASSERT_ENDING(element, NOT_SET_UP(E2BIG));
	weft_outcome_free(element);
	ASSERT_REST(map, "end");
}
END_TEST

START_TEST(an_early_close_leaves_nothing)
{
	size_t descriptors = process_descriptors(getpid());
	struct counter *counter = new_counter(ENDLESS, THEN_END);
	weft_stream *map = mappers[_i](stream_of(counter), task_leaving_daemon, NULL, bounds(2, 0));

	release_task(0);
	ASSERT_READS(map, 1, "0");
	await_start(1);
	weft_stream_close(map);
	ASSERT_DEAD(roll->task[1].pid);
	ASSERT_DEAD(roll->task[1].offspring);
	ASSERT_NO_CHILDREN();
	ck_assert_uint_eq(process_descriptors(getpid()), descriptors);
	assert_closed_once(counter);
}
END_TEST

static weft_stream *shared_map;

static int
pull_and_close_a_copy(void)
{
	weft_outcome *element;
	bool is_refused = weft_stream_next(shared_map, &element) == -1 && errno == EPERM;

	weft_stream_close(shared_map);
	return !is_refused;
}

START_TEST(a_forked_copy_can_only_close_and_the_map_goes_on)
{
	shared_map = weft_map_ordered(letters("abc"), task_gated, NULL, bounds(1, 0));
	release_task(0);
	ASSERT_READS(shared_map, 1, "0");
	ck_assert_int_eq(exit_status(fork_caller(pull_and_close_a_copy)), 0);
	release_all();
	ASSERT_REST(shared_map, "1 2 end");
}
END_TEST

START_TEST(a_forked_copy_is_refused_after_any_number_of_pulls)
{
	shared_map = numbers(1001);
	skip_elements(shared_map, 1000);
	ck_assert_int_eq(exit_status(fork_caller(pull_and_close_a_copy)), 0);
	ASSERT_REST(shared_map, "1000 end");
}
END_TEST

START_TEST(a_map_of_a_running_source_belongs_to_that_sources_process)
{
	weft_stream *lines = shell_lines("seq 3", NULL);

	ASSERT_READS(lines, 1, "1");
	shared_map = weft_map_ordered(lines, task_echo, NULL, NULL);
	ck_assert_int_eq(exit_status(fork_caller(pull_and_close_a_copy)), 0);
	ASSERT_REST(shared_map, "2 3 end");
}
END_TEST

static int
task_print(weft_task *task, void *arg)
{
	return fputs(weft_input(task).data, stdout) == EOF;
}

static void
note_event(void *seen, const weft_event *event)
{
	if (event->tag == NULL && event->piece.size == 1)
		((char *)seen)[event->index] = *(const char *)event->piece.data;
}

START_TEST(live_output_reaches_the_watcher)
{
	weft_run *settings = bounds(0, 0);
	char seen[4] = "";

	weft_route_output(settings, WEFT_ROUTE_LIVE, WEFT_ROUTE_DEFAULT);
	weft_watch(settings, note_event, seen);
	ck_assert_int_eq(weft_each_unordered(letters("abc"), task_print, NULL, settings), 0);
	ck_assert_str_eq(seen, "abc");
}
END_TEST

START_TEST(bad_settings_are_refused_and_the_source_is_closed)
{
	weft_run *bad[] = { bounds(-1, 0), bounds(0, 0), bounds(3, 2), bounds(0, 3), bounds(0, 0),
		bounds(0, 0), NULL };

	weft_limit(bad[1], 0);
	weft_add(bad[4], task_echo, NULL);
	weft_timeout(bad[5], -1);
	for (size_t i = 0; i < COUNT(bad); i++) {
		struct counter *counter = new_counter(1, THEN_END);
		weft_fn *fn = bad[i] != NULL ? task_echo : NULL;

		ASSERT_NULL_ERRNO(mappers[_i](stream_of(counter), fn, NULL, bad[i]), EINVAL);
		assert_closed_once(counter);
	}
	ASSERT_NULL_ERRNO(mappers[_i](weft_stream_blocks(-1, 1), task_echo, NULL, NULL), EBADF);
}
END_TEST

START_TEST(a_source_has_one_owner_and_may_be_partly_read)
{
	weft_stream *source = letters("abc"), *map;

	ASSERT_READS(source, 1, "a");
	map = weft_map_ordered(source, task_upper, NULL, NULL);
	ASSERT_NULL_ERRNO(weft_map_ordered(source, task_upper, NULL, NULL), EINVAL);
	ASSERT_REST(source, "EINVAL");
	ASSERT_REST(map, "B C end");
}
END_TEST

SUITE(LOOP(workers_and_read_ahead_are_reached_and_kept, COUNT(shapes)),
    ONCE(a_stuck_first_element_holds_up_an_endless_source),
    ONCE(an_ordered_map_keeps_the_order_of_tasks_that_finish_in_reverse),
    ONCE(an_unordered_map_follows_the_finishing_order),
    ONCE(each_element_has_a_fresh_process_unless_reuse_is_set),
    LOOP(reused_workers_pass_many_elements_through_flat_memory, 2),
    ONCE(tasks_that_exit_do_not_rewind_the_callers_file),
    LOOP(each_counts_what_did_not_complete, 2), ONCE(a_cancelled_thread_ends_its_each),
    LOOP(a_timeout_is_an_element, 2), LOOP(work_under_way_comes_before_a_sources_error, 2),
    LOOP(cancel_siblings_never_ends_cleanly, 2),
    ONCE(a_failure_stops_an_earlier_element_that_hangs),
    LOOP(results_flow_while_the_source_is_idle, 4),
    LOOP(a_cancel_ends_a_map_of_an_idle_source_and_its_processes, 4),
    LOOP(the_deadline_ends_an_idle_or_endless_map, 2),
    ONCE(a_stopped_map_accounts_for_what_it_has_read), LOOP(a_lost_scope_is_no_clean_end, 2),
    ONCE(what_was_read_runs_while_a_pull_blocks), ONCE(an_item_too_large_for_a_task_is_an_element),
    LOOP(an_early_close_leaves_nothing, 2), ONCE(a_forked_copy_can_only_close_and_the_map_goes_on),
    ONCE(a_forked_copy_is_refused_after_any_number_of_pulls),
    ONCE(a_map_of_a_running_source_belongs_to_that_sources_process),
    ONCE(live_output_reaches_the_watcher),
    LOOP(bad_settings_are_refused_and_the_source_is_closed, 2),
    ONCE(a_source_has_one_owner_and_may_be_partly_read))
