/* Merge and race: credits, endings, and what becomes of the sources. */
#include <sys/socket.h>

#include "stream/fixture.h"

enum { MOST_SOURCES = 20 };

static struct counter *counters[MOST_SOURCES];
static size_t counter_count;

static weft_stream *
counting(size_t count, enum finale finale)
{
	return stream_of(counters[counter_count++] = new_counter(count, finale));
}

static weft_stream *
merge_counters(size_t sources, size_t count, const weft_run *settings)
{
	weft_stream *streams[MOST_SOURCES];

	for (size_t i = 0; i < sources; i++)
		streams[i] = counting(count, THEN_END);
	return weft_merge(streams, sources, settings);
}

static size_t
total_pulls(void)
{
	size_t total = 0;

	for (size_t i = 0; i < counter_count; i++)
		total += counters[i]->pulls;
	return total;
}

static void
assert_all_closed(void)
{
	for (size_t i = 0; i < counter_count; i++)
		assert_closed_once(counters[i]);
	ASSERT_NO_CHILDREN();
}

static void
expect_next(weft_stream *stream, size_t source, struct ending ending)
{
	weft_outcome *element = next_element(stream);

	ASSERT_ENDING(element, ending);
	ck_assert_uint_eq(element->source, source);
	weft_outcome_free(element);
}

START_TEST(every_element_arrives_in_its_sources_order)
{
	enum { SOURCES = 5, EACH = 1000 };
	const int buffers[] = { 0, 1, 3, 4000 };
	weft_stream *merge = merge_counters(SOURCES, EACH, bounds(1, buffers[_i]));
	size_t seen[SOURCES] = { 0 }, misplaced = 0;
	weft_outcome *element;

	ASSERT_NO_CHILDREN();
	while (weft_stream_next(merge, &element) == 1) {
		misplaced += element->index != seen[element->source]++ ||
		    strtoul(element->value.data, NULL, 10) != element->index;
		weft_outcome_free(element);
	}
	ASSERT_REST(merge, "end");
	ck_assert_uint_eq(misplaced, 0);
	for (size_t i = 0; i < SOURCES; i++)
		ck_assert_uint_eq(seen[i], EACH);
	assert_all_closed();
}
END_TEST

static const struct {
	size_t sources;
	int buffer;
	size_t ahead;
} shapes[] = { { 3, 0, 16 }, { 20, 0, 20 }, { 2, 5, 5 }, { 5, 2, 2 } };

START_TEST(read_ahead_reaches_the_buffer_and_stops_there)
{
	weft_stream *merge =
	    merge_counters(shapes[_i].sources, ENDLESS, bounds(8, shapes[_i].buffer));

	for (size_t delivered = 0; delivered < 30; delivered++) {
		skip_elements(merge, 1);
		EVENTUALLY(total_pulls() >= delivered + shapes[_i].ahead);
		if (delivered == 0)
			settle();
		ck_assert_uint_eq(total_pulls(), delivered + shapes[_i].ahead);
	}
	weft_stream_close(merge);
	assert_all_closed();
}
END_TEST

START_TEST(scarce_credits_go_round_in_turn)
{
	ASSERT_REST(weft_merge(STREAMS(letters("abc"), letters("d"), letters("ef")), bounds(0, 1)),
	    "a d e b f c end");
}
END_TEST

START_TEST(blocked_sources_leave_the_others_their_credits)
{
	weft_stream *streams[7], *merge;

	for (size_t i = 0; i < 6; i++)
		streams[i] = counting(0, THEN_HANG);
	streams[6] = counting(ENDLESS, THEN_END);
	merge = weft_merge(streams, 7, bounds(1, 0));
	for (int i = 0; i < 100; i++)
		expect_next(merge, 6, COMPLETED);
	weft_stream_close(merge);
	assert_all_closed();
}
END_TEST

