/* Streams built on streams: forked from the caller, from a spawner, and confined. */
#include <bsd/string.h>

#include "stream/fixture.h"

enum { FORKED, SPAWNED, ORIGINS };

static weft_run *
settings_for(int origin)
{
	return origin == SPAWNED ? add_spawner(bounds(0, 0)) : bounds(0, 0);
}

/* Unlike a literal, this is not in a spawner's memory. */
static weft_stream *
late_letters(const char *text)
{
	static char room[64], *next = room;
	const char *copy = next;

	next += snprintf(next, 16, "%s", text) + 1;
	return letters(copy);
}

/* Reads a stream of two sources to a clean end, and closes it. */
static void
assert_two_sources(weft_stream *stream, const char *first, const char *second)
{
	char texts[2][64] = { "", "" };
	weft_outcome *element;

	while (weft_stream_next(stream, &element) == 1) {
		ck_assert_uint_lt(element->source, 2);
		strlcat(texts[element->source],
		    element->kind == WEFT_COMPLETED ? element->value.data : "!", sizeof(*texts));
		weft_outcome_free(element);
	}
	ASSERT_REST(stream, "end");
	ck_assert_str_eq(texts[0], first);
	ck_assert_str_eq(texts[1], second);
}

START_TEST(a_crash_in_the_first_map_passes_through_the_second)
{
	weft_run *settings = settings_for(_i);
	weft_stream *first = weft_map_ordered(late_letters("abc"), task_crash_on_b, NULL, settings);
	weft_stream *second = weft_map_ordered(first, task_index, NULL, settings);
	weft_outcome *crash;

	ASSERT_READS(second, 1, "0");
	ASSERT_ENDING(crash = next_element(second), CRASHED(SIGNAL, CRASH_SIGNAL));
	ck_assert_uint_eq(crash->index, 1);
	weft_outcome_free(crash);
	ASSERT_REST(second, "2 end");
	ck_assert_int_eq(roll->starts, 3 + 2);
}
END_TEST

START_TEST(a_failed_command_stays_last_in_an_unordered_map)
{
	ASSERT_REST(weft_map_unordered(shell_lines("echo a; echo a; false", NULL), task_upper, NULL,
	                settings_for(_i)),
	    "A A <failed returned> end");
}
END_TEST

START_TEST(a_map_over_a_merge_keeps_the_sources_apart)
{
	weft_run *settings = settings_for(_i);
	weft_stream *merge = weft_merge(
	    STREAMS(late_letters("abc"), shell_lines("echo d; echo e; false", settings)), settings);

	assert_two_sources(weft_map_ordered(merge, task_upper, NULL, settings), "ABC", "DE!");
}
END_TEST

START_TEST(a_merge_of_maps_carries_whole_outcomes)
{
	weft_run *settings = settings_for(_i);
	weft_stream *merge = weft_merge(
	    STREAMS(weft_map_ordered(late_letters("a"), task_fail, NULL, settings)), settings);
	weft_outcome *failure = next_element(merge);

	ASSERT_ENDING(failure, FAILED(FAILURE_CODE));
	ASSERT_TEXT(failure->value, "why");
	ck_assert_int_gt(failure->wall_ns, 0);
	weft_outcome_free(failure);
	ASSERT_REST(merge, "end");
	assert_two_sources(
	    weft_merge(
	        STREAMS(weft_map_ordered(late_letters("abc"), task_crash_on_b, NULL, settings),
	            weft_map_ordered(late_letters("de"), task_upper, NULL, NULL)),
	        settings),
	    "a!c", "DE");
}
END_TEST

START_TEST(merges_and_races_nest)
{
	weft_run *settings = settings_for(_i);
	weft_stream *race = weft_race_streams(
	    STREAMS(shell_lines("sleep 100", NULL), late_letters("ab")), settings);
	weft_stream *merge =
	    weft_merge(STREAMS(late_letters("ce"), late_letters("d")), bounds(0, 1));

	assert_two_sources(weft_merge(STREAMS(race, merge), settings), "ab", "cde");
}
END_TEST

static weft_stream *
race_of_failures(void)
{
	return weft_race_streams(
	    STREAMS(shell_lines("false", NULL), shell_lines("false", NULL)), NULL);
}

