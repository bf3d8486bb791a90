#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/wait.h>

#include "base/buffer.h"
#include "support/tasks.h"

enum { PERIOD = 251, LONGEST = 100000 };

static char pattern[PERIOD + LONGEST];

START_TEST(bytes_come_out_in_order_through_bounded_memory)
{
	struct buffer buffer = { 0 };
	size_t in = 0, out = 0, peak = 0;

	for (size_t i = 0; i < sizeof(pattern); i++)
		pattern[i] = (char)(i % PERIOD);
	for (int step = 0; step < 2000; step++) {
		size_t size = (size_t)random() % LONGEST;

		ASSERT_OK(buffer_append(&buffer, pattern + in % PERIOD, size));
		in += size;
		peak = MAX(peak, in - out);
		size = (size_t)random() % LONGEST;
		size = MIN(size, in - out);
		ck_assert_uint_eq(buffer_size(&buffer), in - out);
		ck_assert(memcmp(buffer_data(&buffer), pattern + out % PERIOD, size) == 0);
		ck_assert_uint_le(buffer.capacity, 4 * peak + (64 << 10));
		buffer_consume(&buffer, size);
		out += size;
	}
	buffer_free(&buffer);
}
END_TEST

START_TEST(refusal_keeps_the_contents)
{
	struct buffer buffer = { 0 };

	ASSERT_OK(buffer_append(&buffer, NULL, 0));
	ASSERT_OK(buffer_append(&buffer, "kept", 5));
	ASSERT_NULL_ERRNO(buffer_reserve(&buffer, SIZE_MAX), ENOMEM);
	ASSERT_NULL_ERRNO(buffer_reserve(&buffer, SIZE_MAX - 4), ENOMEM);
	ck_assert_str_eq(buffer_data(&buffer), "kept");
	buffer_free(&buffer);
}
END_TEST

START_TEST(large_one_is_given_back_when_empty)
{
	struct buffer buffer = { .is_nofork = true };

	ck_assert_ptr_nonnull(buffer_reserve(&buffer, 64 << 20));
	buffer_commit(&buffer, 2);
	buffer_consume(&buffer, 1);
	ck_assert_uint_ge(buffer.capacity, 64 << 20);
	buffer_consume(&buffer, 1);
	ck_assert_uint_eq(buffer.capacity, 0);
	ck_assert(buffer.is_nofork);
}
END_TEST

START_TEST(only_a_hidden_one_is_kept_from_children)
{
	struct buffer buffer = { .is_nofork = _i };
	int status;

	ASSERT_OK(buffer_append(&buffer, "secret", 6));
	ck_assert_ptr_nonnull(buffer_reserve(&buffer, 1 << 20));
	if (fork() == 0)
		_exit(msync(buffer.memory, 1, MS_ASYNC) == -1);
	ASSERT_OK(wait(&status));
	ck_assert_int_eq(status, W_EXITCODE(buffer.is_nofork, 0));
	buffer_free(&buffer);
}
END_TEST

SUITE(ONCE(bytes_come_out_in_order_through_bounded_memory), ONCE(refusal_keeps_the_contents),
    ONCE(large_one_is_given_back_when_empty), LOOP(only_a_hidden_one_is_kept_from_children, 2))