START_TEST(an_idle_source_passes_its_turn)
{
	int writers[2];
	weft_stream *merge =
	    weft_merge(STREAMS(pipe_lines(&writers[0]), shell_lines("sleep 100", NULL),
	                   pipe_lines(&writers[1]), letters("ab")),
	        bounds(0, 1));

	ASSERT_READS(merge, 2, "a b");
	write_text(writers[1], "c\n");
	ASSERT_READS(merge, 1, "c");
	write_text(writers[0], "d\n");
	ASSERT_READS(merge, 1, "d");
	weft_stream_close(merge);
	ASSERT_NO_CHILDREN();
}
END_TEST

START_TEST(a_crash_is_that_sources_last_element)
{
	weft_stream *merge =
	    weft_merge(STREAMS(counting(2, THEN_END), counting(1, THEN_CRASH)), NULL);
	weft_outcome *death;

	counters[0]->is_held = true;
	expect_next(merge, 1, COMPLETED);
	ASSERT_ENDING(death = next_element(merge), CRASHED(SIGNAL, CRASH_SIGNAL));
	ck_assert_uint_eq(death->source, 1);
	ck_assert_uint_eq(death->index, 1);
	weft_outcome_free(death);
	counters[0]->is_held = false;
	ASSERT_REST(merge, "0 1 end");
	assert_all_closed();
}
END_TEST

START_TEST(an_error_follows_the_elements_and_does_not_wait_for_an_idle_source)
{
	ASSERT_REST(weft_merge(STREAMS(counting(0, THEN_HANG), counting(3, THEN_ERROR)), NULL),
	    "0 1 2 EDOM");
	assert_all_closed();
}
END_TEST

START_TEST(cancel_siblings_ends_it_after_the_failure)
{
	ASSERT_REST(mergers[_i](STREAMS(counting(0, THEN_HANG), counting(1, THEN_CRASH)),
	                cancelling_siblings(0)),
	    "0 <crashed signal> ECANCELED");
	assert_all_closed();
}
END_TEST

START_TEST(a_stop_is_no_clean_end)
{
	weft_run *timed = bounds(0, 0), *late = bounds(0, 0), *cancelled = bounds(0, 0);
	weft_signal *signal = add_signal(cancelled);
	weft_stream *stream = mergers[_i](STREAMS(counting(1, THEN_HANG)), cancelled);

	ASSERT_READS(stream, 1, "0");
	weft_cancel(signal);
	ASSERT_REST(stream, "<abandoned cancelled> ECANCELED");
	ASSERT_REST(
	    mergers[_i](STREAMS(letters("a")), cancelled), "<never-started cancelled> ECANCELED");
	weft_deadline(late, 20);
	ASSERT_ENDS(mergers[_i](STREAMS(counting(ENDLESS, THEN_END)), late), "ETIMEDOUT");
	weft_timeout(timed, 20);
	ASSERT_REST(mergers[_i](STREAMS(counting(0, THEN_HANG)), timed), "<abandoned timeout> end");
	assert_all_closed();
}
END_TEST

START_TEST(a_lost_scope_is_no_clean_end)
{
	weft_stream *merge = weft_merge(STREAMS(counting(1, THEN_HANG)), NULL);
	pid_t scope;

	ASSERT_READS(merge, 1, "0");
	ck_assert_uint_eq(process_children(getpid(), &scope, 1), 1);
	ASSERT_OK(kill(scope, SIGKILL));
	ASSERT_REST(merge, "<crashed scope-lost> EPIPE");
	assert_all_closed();
}
END_TEST

START_TEST(empty_inputs_give_an_empty_stream)
{
	ASSERT_REST(mergers[_i](NULL, 0, NULL), "end");
	ASSERT_REST(mergers[_i](STREAMS(counting(0, THEN_END), letters("")), NULL), "end");
	weft_stream_close(mergers[_i](STREAMS(counting(1, THEN_END)), NULL));
	ck_assert_uint_eq(counters[1]->pulls, 0);
	assert_all_closed();
}
END_TEST

