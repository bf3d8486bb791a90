#include "stream/fixture.h"

#include <ctype.h>

enum { MOST_SETTINGS = 16 };

mapper *const mappers[] = { weft_map_ordered, weft_map_unordered };
merger *const mergers[] = { weft_merge, weft_race_streams };

static weft_run *volatile kept_settings[MOST_SETTINGS];
static size_t kept_count;
static char words[8192];

struct counter *
new_counter(size_t count, enum finale finale)
{
	struct counter *counter = shared_memory(sizeof(*counter));

	counter->count = count;
	counter->finale = finale;
	return counter;
}

static bool
must_wait(const struct counter *counter)
{
	return counter->is_held || (counter->follows != NULL && counter->follows->pulls == 0);
}

static int
pull_counter(void *state, weft_bytes *item)
{
	struct counter *counter = state;
	size_t number;

	counter->puller = getpid();
	number = counter->pulls++;
	for (int ms = 0; ms < LONG_MS && must_wait(counter); ms++)
		usleep(1000);
	if (number < counter->count) {
		snprintf(counter->item, sizeof(counter->item), "%zu", number);
		*item = TEXT(counter->item);
		return 1;
	}
	if (counter->finale == THEN_HANG)
		hang();
	if (counter->finale == THEN_CRASH)
		raise(CRASH_SIGNAL);
	errno = EDOM;
	return counter->finale == THEN_ERROR ? -1 : 0;
}

static void
close_counter(void *state)
{
	struct counter *counter = state;

	counter->closes++;
	if (counter->puller != 0 && counter->puller != counter->owner)
		counter->was_closed_early |= process_alive(counter->puller);
}

weft_stream *
stream_of(struct counter *counter)
{
	weft_stream *stream = weft_stream_new(pull_counter, close_counter, counter);

	ck_assert_ptr_nonnull(stream);
	counter->owner = getpid();
	return stream;
}

weft_stream *
numbers(size_t count)
{
	return stream_of(new_counter(count, THEN_END));
}

void
assert_closed_once(const struct counter *counter)
{
	ck_assert_uint_eq(counter->closes, 1);
	ck_assert(!counter->was_closed_early);
}

weft_stream *
letters(const char *text)
{
	return weft_stream_array(text, strlen(text), 1);
}

weft_stream *
shell_lines(const char *script, const weft_run *settings)
{
	return weft_stream_command(SH(script), '\n', 0, settings);
}

weft_stream *
pipe_lines(int *writer)
{
	weft_stream *lines;
	int ends[2];

	ASSERT_OK(pipe2(ends, O_CLOEXEC));
	lines = weft_stream_records(ends[0], '\n', 0);
	close(ends[0]);
	*writer = ends[1];
	return lines;
}

int
pull_line(void *file, weft_bytes *item)
{
	static char line[32];

	if (fgets(line, sizeof(line), file) == NULL)
		return 0;
	*item = TEXT(line);
	return 1;
}

void
write_text(int fd, const char *text)
{
	ck_assert_int_eq(write(fd, text, strlen(text)), strlen(text));
}

weft_run *
bounds(int limit, int buffer)
{
	weft_run *settings = weft_new();

	roll_open();
	ck_assert_uint_lt(kept_count, MOST_SETTINGS);
	kept_settings[kept_count++] = settings;
	if (limit != 0)
		ASSERT_OK(weft_limit(settings, limit));
	if (buffer != 0)
		ASSERT_OK(weft_buffer(settings, buffer));
	return settings;
}

weft_run *
cancelling_siblings(int limit)
{
	weft_run *settings = bounds(limit, 0);

	ASSERT_OK(weft_on_failure(settings, WEFT_CANCEL_SIBLINGS));
	return settings;
}

weft_signal *
add_signal(weft_run *settings)
{
	weft_signal *signal = weft_cancel_signal();

	ASSERT_OK(weft_cancel_with(settings, signal));
	weft_signal_free(signal);
	return signal;
}

weft_run *
add_spawner(weft_run *settings)
{
	weft_spawner *spawner = weft_spawner_new();

	ASSERT_OK(weft_spawn_from(settings, spawner));
	weft_spawner_free(spawner);
	return settings;
}

weft_run *
add_sandbox(weft_run *settings, bool shows_memory)
{
	weft_sandbox *sandbox = weft_sandbox_new();

	ASSERT_OK(weft_allow_system(sandbox));
	if (shows_memory)
		ASSERT_OK(weft_allow(sandbox, WEFT_CALLER_MEMORY));
	ASSERT_OK(weft_confine(settings, sandbox));
	weft_sandbox_free(sandbox);
	if (weft_missing(settings) != NULL)
		skip(weft_missing(settings));
	return settings;
}

int
task_upper(weft_task *task, void *arg)
{
	for (const char *letter = weft_input(task).data; *letter != '\0'; letter++)
		weft_printf(task, "%c", toupper(*letter));
	return 0;
}

int
task_crash_on_b(weft_task *task, void *arg)
{
	return strcmp(weft_input(task).data, "b") == 0 ? task_crash(task, arg) :
	                                                 task_echo(task, arg);
}

weft_outcome *
next_element(weft_stream *stream)
{
	weft_outcome *element;
	int result = weft_stream_next(stream, &element);

	ck_assert_msg(result == 1, "no element: %s", result == 0 ? "the end" : strerror(errno));
	return element;
}

void
skip_elements(weft_stream *stream, size_t count)
{
	while (count-- > 0)
		weft_outcome_free(next_element(stream));
}

static void
tell_element(FILE *text, const weft_outcome *element)
{
	if (element->kind == WEFT_COMPLETED)
		fprintf(text, "%s ", (const char *)element->value.data);
	else
		fprintf(text, "<%s %s> ", weft_kind_name(element->kind),
		    weft_cause_name(element->cause));
}

static const char *
transcribe(weft_stream *stream, size_t answers, size_t source)
{
	FILE *text = fmemopen(words, sizeof(words), "w");
	weft_outcome *element;
	int result = 1;

	ck_assert_msg(stream != NULL, "no stream: %s", strerror(errno));
	for (; answers > 0 && (result = weft_stream_next(stream, &element)) == 1; answers--) {
		if (source == ANY_SOURCE || source == element->source)
			tell_element(text, element);
		weft_outcome_free(element);
	}
	if (result != 1)
		fprintf(text, "%s ", result == 0 ? "end" : errno_name(errno));
	fclose(text);
	words[strlen(words) - 1] = '\0';
	return words;
}

const char *
transcript(weft_stream *stream, size_t answers)
{
	return transcribe(stream, answers, ANY_SOURCE);
}

const char *
final_transcript(weft_stream *stream, size_t source)
{
	transcribe(stream, ENDLESS, source);
	weft_stream_close(stream);
	return words;
}
