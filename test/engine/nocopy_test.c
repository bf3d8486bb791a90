/* weft_submit_nocopy: the input is borrowed, and not touched once its task has an outcome. */
#include <sys/mman.h>

#include "engine/fixture.h"

static const size_t sizes[] = { 0, 1, 16 * KIB + 1, 64 * KIB, 3 * MIB + 5 };

static size_t
lend(weft_scope *scope, const weft_spec *spec)
{
	ssize_t index = weft_submit_nocopy(scope, spec);

	ASSERT_OK(index);
	return (size_t)index;
}

static int
echo_if_terminated(weft_task *task, void *arg)
{
	weft_bytes input = weft_input(task);

	return ((const char *)input.data)[input.size] != '\0' || task_echo(task, arg) != 0;
}

START_TEST(lent_and_copied_inputs_arrive_whole)
{
	const weft_descriptor given = { STDERR_FILENO, 9 };
	weft_bytes input = new_pattern(sizes[_i]);
	weft_scope *scope = open_run(new_run(5));

	lend(scope, SPEC(.fn = echo_if_terminated, .input = input));
	submit_spec(scope, SPEC(.fn = echo_if_terminated, .input = input));
	lend(scope, SPEC(.argv = STRINGS("cat"), .input = input));
	for (int i = 0; i < 2; i++)
		lend(scope,
		    SPEC(.argv = SH(": >&9 && cat"), .input = input, .descriptors = &given,
		        .descriptor_count = 1));
	for (int i = 0; i < 5; i++) {
		weft_outcome *outcome = next_outcome(scope);

		ASSERT_ENDING(outcome, COMPLETED);
		ck_assert(is_pattern(outcome->value, input.size));
		weft_outcome_free(outcome);
	}
	weft_close(scope);
	free((void *)input.data);
}
END_TEST

static weft_bytes
untouched(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	ck_assert_ptr_ne(memory, MAP_FAILED);
	/* One huge page could hold both the start of an input and the end of its neighbour. */
	madvise(memory, size, MADV_NOHUGEPAGE);
	return (weft_bytes){ memory, size };
}

START_TEST(submitting_does_not_read_the_whole_input)
{
	weft_bytes input = untouched(64 * MIB);
	weft_scope *scope = open_run(new_run(1));

	ASSERT_OK(mprotect((char *)input.data + 4 * MIB, 60 * MIB, PROT_NONE));
	lend(scope, SPEC(.argv = STRINGS("wc", "-c"), .input = input));
	ASSERT_OK(mprotect((void *)input.data, input.size, PROT_READ));

	weft_outcome *outcome = next_outcome(scope);

	ASSERT_TEXT(outcome->value, "67108864\n");
	weft_outcome_free(outcome);
	weft_close(scope);
}
END_TEST

static bool
has_been_read_to_its_end(weft_bytes input)
{
	unsigned char is_mapped;

	ASSERT_OK(mincore((char *)input.data + input.size - getpagesize(), 1, &is_mapped));
	return (is_mapped & 1) != 0;
}

/*
 * Each is so large that its outcome overtakes it.  Only an input left readable shows a late
 * read.
 */
START_TEST(the_input_of_an_abandoned_task_is_free_with_its_outcome)
{
	weft_bytes inputs[] = { untouched(512 * MIB), untouched(512 * MIB) };
	weft_scope *scope = open_run(new_run(3));

	for (int i = 0; i < 2; i++)
		lend(scope, SPEC(.fn = task_hang, .input = inputs[i]));
	for (int i = 0; i < 2; i++) {
		ASSERT_OK(weft_abandon(scope, i));
		ASSERT_NEXT(scope, i, NEVER_STARTED(CANCELLED));
		if (_i == 0)
			ASSERT_OK(mprotect((void *)inputs[i].data, inputs[i].size, PROT_NONE));
	}
	ASSERT_NEXT(scope, submit_spec(scope, SPEC(.fn = task_index)), COMPLETED);
	for (int i = 0; i < 2; i++)
		ck_assert(!has_been_read_to_its_end(inputs[i]));
	weft_close(scope);
}
END_TEST