START_TEST(the_quota_bounds_each_element_and_not_the_stream)
{
	weft_run *settings = bounds(0, 0);
	weft_stream *lines = weft_stream_records(create_file("input", "abc\nabcd\nabc\n"), '\n', 0);

	weft_quota(settings, WEFT_OUTPUT_BYTES, 3);
	ASSERT_REST(weft_merge(&lines, 1, settings), "abc <crashed quota> abc end");
}
END_TEST

/* Empty records, small ones, and some too large to be sent with others. */
static size_t
record_size(size_t index)
{
	return index % 500 == 499 ? 40000 : index % 97;
}

START_TEST(records_that_are_sent_together_keep_their_order_up_to_an_error)
{
	enum { RECORDS = 3000, LONGEST = 50000 };
	static char text[LONGEST + 1];
	int fd = create_file("records", "");
	weft_stream *stream;

	for (size_t i = 0; i <= RECORDS; i++) {
		memset(text, 'a' + (int)(i % 26), sizeof(text));
		dprintf(fd, "%.*s\n", (int)(i < RECORDS ? record_size(i) : sizeof(text)), text);
	}
	lseek(fd, 0, SEEK_SET);
	stream = mergers[_i % 2](STREAMS(weft_stream_records(fd, '\n', LONGEST)),
	    bounds(0, (int[]){ 1, 7, 2000 }[_i / 2]));
	for (size_t i = 0; i < RECORDS; i++) {
		weft_outcome *element = next_element(stream);

		ck_assert_uint_eq(element->index, i);
		ck_assert_uint_eq(element->value.size, record_size(i));
		ck_assert_uint_eq(strspn(element->value.data, (char[]){ (char)('a' + i % 26), 0 }),
		    record_size(i));
		weft_outcome_free(element);
	}
	ASSERT_REST(stream, "EMSGSIZE");
	close(fd);
}
END_TEST

START_TEST(large_elements_arrive_whole)
{
	weft_bytes pattern = new_pattern(3 * MIB);
	weft_stream *merge = weft_merge(STREAMS(weft_stream_array(pattern.data, 1, 3 * MIB),
	                                    weft_stream_array(pattern.data, 1, 3 * MIB)),
	    NULL);

	for (int i = 0; i < 2; i++) {
		weft_outcome *element = next_element(merge);

		ck_assert(is_pattern(element->value, 3 * MIB));
		weft_outcome_free(element);
	}
	ASSERT_REST(merge, "end");
	free((void *)pattern.data);
}
END_TEST

static int
pull_byte(void *fd, weft_bytes *item)
{
	static char byte;

	*item = (weft_bytes){ &byte, 1 };
	return (int)read(*(int *)fd, &byte, 1);
}

START_TEST(a_custom_source_has_the_descriptors_named_for_it_alone)
{
	int fd = create_file("input", "ab");
	weft_stream *named = weft_stream_new(pull_byte, NULL, &fd);
	weft_stream *unnamed = weft_stream_new(pull_byte, NULL, &fd);

	ASSERT_OK(weft_stream_keep_fd(named, fd));
	ASSERT_REST(weft_merge(&unnamed, 1, NULL), "EBADF");
	ASSERT_REST(weft_merge(&named, 1, NULL), "a b end");
}
END_TEST

static weft_stream *
lines_of(FILE *file)
{
	weft_stream *lines = weft_stream_new(pull_line, NULL, file);

	ASSERT_OK(weft_stream_keep_fd(lines, fileno(file)));
	return lines;
}

START_TEST(input_that_stdio_has_buffered_is_not_skipped)
{
	FILE *file = fdopen(create_file("input", "#a\nb\n"), "r");

	ck_assert_int_eq(getc(file), '#');
	ASSERT_NULL_ERRNO(weft_merge(STREAMS(lines_of(file)), NULL), EBUSY);
	ASSERT_OK(fflush(file));
	ASSERT_REST(weft_merge(STREAMS(lines_of(file)), NULL), "a\n b\n end");
	fclose(file);
}
END_TEST

