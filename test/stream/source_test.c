/* The sources, pulled directly. */
#include <stddef.h>

#include "stream/fixture.h"

static weft_stream *
file_records(const char *text, char delimiter, size_t max)
{
	int fd = create_file("input", text);
	weft_stream *stream = weft_stream_records(fd, delimiter, max);

	close(fd);
	return stream;
}

START_TEST(an_array_yields_each_item_as_an_outcome_of_its_own)
{
	const int items[] = { 7, 8 };
	weft_stream *stream = weft_stream_array(items, 2, sizeof(int));
	weft_outcome *elements[] = { next_element(stream), next_element(stream) };

	ASSERT_REST(stream, "end");
	for (size_t i = 0; i < 2; i++) {
		const char *data = elements[i]->value.data;

		ASSERT_ENDING(elements[i], COMPLETED);
		ck_assert_uint_eq(elements[i]->index, i);
		ck_assert_uint_eq(elements[i]->value.size, sizeof(int));
		ck_assert_uint_eq((uintptr_t)data % _Alignof(max_align_t), 0);
		ck_assert_int_eq(*(const int *)data, items[i]);
		ck_assert_int_eq(data[sizeof(int)], '\0');
		weft_outcome_free(elements[i]);
	}
	ASSERT_REST(weft_stream_array(NULL, 0, 4), "end");
	ASSERT_REST(weft_stream_array(NULL, 2, 0), "  end");
}
END_TEST

START_TEST(a_source_is_pulled_on_demand_and_never_after_its_end)
{
	struct counter *counter = new_counter(2, _i == 0 ? THEN_END : THEN_ERROR);
	weft_stream *stream = stream_of(counter);

	ck_assert_uint_eq(counter->pulls, 0);
	ASSERT_READS(stream, 2, "0 1");
	ck_assert_uint_eq(counter->pulls, 2);
	ASSERT_READS(stream, 1, _i == 0 ? "end" : "EDOM");
	ck_assert_uint_eq(counter->closes, 0);
	ASSERT_REST(stream, _i == 0 ? "end" : "EDOM");
	ck_assert_uint_eq(counter->pulls, 3);
	assert_closed_once(counter);
}
END_TEST

static int
pull_failing(void *error, weft_bytes *item)
{
	if (*(int *)error != 0)
		errno = *(int *)error;
	return -1;
}

START_TEST(any_error_of_a_pull_is_an_error)
{
	ASSERT_REST(weft_stream_new(pull_failing, NULL, &(int){ EAGAIN }), "EAGAIN");
	ASSERT_REST(weft_stream_new(pull_failing, NULL, &(int){ 0 }), "EIO");
}
END_TEST

static int
pull_itself(void *stream, weft_bytes *item)
{
	weft_outcome *element;

	return weft_stream_next(*(weft_stream **)stream, &element);
}

START_TEST(a_pull_cannot_pull_its_own_stream)
{
	weft_stream *stream = weft_stream_new(pull_itself, NULL, &stream);

	ASSERT_REST(stream, "EDEADLK");
}
END_TEST

START_TEST(records_keep_every_byte_but_the_delimiter)
{
	ASSERT_REST(file_records("a\n\nb\r\nlast", '\n', 0), "a  b\r last end");
	ASSERT_REST(file_records("a\n", '\n', 0), "a end");
	ASSERT_REST(file_records("", '\n', 0), "end");
	ASSERT_REST(file_records("a\nb\xfe"
	                         "c",
	                '\xfe', 0),
	    "a\nb c end");
	ASSERT_REST(weft_stream_command(SH("printf 'a\\nb\\0c\\0'"), '\0', 0, NULL), "a\nb c end");
}
END_TEST

START_TEST(a_record_is_bounded_and_the_stream_is_not)
{
	int zeros = open("/dev/zero", O_RDONLY);

	ASSERT_REST(file_records("abc\nabc\nabc", '\n', 3), "abc abc abc end");
	ASSERT_REST(file_records("abc\nabcd\nabc\n", '\n', 3), "abc EMSGSIZE");
	ASSERT_REST(file_records("abc\nabcd", '\n', 3), "abc EMSGSIZE");
	ASSERT_REST(weft_stream_records(zeros, '\n', 0), "EMSGSIZE");
	ASSERT_REST(
	    weft_stream_command(SH("echo a; cat /dev/zero"), '\n', MIB, NULL), "a EMSGSIZE");
	ASSERT_NO_CHILDREN();
}
END_TEST

