#include <fcntl.h>
#include <stdio.h>

#include "base/procfs.h"
#include "support/tasks.h"

START_TEST(a_label_begins_a_line)
{
	ck_assert_uint_eq(procfs_value("RssAnon:\t  12 kB\nRssFile:\t  3 kB\n", "RssAnon:"), 12);
	ck_assert_uint_eq(procfs_value("zoom 4\noom_kill 3\noom 2\n", "oom "), 2);
	ck_assert_uint_eq(procfs_value("zoom 4\n", "oom "), 0);
}

START_TEST(a_file_of_any_size_is_read_whole)
{
	const int sizes[] = { 1, 2040, 2041, 2042, 2048, 34809, 200000 };
	FILE *file = fopen("file", "w");

	fprintf(file, "%*s\nLast:7", sizes[_i], "");
	fclose(file);
	ck_assert_uint_eq(procfs_read_value(AT_FDCWD, "file", "Last:"), 7);
}

SUITE(ONCE(a_label_begins_a_line), LOOP(a_file_of_any_size_is_read_whole, 7))
