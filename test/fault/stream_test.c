/* A stream may give up with -1, but it may not end cleanly with an element missing. */
#include <fcntl.h>

#include "fault/sweep.h"

#define LETTERS "abc"
#define NO_CAST CAST(LEFT_ALONE, 0)

enum { LETTER_COUNT = sizeof(LETTERS) - 1, MOST_SOURCES = 3 };

/* Returns whether it ended cleanly. */
static bool
drain(weft_stream *stream, void (*judge)(const weft_outcome *element))
{
	weft_outcome *element;
	int result = -1;

	while (stream != NULL && (result = weft_stream_next(stream, &element)) == 1) {
		judge(element);
		weft_outcome_free(element);
	}
	if (result == -1)
		judge_error(stream != NULL ? "weft_stream_next" : "making the stream");
	weft_stream_close(stream);
	return result == 0;
}

/* ---- Maps over the cast ---- */

static weft_stream *
cast_stream(void)
{
	return weft_stream_array(cast_items(), cast_count(), cast_spec(0).input.size);
}

static void
judge_in_any_order(const weft_outcome *element)
{
	judge_outcome(element, element->index);
}

static void
judge_in_order(const weft_outcome *element)
{
	static size_t position;

	if (element->index != position)
		complain("element %zu came in place %zu", element->index, position);
	judge_outcome(element, position++);
}

static void
play_ordered(void)
{
	if (drain(weft_map_ordered(cast_stream(), cast_function, NULL, NULL), judge_in_order))
		judge_all_accounted(cast_count());
}

START_TEST(map_ordered)
{
	sweep(CAST(LEFT_ALONE, ECHO, CRASH, FAIL), play_ordered);
}
END_TEST

static void
play_unordered(void)
{
	weft_run *run = sweep_with_signal(sweep_run(2));

	weft_reuse(run, 3);
	weft_buffer(run, 4);
	weft_keep_fd(run, STDERR_FILENO);
	if (run != NULL &&
	    drain(weft_map_unordered(cast_stream(), cast_function, NULL, run), judge_in_any_order))
		judge_all_accounted(cast_count());
	weft_free(run);
}

START_TEST(map_unordered_with_reuse)
{
	sweep(CAST(LEFT_ALONE, ECHO, FAIL, ECHO, CRASH, ECHO), play_unordered);
}
END_TEST

static void
play_each(void)
{
	ssize_t incomplete = weft_each_ordered(cast_stream(), cast_function, NULL, NULL);

	if (incomplete == -1)
		judge_error("weft_each_ordered");
	else if (incomplete < 1 + !has_run(0))
		complain("a task that did not complete was not counted");
}

START_TEST(each)
{
	sweep(CAST(LEFT_ALONE, ECHO, FAIL), play_each);
}
END_TEST

/* ---- Sources that each give the same letters ---- */

static struct progress {
	size_t position;
	bool has_died;
} progress[MOST_SOURCES];

static int open_customs;

static void
judge_letter(const weft_outcome *element)
{
	struct progress *source = &progress[element->source % MOST_SOURCES];
	size_t position = source->position++;

	if ((source->has_died = element->kind != WEFT_COMPLETED))
		judge_mishap(element);
	else if (position >= LETTER_COUNT || element->value.size != 1 ||
	    *(const char *)element->value.data != LETTERS[position])
		complain("source %zu has a wrong element in place %zu", element->source, position);
}

static void
spell(weft_stream *stream, size_t sources)
{
	size_t accounted = 0;

	if (drain(stream, judge_letter)) {
		for (size_t i = 0; i < MOST_SOURCES; i++)
			accounted += progress[i].position == LETTER_COUNT || progress[i].has_died;
		if (accounted < sources)
			complain("the stream ended cleanly with elements missing");
	}
	if (open_customs != 0)
		complain("closes fell short of sources by %d", open_customs);
}

static int
pull_letter(void *state, weft_bytes *item)
{
	static size_t position;

	*item = (weft_bytes){ &LETTERS[position], 1 };
	return position++ < LETTER_COUNT;
}

static void
close_custom(void *state)
{
	open_customs--;
}