START_TEST(a_record_may_span_many_reads)
{
	weft_stream *stream = shell_lines("head -c 5000000 /dev/zero; echo; echo next", NULL);
	weft_outcome *record = next_element(stream);

	ck_assert_uint_eq(record->value.size, 5000000);
	weft_outcome_free(record);
	ASSERT_REST(stream, "next end");
}
END_TEST

static int drip_pipe[2];

static int
drip(void)
{
	for (const char *letter = "abcdefg"; *letter != '\0'; letter++)
		if (usleep(2000) == -1 || write(drip_pipe[1], letter, 1) != 1)
			return 1;
	return 0;
}

START_TEST(blocks_are_whole_despite_short_reads_and_the_flags_stay)
{
	int flags = _i == 0 ? 0 : O_NONBLOCK;
	weft_stream *stream;
	pid_t writer;

	ASSERT_OK(pipe2(drip_pipe, flags));
	writer = fork_caller(drip);
	close(drip_pipe[1]);
	stream = weft_stream_blocks(drip_pipe[0], 3);
	ASSERT_READS(stream, 1, "abc");
	ck_assert_int_eq(fcntl(drip_pipe[0], F_GETFL) & O_NONBLOCK, flags);
	ASSERT_REST(stream, "def g end");
	ck_assert_int_eq(exit_status(writer), 0);
	ASSERT_OK(close(drip_pipe[0]));
}
END_TEST

START_TEST(a_read_error_is_not_an_end)
{
	ASSERT_REST(weft_stream_blocks(open(".", O_RDONLY), 10), "EISDIR");
}
END_TEST

START_TEST(a_command_starts_at_the_first_pull_and_dies_at_the_close)
{
	size_t descriptors = process_descriptors(getpid());
	weft_stream *stream = shell_lines("sleep 100 & echo $!; wait", NULL);
	weft_outcome *line;

	ASSERT_NO_CHILDREN();
	line = next_element(stream);
	ck_assert(process_alive((pid_t)number_in(line->value)));
	weft_stream_close(stream);
	ASSERT_DEAD((pid_t)number_in(line->value));
	ASSERT_NO_CHILDREN();
	ck_assert_uint_eq(process_descriptors(getpid()), descriptors);
	weft_outcome_free(line);
}
END_TEST

START_TEST(a_failed_command_says_so_last_with_the_end_of_its_stderr)
{
	weft_run *settings = bounds(0, 0);
	weft_stream *stream;
	weft_outcome *last;

	weft_quota(settings, WEFT_OUTPUT_BYTES, 1000);
	stream = shell_lines("seq 2000; seq 100000 >&2; printf whole; exit 3", settings);
	skip_elements(stream, 2000);
	ASSERT_READS(stream, 1, "whole");
	ASSERT_ENDING(last = next_element(stream), FAILED(3));
	ck_assert_uint_eq(last->index, 2001);
	ck_assert_uint_eq(last->diagnostics.size, 64 * KIB);
	ck_assert_str_eq((const char *)last->diagnostics.data + 64 * KIB - 7, "100000\n");
	weft_outcome_free(last);
	ASSERT_REST(stream, "end");
}
END_TEST

START_TEST(a_torn_record_is_not_passed_off_as_whole)
{
	weft_stream *stream = shell_lines("echo one; printf tw; kill -KILL $$", NULL);
	weft_outcome *last;

	ASSERT_READS(stream, 1, "one");
	ASSERT_ENDING(last = next_element(stream), CRASHED(SIGNAL, SIGKILL));
	ASSERT_TEXT(last->value, "tw");
	ck_assert_uint_eq(last->index, 1);
	weft_outcome_free(last);
	ASSERT_REST(stream, "end");
}
END_TEST

START_TEST(a_command_follows_its_settings)
{
	weft_run *timed = bounds(0, 0), *late = bounds(0, 0);

	weft_timeout(timed, 20);
	weft_deadline(late, 20);
	ASSERT_REST(shell_lines("sleep 100", timed), "<abandoned timeout> end");
	ASSERT_ENDS(shell_lines("yes", late), "ETIMEDOUT");
	ASSERT_REST(shell_lines("false", cancelling_siblings(0)), "<failed returned> ECANCELED");
	ASSERT_REST(weft_stream_command(STRINGS("/no/such/program"), '\n', 0, NULL),
	    "<never-started system> end");
}
END_TEST