START_TEST(a_race_without_a_winner_cannot_win_another)
{
	ASSERT_REST(weft_race_streams(STREAMS(race_of_failures(), letters("")), NULL),
	    "<failed returned> end");
	ASSERT_REST(weft_race_streams(
	                STREAMS(race_of_failures(), shell_lines("sleep 0.3; seq 2", NULL)), NULL),
	    "1 2 end");
	ASSERT_REST(weft_merge(STREAMS(race_of_failures()), bounds(0, 1)),
	    "<failed returned> <failed returned> end");
}
END_TEST

START_TEST(a_source_deep_in_a_merge_is_closed_once_in_the_caller)
{
	struct counter *counter = new_counter(2, THEN_END);
	weft_stream *inner = weft_merge(STREAMS(stream_of(counter)), NULL);

	ASSERT_REST(
	    weft_merge(STREAMS(weft_map_ordered(inner, task_echo, NULL, NULL)), NULL), "0 1 end");
	assert_closed_once(counter);
}
END_TEST

START_TEST(a_partly_read_source_brings_what_it_has_buffered)
{
	weft_run *settings = settings_for(_i);
	int writer;
	weft_stream *lines = pipe_lines(&writer), *array = late_letters("xyz");

	write_text(writer, "a\nb\nc");
	ASSERT_READS(lines, 1, "a");
	ASSERT_READS(array, 1, "x");
	write_text(writer, "d\n");
	close(writer);
	assert_two_sources(weft_merge(STREAMS(lines, array), settings), "bcd", "yz");
}
END_TEST

START_TEST(an_early_close_reaches_the_tasks_of_a_map_in_a_merge)
{
	weft_run *settings = settings_for(_i);
	weft_stream *merge = weft_merge(
	    STREAMS(weft_map_ordered(late_letters("ab"), task_leaving_daemon, NULL, settings)),
	    settings);

	release_task(0);
	ASSERT_READS(merge, 1, "0");
	await_start(1);
	weft_stream_close(merge);
	ASSERT_DEAD(roll->task[1].pid);
	ASSERT_DEAD(roll->task[1].offspring);
}
END_TEST

static int
task_read_kept(weft_task *task, void *arg)
{
	char text[8] = "";

	if (pread(*(const int *)weft_input(task).data, text, sizeof(text) - 1, 0) == -1)
		return errno;
	return weft_printf(task, "%s", text);
}

START_TEST(a_map_in_a_merge_keeps_its_descriptors_and_its_signal)
{
	weft_run *outer = settings_for(_i), *inner = bounds(0, 0);
	weft_signal *signal = add_signal(inner);
	int kept = create_file("kept", "hello"), ends[2];
	weft_stream *merge;

	ASSERT_OK(pipe(ends));
	ASSERT_OK(write(ends[1], &kept, sizeof(kept)));
	weft_keep_fd(inner, kept);
	merge = weft_merge(STREAMS(weft_map_ordered(weft_stream_blocks(ends[0], sizeof(kept)),
	                       task_read_kept, NULL, inner)),
	    outer);
	ASSERT_READS(merge, 1, "hello");
	weft_cancel(signal);
	ASSERT_REST(merge, "ECANCELED");
}
END_TEST

static int secret;

static int
task_tell_secret(weft_task *task, void *arg)
{
	return weft_printf(task, "%d", secret);
}

static int
pull_secret(void *state, weft_bytes *item)
{
	static int pulls;

	*item = TEXT(secret == 0 ? "0" : "1");
	return pulls++ == 0;
}

START_TEST(a_spawner_hides_later_memory_at_any_depth)
{
	weft_run *settings = settings_for(SPAWNED);

	secret = 1;
	ASSERT_REST(weft_map_ordered(letters("a"), task_tell_secret, NULL, NULL), "1 end");
	ASSERT_REST(weft_map_ordered(letters("a"), task_tell_secret, NULL, settings), "0 end");
	ASSERT_REST(
	    weft_merge(STREAMS(weft_stream_new(pull_secret, NULL, NULL)), settings), "0 end");
	ASSERT_REST(
	    weft_merge(
	        STREAMS(weft_map_ordered(letters("a"), task_tell_secret, NULL, settings)), NULL),
	    "0 end");
}
END_TEST

