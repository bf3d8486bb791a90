/* The frame of a Check program: it lists its tests with SUITE, and suite.c runs them. */
#ifndef TEST_SUITE_H
#define TEST_SUITE_H

#include <check.h>

struct suite_entry {
	const TTest *test;
	int rounds; /* above 0 for a loop test, which finds its round in _i */
};

#define ONCE(test) ((struct suite_entry){ test, 0 })
#define LOOP(test, rounds) ((struct suite_entry){ test, (int)(rounds) })
#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

#define SUITE(...)                                                                                 \
	int main(int argc, char **argv)                                                            \
	{                                                                                          \
		const struct suite_entry entries[] = { __VA_ARGS__ };                              \
		return suite_run(entries, COUNT(entries), argc > 1 ? argv[1] : NULL);              \
	}

/* Each test gets a process and an empty directory.  only, if given, names the one to run. */
int suite_run(const struct suite_entry *entries, size_t count, const char *only);

/* CK_TIMEOUT_MULTIPLIER, or 1: what to stretch a limit by that only a hang should reach. */
int slowness(void);

/* Ends a test that this system cannot run, and reports it as skipped. */
_Noreturn void skip(const char *reason);

#endif
