#include <sys/wait.h>

#include "base/tree.h"
#include "keeper/headcount.h"
#include "support/tasks.h"

static pid_t
fork_into(pid_t group)
{
	pid_t child = fork();

	if (child == 0)
		hang();
	ASSERT_OK(child);
	ASSERT_OK(setpgid(child, group));
	return child;
}

START_TEST(it_counts_the_group_but_not_those_that_wait_to_be_reaped)
{
	struct headcount headcount = { .fd = -1 };
	pid_t group, last = 0, stranger;

	if (!headcount_is_possible())
		skip("the newest process ID is not known");
	/* It may pass over IDs when they wrap around. */
	do {
		group = fork_into(0);
		stranger = fork_into(0);
		for (int i = 0; i < 3; i++)
			last = fork_into(group);
		headcount_free(&headcount);
		headcount = (struct headcount){ .fd = -1 };
		headcount_update(&headcount, group);
		kill(stranger, SIGKILL);
	} while (headcount.has_wrapped && kill(-group, SIGKILL) == 0);
	ck_assert_uint_eq(headcount_past(&headcount, group, 4), 0);
	ck_assert_uint_eq(headcount_past(&headcount, group, 3), 4);
	ASSERT_OK(kill(last, SIGKILL));
	EVENTUALLY(tree_awaits_reaping(last));
	ck_assert_uint_eq(headcount_past(&headcount, group, 3), 0);
	ck_assert_uint_eq(headcount_past(&headcount, group, 2), 3);
	ASSERT_OK(kill(-group, SIGKILL));
	headcount_free(&headcount);
}

SUITE(ONCE(it_counts_the_group_but_not_those_that_wait_to_be_reaped))