START_TEST(a_pointer_cannot_go_through_a_spawner)
{
	weft_run *settings = settings_for(SPAWNED);
	struct counter *counter = new_counter(1, THEN_END);

	ASSERT_NULL_ERRNO(weft_map_ordered(letters("a"), task_echo, &secret, settings), EINVAL);
	ASSERT_NULL_ERRNO(weft_merge(STREAMS(stream_of(counter)), settings), EINVAL);
	assert_closed_once(counter);
	ASSERT_NULL_ERRNO(
	    weft_race_streams(
	        STREAMS(weft_map_ordered(letters("a"), task_echo, &secret, NULL)), settings),
	    EINVAL);
	ASSERT_REST(weft_map_ordered(numbers(1), task_echo, NULL, settings), "0 end");
}
END_TEST

static const char *
try_file(void)
{
	return open("private", O_RDONLY) == -1 ? "denied" : "opened";
}

static int
task_try_file(weft_task *task, void *arg)
{
	return weft_printf(task, "%s", try_file());
}

static int
pull_try_file(void *state, weft_bytes *item)
{
	static int pulls;
	const char *result = try_file();

	*item = TEXT(result);
	return pulls++ == 0;
}

START_TEST(a_sandbox_confines_mapped_functions_commands_and_merged_pulls)
{
	weft_run *confined = add_sandbox(settings_for(_i), _i == FORKED);
	weft_stream *lines = weft_stream_records(create_file("private", "a\nb\n"), '\n', 0);

	ASSERT_REST(weft_map_ordered(letters("a"), task_try_file, NULL, NULL), "opened end");
	ASSERT_REST(weft_map_ordered(letters("a"), task_try_file, NULL, confined), "denied end");
	ASSERT_REST(weft_stream_command(STRINGS("cat", "private"), '\n', 0, confined),
	    "<failed returned> end");
	assert_two_sources(
	    weft_merge(STREAMS(weft_stream_new(pull_try_file, NULL, NULL), lines), confined),
	    "denied", "ab");
}
END_TEST

START_TEST(a_map_in_a_merge_keeps_its_sandbox)
{
	weft_run *confined = add_sandbox(settings_for(SPAWNED), false);

	close(create_file("private", ""));
	assert_two_sources(
	    weft_merge(STREAMS(weft_map_ordered(letters("a"), task_try_file, NULL, confined),
	                   weft_stream_command(STRINGS("echo", "ran"), '\n', 0, confined)),
	        settings_for(_i)),
	    "denied", "ran");
}
END_TEST

START_TEST(what_a_sandbox_rules_out_is_refused_at_once)
{
	weft_run *blind = add_sandbox(bounds(0, 0), false),
	         *seeing = add_sandbox(bounds(0, 0), true);

	ASSERT_NULL_ERRNO(weft_map_ordered(letters("a"), task_echo, NULL, blind), EPERM);
	ASSERT_NULL_ERRNO(weft_merge(STREAMS(letters("a")), blind), EPERM);
	ASSERT_NULL_ERRNO(weft_merge(STREAMS(shell_lines("true", NULL)), seeing), EPERM);
}
END_TEST

SUITE(LOOP(a_crash_in_the_first_map_passes_through_the_second, ORIGINS),
    LOOP(a_failed_command_stays_last_in_an_unordered_map, ORIGINS),
    LOOP(a_map_over_a_merge_keeps_the_sources_apart, ORIGINS),
    LOOP(a_merge_of_maps_carries_whole_outcomes, ORIGINS), LOOP(merges_and_races_nest, ORIGINS),
    ONCE(a_race_without_a_winner_cannot_win_another),
    ONCE(a_source_deep_in_a_merge_is_closed_once_in_the_caller),
    LOOP(a_partly_read_source_brings_what_it_has_buffered, ORIGINS),
    LOOP(an_early_close_reaches_the_tasks_of_a_map_in_a_merge, ORIGINS),
    LOOP(a_map_in_a_merge_keeps_its_descriptors_and_its_signal, ORIGINS),
    ONCE(a_spawner_hides_later_memory_at_any_depth), ONCE(a_pointer_cannot_go_through_a_spawner),
    LOOP(a_sandbox_confines_mapped_functions_commands_and_merged_pulls, ORIGINS),
    LOOP(a_map_in_a_merge_keeps_its_sandbox, ORIGINS),
    ONCE(what_a_sandbox_rules_out_is_refused_at_once))