START_TEST(a_task_does_not_wait_behind_the_input_of_another)
{
	weft_bytes large = untouched(1024 * MIB), small = untouched(3 * MIB);
	weft_scope *scope = open_run(new_run(3));

	lend(scope, SPEC(.fn = task_hang, .input = large));
	submit_spec(scope, SPEC(.fn = task_index));
	await_start(1);
	ASSERT_NEXT(scope, 1, COMPLETED);
	ASSERT_NEXT(scope, lend(scope, SPEC(.fn = task_index, .input = small)), COMPLETED);
	ck_assert(!has_been_read_to_its_end(large));
	weft_close(scope);
}
END_TEST

START_TEST(a_mapped_file_that_shrinks_costs_only_its_own_task)
{
	const size_t size = 32 * MIB + 5;
	weft_scope *scope = open_run(new_run(3));
	int file = create_file("input", "");
	void *mapped;

	ASSERT_OK(ftruncate(file, (off_t)size));
	mapped = mmap(NULL, size, PROT_READ, MAP_SHARED, file, 0);
	submit_spec(scope, SPEC(.fn = task_gated));
	lend(scope, SPEC(.fn = task_echo, .input = { mapped, size }));
	ASSERT_OK(ftruncate(file, 8 * MIB));
	ASSERT_NEXT(scope, 1, NOT_SET_UP(EFAULT));
	ASSERT_NEXT(scope, submit_spec(scope, SPEC(.fn = task_index)), COMPLETED);
	release_task(0);
	ASSERT_NEXT(scope, 0, COMPLETED);
	ck_assert_int_eq(roll->task[1].starts, 0);
	weft_close(scope);
}
END_TEST

START_TEST(a_small_input_that_cannot_be_read_is_an_error_too)
{
	weft_bytes input = untouched(8 * KIB);
	weft_scope *scope = open_run(new_run(1));

	ASSERT_OK(mprotect((char *)input.data, input.size, PROT_NONE));
	ASSERT_NEXT(scope, lend(scope, SPEC(.fn = task_echo, .input = input)), NOT_SET_UP(EFAULT));
	ASSERT_NEXT(scope, submit_spec(scope, SPEC(.fn = task_index)), COMPLETED);
	weft_close(scope);
}
END_TEST

START_TEST(a_lost_scope_gives_the_input_back)
{
	weft_bytes input = untouched(64 * MIB);
	weft_scope *scope = open_run(new_run(2));
	weft_outcome *outcome;
	pid_t process;

	submit_spec(scope, SPEC(.fn = task_hang));
	stop_process(process = scope_of(0));
	lend(scope, SPEC(.fn = task_echo, .input = input));
	ASSERT_OK(kill(process, SIGKILL));
	ASSERT_NEXT(scope, 0, CRASHED(SCOPE_LOST, 0));
	ASSERT_NEXT(scope, 1, NEVER_STARTED(SCOPE_LOST));
	ASSERT_OK(munmap((void *)input.data, input.size));
	ASSERT_ERRNO(weft_next(scope, &outcome, -1), EPIPE);
	weft_close(scope);
}
END_TEST

START_TEST(a_refused_submit_borrows_nothing)
{
	const weft_descriptor closed = { 999, 9 };
	weft_bytes input = untouched(MIB);
	weft_scope *scope = open_run(new_run(1));

	ASSERT_ERRNO(weft_submit_nocopy(scope, NULL), EINVAL);
	ASSERT_ERRNO(weft_submit_nocopy(scope, SPEC(.fn = task_echo, .input.size = MIB)), EINVAL);
	ASSERT_ERRNO(weft_submit_nocopy(scope,
	                 SPEC(.fn = task_echo, .input = input, .descriptors = &closed,
	                     .descriptor_count = 1)),
	    EBADF);
	ASSERT_OK(munmap((void *)input.data, input.size));
	ck_assert_uint_eq(lend(scope, SPEC(.fn = task_index)), 0);
	ASSERT_NEXT(scope, 0, COMPLETED);
	weft_close(scope);
}
END_TEST

SUITE(ONCE(a_small_input_that_cannot_be_read_is_an_error_too),
    LOOP(lent_and_copied_inputs_arrive_whole, COUNT(sizes)),
    ONCE(submitting_does_not_read_the_whole_input),
    LOOP(the_input_of_an_abandoned_task_is_free_with_its_outcome, 2),
    ONCE(a_task_does_not_wait_behind_the_input_of_another),
    ONCE(a_mapped_file_that_shrinks_costs_only_its_own_task),
    ONCE(a_lost_scope_gives_the_input_back), ONCE(a_refused_submit_borrows_nothing))
