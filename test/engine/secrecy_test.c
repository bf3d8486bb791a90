/* A task searches its own memory for what other tasks were given and gave. */
#include "engine/fixture.h"

/* The secret is this text with the top bits set, so the search needs no copy of it. */
static const char disguised[] = "a secret of another task";

enum { LENGTH = sizeof(disguised) - 1, PAGE = 4096, NOT_FOUND = 1 };

static char *
new_secret(size_t size)
{
	volatile char *secret = calloc(1, size + 1);

	for (size_t i = 0; i < size; i++)
		secret[i] = (char)(disguised[i % LENGTH] | 0x80);
	return (char *)secret;
}

static bool
region_holds_secret(int memory, off_t from, off_t to)
{
	unsigned char page[PAGE];
	size_t matched = 0;

	for (; from < to && pread(memory, page, PAGE, from) == PAGE; from += PAGE)
		for (size_t i = 0; i < PAGE; i++) {
			matched = (page[i] ^ 0x80) == disguised[matched] ? matched + 1 : 0;
			if (matched == LENGTH)
				return true;
		}
	return false;
}

static int
search_own_memory(weft_task *task, void *arg)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	int memory = open("/proc/self/mem", O_RDONLY);
	char line[512], *rest;

	if (maps == NULL || memory == -1)
		return -1;
	while (fgets(line, sizeof(line), maps) != NULL) {
		off_t from = strtoll(line, &rest, 16), to = strtoll(rest + 1, &rest, 16);
		bool is_library = strstr(rest, ".so") != NULL && rest[2] != 'w';

		/* Only a sanitizer's shadow is that large. */
		if (!is_library && to - from < 128 * MIB && region_holds_secret(memory, from, to))
			return weft_printf(task, "%s", line) == -1;
	}
	return NOT_FOUND;
}

static int
echo_print_and_wait(weft_task *task, void *arg)
{
	fputs(weft_input(task).data, stdout);
	fflush(stdout);
	task_echo(task, arg);
	await_release(task);
	return 0;
}

static weft_outcome *
outcome_of(weft_scope *scope, const weft_spec *spec)
{
	size_t index = submit_spec(scope, spec);
	weft_outcome *outcome = next_outcome(scope);

	ck_assert_uint_eq(outcome->index, index);
	return outcome;
}

static void
assert_next_task_finds_nothing(weft_scope *scope)
{
	weft_outcome *outcome = outcome_of(scope, SPEC(.fn = search_own_memory));

	ASSERT_TEXT(outcome->value, "");
	ASSERT_ENDING(outcome, FAILED(NOT_FOUND));
	weft_outcome_free(outcome);
}

static const size_t sizes[] = { 2 * LENGTH, 3000, 100 * KIB };

START_TEST(the_search_finds_a_tasks_own_input)
{
	weft_scope *scope = open_run(new_run(1));
	char *secret = new_secret(sizes[_i]);

	submit_spec(scope, SPEC(.fn = search_own_memory, .input = TEXT(secret)));
	ASSERT_NEXT(scope, 0, COMPLETED);
	weft_close(scope);
	free(secret);
}
END_TEST

static weft_scope *
open_capturing(int limit)
{
	weft_run *run = new_run(limit);

	ASSERT_OK(weft_route_output(run, WEFT_ROUTE_CAPTURE, WEFT_ROUTE_CAPTURE));
	return open_run(run);
}

enum { CARRIERS = 6 };

START_TEST(a_task_finds_nothing_of_those_that_had_its_slot)
{
	weft_scope *scope = open_capturing(1);
	char *secret = new_secret(sizes[_i / CARRIERS]);
	const weft_spec earlier[CARRIERS] = {
		{ .fn = echo_print_and_wait, .input = TEXT(secret) },
		{ .argv = STRINGS("cat"), .input = TEXT(secret) },
		{ .argv = STRINGS("echo", secret) },
		{ .argv = STRINGS("/usr/bin/env"), .environment = STRINGS(secret) },
		{ .argv = STRINGS(secret) },
		{ .argv = STRINGS("true"), .directory = secret },
	};

	release_all();
	weft_outcome_free(outcome_of(scope, &earlier[_i % CARRIERS]));
	assert_next_task_finds_nothing(scope);
	weft_close(scope);
	free(secret);
}
END_TEST

START_TEST(a_task_in_a_new_slot_finds_nothing_of_earlier_or_running_ones)
{
	weft_scope *scope = open_capturing(2);
	char *secret = new_secret(sizes[_i]);
	weft_spec holder = { .fn = echo_print_and_wait, .input = TEXT(secret) };

	release_task(0);
	weft_outcome_free(outcome_of(scope, &holder));
	submit_spec(scope, &holder);
	while (roll->waiting == 0)
		ASSERT_ERRNO(weft_next(scope, &(weft_outcome *){ NULL }, 1), EAGAIN);
	assert_next_task_finds_nothing(scope);
	weft_close(scope);
	free(secret);
}
END_TEST

START_TEST(a_spawned_task_finds_nothing_that_the_caller_learned_later)
{
	weft_spawner *spawner = weft_spawner_new();
	char *secret = new_secret(sizes[_i]);
	weft_run *run = new_run(1);

	ASSERT_OK(weft_spawn_from(run, spawner));
	ASSERT_ONE(run, SPEC(.fn = task_echo, .input = TEXT(secret)), COMPLETED, secret);
	run = new_run(1);
	ASSERT_OK(weft_spawn_from(run, spawner));
	ASSERT_ONE(run, SPEC(.fn = search_own_memory), FAILED(NOT_FOUND), "");
	weft_spawner_free(spawner);
	free(secret);
}
END_TEST

SUITE(LOOP(the_search_finds_a_tasks_own_input, COUNT(sizes)),
    LOOP(a_task_finds_nothing_of_those_that_had_its_slot, COUNT(sizes) * CARRIERS),
    LOOP(a_task_in_a_new_slot_finds_nothing_of_earlier_or_running_ones, COUNT(sizes)),
    LOOP(a_spawned_task_finds_nothing_that_the_caller_learned_later, COUNT(sizes)))