static weft_stream *
custom(void)
{
	weft_stream *stream = weft_stream_new(pull_letter, close_custom, NULL);

	open_customs++;
	if (stream != NULL)
		weft_stream_keep_fd(stream, STDERR_FILENO);
	return stream;
}

static weft_stream *
descriptor(bool has_records)
{
	const char *text = has_records ? "a\nb\nc" : LETTERS;
	weft_stream *stream;
	int ends[2];

	if (pipe(ends) == -1 || write(ends[1], text, strlen(text)) == -1)
		complain("pipe: %s", strerror(errno));
	close(ends[1]);
	stream =
	    has_records ? weft_stream_records(ends[0], '\n', 0) : weft_stream_blocks(ends[0], 1);
	close(ends[0]);
	return stream;
}

static weft_stream *
command(void)
{
	return weft_stream_command(SH("echo noise >&2; printf 'a\\nb\\nc\\n'"), '\n', 0, NULL);
}

static weft_stream *
echoed(weft_stream *over)
{
	return weft_map_ordered(over, task_echo, NULL, NULL);
}

/* A constructor explains a NULL input by errno, so nothing may run between the two. */
static weft_stream *
pair(weft_stream *(*first)(void), weft_stream *(*second)(void), bool races, const weft_run *run)
{
	weft_stream *streams[2] = { first() };

	if (streams[0] != NULL)
		streams[1] = second();
	return (races ? weft_race_streams : weft_merge)(streams, 2, run);
}

static weft_stream *
records(void)
{
	return descriptor(true);
}

static weft_stream *
blocks(void)
{
	return descriptor(false);
}

static weft_stream *
echoed_blocks(void)
{
	return echoed(blocks());
}

static void
play_records(void)
{
	spell(echoed(records()), 1);
}

START_TEST(map_over_records)
{
	sweep(NO_CAST, play_records);
}
END_TEST

static void
play_command(void)
{
	spell(command(), 1);
}

START_TEST(command_source)
{
	sweep(NO_CAST, play_command);
}
END_TEST

static bool is_failure_told;

static void
judge_failure(const weft_outcome *element)
{
	bool is_own = ending_problem(element, FAILED(3)) == NULL;

	if (!is_own)
		judge_mishap(element);
	is_failure_told = !is_own || text_problem(element->diagnostics, "why\n") == NULL;
}

static void
play_failing_command(void)
{
	if (drain(weft_stream_command(SH("echo why >&2; exit 3"), '\n', 0, NULL), judge_failure) &&
	    !is_failure_told)
		complain("the stream ended cleanly, without the command's failure and its stderr");
}

START_TEST(failing_command_source)
{
	sweep(NO_CAST, play_failing_command);
}
END_TEST

static void
play_merge(void)
{
	spell(pair(custom, records, false, NULL), 2);
}

START_TEST(merge)
{
	sweep(NO_CAST, play_merge);
}
END_TEST

static void
play_race(void)
{
	spell(pair(custom, records, true, NULL), 1);
}

START_TEST(race_streams)
{
	sweep(NO_CAST, play_race);
}
END_TEST

static void
play_scarce_credit(void)
{
	weft_run *run = sweep_with_spawner(sweep_run(0));

	weft_buffer(run, 1);
	if (run != NULL)
		spell(echoed(pair(blocks, records, false, run)), 2);
	weft_free(run);
}

START_TEST(map_over_merge_from_a_spawner_with_one_credit)
{
	sweep(NO_CAST, play_scarce_credit);
}
END_TEST

static void
play_nested_runs(void)
{
	spell(pair(command, echoed_blocks, false, NULL), 2);
}

START_TEST(merge_of_a_command_and_a_map)
{
	sweep(NO_CAST, play_nested_runs);
}
END_TEST

SUITE(ONCE(map_ordered), ONCE(map_unordered_with_reuse), ONCE(each), ONCE(map_over_records),
    ONCE(command_source), ONCE(failing_command_source), ONCE(merge), ONCE(race_streams),
    ONCE(map_over_merge_from_a_spawner_with_one_credit), ONCE(merge_of_a_command_and_a_map))