/* Scribbles on its worker's only socket, as a source with a stray descriptor might. */
static int
pull_scribbling(void *size, weft_bytes *item)
{
	char garbage[256];
	int type;

	memset(garbage, 0x5a, sizeof(garbage));
	for (int fd = STDERR_FILENO + 1; fd < 256; fd++)
		if (getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){ sizeof(type) }) == 0 &&
		    type == SOCK_STREAM && write(fd, garbage, *(size_t *)size) == -1)
			return -1;
	/* A little shows only at the end, but a lot must be noticed while the source goes on. */
	if (*(size_t *)size == sizeof(garbage))
		hang();
	return 0;
}

START_TEST(garbage_spoils_its_own_source_and_no_other)
{
	size_t size = _i == 0 ? 3 : 256;
	weft_stream *merge = weft_merge(
	    STREAMS(counting(2, THEN_END), weft_stream_new(pull_scribbling, NULL, &size)), NULL);

	counters[0]->is_held = true;
	expect_next(merge, 1, CRASHED(SYSTEM, EPROTO));
	counters[0]->is_held = false;
	ASSERT_REST(merge, "0 1 end");
}
END_TEST

static int
pull_forking(void *state, weft_bytes *item)
{
	static int pulls;

	if (fork() > 0)
		wait(NULL);
	*item = TEXT("a");
	return pulls++ == 0;
}

START_TEST(only_the_original_of_a_pull_that_forks_reports)
{
	ASSERT_REST(weft_merge(STREAMS(weft_stream_new(pull_forking, NULL, NULL)), NULL), "a end");
}
END_TEST

START_TEST(bad_arguments_are_refused_and_each_source_is_closed_once)
{
	weft_stream *twice = counting(1, THEN_END), *running = shell_lines("yes", NULL);
	weft_stream *needy = counting(1, THEN_END);
	weft_run *with_task = bounds(0, 0);

	ASSERT_NULL_ERRNO(mergers[_i](STREAMS(twice, counting(1, THEN_END), twice), NULL), EINVAL);
	ASSERT_NULL_ERRNO(
	    mergers[_i](STREAMS(counting(1, THEN_END), weft_stream_blocks(-1, 1)), NULL), EBADF);
	ASSERT_NULL_ERRNO(mergers[_i](STREAMS(counting(1, THEN_END)), bounds(-1, 0)), EINVAL);
	weft_add(with_task, task_echo, NULL);
	ASSERT_NULL_ERRNO(mergers[_i](STREAMS(counting(1, THEN_END)), with_task), EINVAL);
	ASSERT_NULL_ERRNO(mergers[_i](NULL, 1, NULL), EINVAL);
	ASSERT_READS(running, 1, "y");
	ASSERT_NULL_ERRNO(mergers[_i](STREAMS(counting(1, THEN_END), running), NULL), EBUSY);
	for (int i = 0; i <= WEFT_MAX_DESCRIPTORS; i++)
		ASSERT_OK(weft_stream_keep_fd(needy, open("/dev/null", O_RDONLY)));
	ASSERT_NULL_ERRNO(mergers[_i](&needy, 1, NULL), EINVAL);
	assert_all_closed();
}
END_TEST

START_TEST(too_few_descriptors_are_an_error_and_no_source_is_pulled)
{
	weft_stream *merge = merge_counters(MOST_SOURCES, 1, NULL);

	set_limit(RLIMIT_NOFILE, process_descriptors(getpid()) + MOST_SOURCES - 4);
	ASSERT_REST(merge, "EMFILE");
	ck_assert_uint_eq(total_pulls(), 0);
	assert_all_closed();
}
END_TEST

