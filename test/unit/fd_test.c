#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/fd.h"
#include "support/tasks.h"

/* fd_place steps aside to the lowest free numbers, so those are the ones to fight over. */
enum { NUMBERS = 5, MOVES = 3, FILES = MOVES + 1 };

/* A file that can be told from the others by its size. */
static int
open_marked(int number, off_t mark)
{
	int fd = memfd_create("marked", MFD_CLOEXEC);

	if (ftruncate(fd, mark) == -1 || (fd != number && dup3(fd, number, O_CLOEXEC) == -1))
		ck_abort_msg("%s", strerror(errno));
	if (fd != number)
		close(fd);
	return number;
}

static bool
is_marked(int fd, off_t mark, int flags)
{
	struct stat status;

	return fstat(fd, &status) == 0 && status.st_size == mark && fcntl(fd, F_GETFD) == flags;
}

/* Reads count digits in base NUMBERS out of code.  False if two are the same. */
static bool
decode(int code, int *digits, int count)
{
	unsigned seen = 0;

	for (int i = 0; i < count; i++, code /= NUMBERS) {
		digits[i] = code % NUMBERS;
		seen |= 1U << digits[i];
	}
	return __builtin_popcount(seen) == count;
}

static bool
places_rightly(int base, const int *from, const int *to)
{
	int spared = open_marked(base + from[MOVES], MOVES);
	weft_descriptor moves[MOVES];
	bool is_right;

	for (int i = 0; i < MOVES; i++)
		moves[i] = (weft_descriptor){ open_marked(base + from[i], i), base + to[i] };
	is_right = fd_place(moves, MOVES, &spared, 1) == 0 && is_marked(spared, MOVES, FD_CLOEXEC);
	fd_close(&spared);
	for (int i = 0; i < MOVES; i++)
		is_right &= is_marked(base + to[i], i, 0) && close(base + to[i]) == 0;
	for (int fd = base; fd < base + NUMBERS + FILES; fd++)
		is_right &= close(fd) == -1;
	return is_right;
}

START_TEST(every_arrangement_is_placed)
{
	int base = 0, from[FILES], to[MOVES];

	for (int fd = 0; fd < 64; fd++)
		if (fcntl(fd, F_GETFD) != -1)
			base = fd + 1;
	while (open("/dev/null", O_RDONLY) < base)
		continue;
	close(base);
	for (int i = 0; i < NUMBERS * NUMBERS * NUMBERS * NUMBERS; i++)
		for (int j = 0; j < NUMBERS * NUMBERS * NUMBERS; j++)
			if (decode(i, from, FILES) && decode(j, to, MOVES) &&
			    !places_rightly(base, from, to))
				ck_abort_msg("%d %d %d to %d %d %d, sparing %d", from[0], from[1],
				    from[2], to[0], to[1], to[2], from[MOVES]);
}
END_TEST

START_TEST(list_is_sorted_and_distinct)
{
	static const int added[] = { 5, 9, 0, 5, 7, 9 }, expected[] = { 0, 5, 7, 9 };
	struct fd_list list = { 0 };

	ck_assert(!fd_list_has(&list, 0));
	for (size_t i = 0; i < COUNT(added); i++)
		ASSERT_OK(fd_list_add(&list, added[i]));
	ck_assert_uint_eq(list.count, COUNT(expected));
	ck_assert_mem_eq(list.fds, expected, sizeof(expected));
	ck_assert(fd_list_has(&list, 7) && !fd_list_has(&list, 6) && !fd_list_has(&list, 10));
	fd_list_free(&list);
}
END_TEST

START_TEST(only_the_listed_stay_open)
{
	struct fd_list keep = { 0 };

	ASSERT_OK(fd_list_open(&keep));
	for (int fd = 100; fd < 105; fd++)
		open_marked(fd, fd);
	ASSERT_OK(fd_list_add(&keep, 101));
	ASSERT_OK(fd_list_add(&keep, 102));
	ASSERT_OK(fd_close_except(&keep));
	for (int fd = 100; fd < 105; fd++)
		ck_assert_int_eq(is_marked(fd, fd, FD_CLOEXEC), fd == 101 || fd == 102);
	fd_list_free(&keep);
}
END_TEST

START_TEST(new_descriptors_avoid_the_standard_numbers)
{
	int ends[2];

	close(STDIN_FILENO);
	ASSERT_OK(fd_socket_pair(SOCK_STREAM, ends));
	ck_assert(ends[0] > STDERR_FILENO && ends[1] > STDERR_FILENO);
	ASSERT_ERRNO(fcntl(STDIN_FILENO, F_GETFD), EBADF);
}
END_TEST

SUITE(ONCE(every_arrangement_is_placed), ONCE(list_is_sorted_and_distinct),
    ONCE(only_the_listed_stay_open), ONCE(new_descriptors_avoid_the_standard_numbers))