/* Its background job writes a record and a half once the command itself has exited 0. */
static weft_stream *
outlived_command(const weft_run *settings)
{
	return shell_lines(
	    "(while kill -0 $$ 2>&-; do sleep 0.01; done; printf 'late\\nhal'; exec sleep 100) &",
	    settings);
}

START_TEST(a_stop_that_cuts_a_background_job_short_is_no_clean_end)
{
	weft_run *settings = bounds(0, 0);
	weft_signal *signal = add_signal(settings);
	weft_stream *stream;

	weft_grace(settings, _i * LONG_MS);
	ASSERT_READS(stream = outlived_command(settings), 1, "late");
	weft_cancel(signal);
	ASSERT_REST(stream, "<abandoned cancelled> ECANCELED");
}
END_TEST

START_TEST(a_timeout_that_cuts_a_background_job_short_is_told)
{
	weft_run *settings = bounds(0, 0);
	const char *text;

	weft_grace(settings, _i * LONG_MS);
	weft_timeout(settings, 300);
	text = final_transcript(outlived_command(settings), ANY_SOURCE);
	/* On a busy machine the timeout may come before the record. */
	ck_assert_str_eq(
	    text + (strncmp(text, "late ", 5) == 0 ? 5 : 0), "<abandoned timeout> end");
}
END_TEST

START_TEST(a_command_works_with_the_standard_descriptors_closed)
{
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		close(fd);
	ASSERT_REST(weft_merge(STREAMS(shell_lines("echo a", NULL)), NULL), "a end");
	ASSERT_REST(shell_lines("echo a", NULL), "a end");
}
END_TEST

static void
count_close(void *closes)
{
	++*(int *)closes;
}

START_TEST(bad_arguments_are_refused)
{
	weft_stream *stream = numbers(1);
	weft_outcome *element;
	int closes = 0, ends[2];

	ASSERT_OK(pipe(ends));
	ASSERT_NULL_ERRNO(weft_stream_new(NULL, count_close, &closes), EINVAL);
	ck_assert_int_eq(closes, 1);
	ASSERT_NULL_ERRNO(weft_stream_array(NULL, 1, 1), EINVAL);
	ASSERT_NULL_ERRNO(weft_stream_array("", SIZE_MAX, 2), EINVAL);
	ASSERT_NULL_ERRNO(weft_stream_records(-1, '\n', 0), EBADF);
	ASSERT_NULL_ERRNO(weft_stream_records(ends[1], '\n', 0), EBADF);
	ASSERT_NULL_ERRNO(weft_stream_records(ends[0], '\n', SIZE_MAX), EINVAL);
	ASSERT_NULL_ERRNO(weft_stream_blocks(ends[0], 0), EINVAL);
	ASSERT_NULL_ERRNO(weft_stream_command(STRINGS(NULL), '\n', 0, NULL), EINVAL);
	ASSERT_ERRNO(weft_stream_next(NULL, &element), EINVAL);
	ASSERT_ERRNO(weft_stream_next(stream, NULL), EINVAL);
	ASSERT_ERRNO(weft_stream_keep_fd(stream, -1), EBADF);
	ASSERT_REST(stream, "EBADF");
	weft_stream_close(NULL);
}
END_TEST

SUITE(ONCE(an_array_yields_each_item_as_an_outcome_of_its_own),
    LOOP(a_source_is_pulled_on_demand_and_never_after_its_end, 2),
    ONCE(any_error_of_a_pull_is_an_error), ONCE(a_pull_cannot_pull_its_own_stream),
    ONCE(records_keep_every_byte_but_the_delimiter),
    ONCE(a_record_is_bounded_and_the_stream_is_not), ONCE(a_record_may_span_many_reads),
    LOOP(blocks_are_whole_despite_short_reads_and_the_flags_stay, 2),
    ONCE(a_read_error_is_not_an_end),
    ONCE(a_command_starts_at_the_first_pull_and_dies_at_the_close),
    ONCE(a_failed_command_says_so_last_with_the_end_of_its_stderr),
    ONCE(a_torn_record_is_not_passed_off_as_whole), ONCE(a_command_follows_its_settings),
    LOOP(a_stop_that_cuts_a_background_job_short_is_no_clean_end, 2),
    LOOP(a_timeout_that_cuts_a_background_job_short_is_told, 2),
    ONCE(a_command_works_with_the_standard_descriptors_closed), ONCE(bad_arguments_are_refused))
