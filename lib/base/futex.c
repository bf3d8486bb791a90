#include "base/futex.h"

#include <linux/futex.h>
#include <sched.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"

/*
 * It outlasts the waking of an idle CPU, or two sides that have both slept would never meet
 * again.
 */
#define LONGEST_SPIN (50 * MICROSECOND)

enum { MOST_SKIPS = 255 };

void
futex_wait(atomic_uint *word, unsigned seen)
{
	syscall(SYS_futex, word, FUTEX_WAIT, seen, NULL);
}

void
futex_wake(atomic_uint *word)
{
	syscall(SYS_futex, word, FUTEX_WAKE, 1);
}

void
spinner_init(struct spinner *spinner)
{
	cpu_set_t cpus;

	*spinner = (struct spinner){
		sched_getaffinity(0, sizeof(cpus), &cpus) == -1 || CPU_COUNT(&cpus) > 1, 0, 0
	};
}

bool
spinner_await(struct spinner *spinner, const atomic_uint *word, unsigned bits)
{
	if (!spinner->has_two_cpus || spinner->skips > 0) {
		spinner->skips -= spinner->skips > 0;
		return (atomic_load(word) & bits) != 0;
	}
	for (int64_t until = clock_now() + LONGEST_SPIN; (atomic_load(word) & bits) == 0;)
		if (clock_now() >= until) {
			spinner->skips = spinner->penalty;
			spinner->penalty = MIN(2 * spinner->penalty + 1, MOST_SKIPS);
			return false;
		}
	spinner->penalty /= 2;
	return true;
}
