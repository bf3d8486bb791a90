#include "base/procfs.h"
#include "support/tasks.h"

/* A machine with under 4 GiB has nearly all of its memory in that zone. */
START_TEST(a_digit_in_a_name_is_not_its_figure)
{
	ck_assert_uint_eq(
	    procfs_sum("pgalloc_dma 1\npgalloc_dma32 500\npgalloc_normal 20\n", "pgalloc_"), 521);
}
END_TEST

START_TEST(a_label_begins_a_line)
{
	ck_assert_uint_eq(procfs_sum("RssAnon:\t  12 kB\nRssFile:\t  3 kB\n", "RssAnon:"), 12);
	ck_assert_uint_eq(procfs_sum("oom 2\noom_kill 3\nzoom 4\n", "oom "), 2);
}
END_TEST

SUITE(ONCE(a_digit_in_a_name_is_not_its_figure), ONCE(a_label_begins_a_line))