START_TEST(a_race_kills_and_closes_its_losers_before_the_first_element)
{
	weft_stream *race =
	    weft_race_streams(STREAMS(counting(0, THEN_HANG), counting(ENDLESS, THEN_END)),
	        bounds(1, _i == 0 ? 1 : 5));

	counters[1]->follows = counters[0];
	expect_next(race, 1, COMPLETED);
	ASSERT_DEAD(counters[0]->puller);
	assert_closed_once(counters[0]);
	EVENTUALLY(counters[1]->pulls == (_i == 0 ? 1 : 5));
	ASSERT_READS(race, 7, "1 2 3 4 5 6 7");
	weft_stream_close(race);
	assert_all_closed();
}
END_TEST

START_TEST(a_source_that_is_empty_or_dies_first_cannot_win)
{
	ASSERT_REST(
	    weft_race_streams(
	        STREAMS(letters(""), counting(0, THEN_CRASH), counting(0, THEN_ERROR),
	            shell_lines("touch tried; exit 1", NULL),
	            shell_lines(
	                "until [ -e tried ]; do sleep 0.01; done; sleep 0.1; seq 2; exit 1", NULL)),
	        NULL),
	    "1 2 <failed returned> end");
	assert_all_closed();
}
END_TEST

START_TEST(a_race_without_a_winner_tells_why)
{
	ASSERT_REST(weft_race_streams(STREAMS(letters(""), counting(0, THEN_CRASH)), NULL),
	    "<crashed signal> end");
	ASSERT_REST(
	    weft_race_streams(STREAMS(shell_lines("false", NULL), counting(0, THEN_ERROR)), NULL),
	    "<failed returned> EDOM");
	ASSERT_REST(
	    weft_race_streams(STREAMS(counting(0, THEN_HANG), counting(1, THEN_ERROR)), NULL),
	    "0 EDOM");
	assert_all_closed();
}
END_TEST

START_TEST(a_close_race_has_one_winner)
{
	for (int round = 0; round < 20; round++) {
		const char *text = final_transcript(
		    weft_race_streams(STREAMS(letters("ab"), letters("cd"), letters("ef")), NULL),
		    ANY_SOURCE);

		ck_assert_msg(
		    strlen(text) == 7 && strstr("a b end,c d end,e f end", text), "%s", text);
	}
}
END_TEST

SUITE(LOOP(every_element_arrives_in_its_sources_order, 4),
    LOOP(read_ahead_reaches_the_buffer_and_stops_there, COUNT(shapes)),
    ONCE(scarce_credits_go_round_in_turn), ONCE(blocked_sources_leave_the_others_their_credits),
    ONCE(an_idle_source_passes_its_turn), ONCE(a_crash_is_that_sources_last_element),
    ONCE(an_error_follows_the_elements_and_does_not_wait_for_an_idle_source),
    LOOP(cancel_siblings_ends_it_after_the_failure, 2), LOOP(a_stop_is_no_clean_end, 2),
    ONCE(a_lost_scope_is_no_clean_end), LOOP(empty_inputs_give_an_empty_stream, 2),
    ONCE(the_quota_bounds_each_element_and_not_the_stream), ONCE(large_elements_arrive_whole),
    ONCE(a_custom_source_has_the_descriptors_named_for_it_alone),
    ONCE(input_that_stdio_has_buffered_is_not_skipped),
    LOOP(garbage_spoils_its_own_source_and_no_other, 2),
    ONCE(only_the_original_of_a_pull_that_forks_reports),
    LOOP(bad_arguments_are_refused_and_each_source_is_closed_once, 2),
    ONCE(too_few_descriptors_are_an_error_and_no_source_is_pulled),
    LOOP(a_race_kills_and_closes_its_losers_before_the_first_element, 2),
    ONCE(a_source_that_is_empty_or_dies_first_cannot_win), ONCE(a_race_without_a_winner_tells_why),
    LOOP(records_that_are_sent_together_keep_their_order_up_to_an_error, 6),
    ONCE(a_close_race_has_one_winner))
