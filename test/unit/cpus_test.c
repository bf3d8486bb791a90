#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "caller/cpus.h"
#include "support/tasks.h"

static const struct {
	int cpus;
	const char *membership;
	const char *files[4][2];
} cases[] = {
	{ INT_MAX, "0::/\n" },
	{ INT_MAX, "0::/a\n", { { "a/cpu.max", "max 100000\n" } } },
	{ 2, "0::/a\n", { { "a/cpu.max", "200000 100000\n" } } },
	{ 3, "0::/a\n", { { "a/cpu.max", "200001 100000\n" } } },
	{ 1, "0::/a", { { "a/cpu.max", "1000 100000\n" } } },
	{ 2, "0::/a/b\n", { { "a/cpu.max", "20 10\n" }, { "a/b/cpu.max", "50 10\n" } } },
	{ 2, "0::/a/b\n", { { "a/cpu.max", "50 10\n" }, { "a/b/cpu.max", "20 10\n" } } },
	{ 4, "0::/not/visible/in/a/container\n", { { "cpu.max", "40 10\n" } } },
	{ 4, "0::/\n", { { "cpu.max", "40 10\n" } } },
	{ 2, "0::/a:b c\n", { { "a:b c/cpu.max", "20 10\n" } } },
	{ INT_MAX, "0::/a\n", { { "b/cpu.max", "10 10\n" } } },
	{ INT_MAX, "0::/a\n", { { "a/cpu.max", "10 0\n" }, { "cpu.max", "" } } },
	{ INT_MAX, "0::/a\n", { { "a/cpu.max", "9223372036854775807 1\n" } } },
	{ INT_MAX, "nonsense\n\n1:cpu\n", { { "cpu.max", "10 10\n" } } },
	{ 3, "5:memory:/a\n4:cpuacct,cpu:/a\n0::/a\n",
	    { { "cpu/a/cpu.cfs_quota_us", "250\n" }, { "cpu/a/cpu.cfs_period_us", "100\n" } } },
	{ INT_MAX, "4:cpu:/a\n",
	    { { "cpu/a/cpu.cfs_quota_us", "-1\n" }, { "cpu/a/cpu.cfs_period_us", "100\n" } } },
	{ INT_MAX, "4:cpuset:/a\n",
	    { { "cpu/a/cpu.cfs_quota_us", "100\n" }, { "cpu/a/cpu.cfs_period_us", "100\n" } } },
};

static void
write_file(const char *path, const char *text)
{
	char directory[PATH_MAX];
	FILE *file;

	for (const char *end = path; (end = strchr(end + 1, '/')) != NULL;) {
		snprintf(directory, sizeof(directory), "%.*s", (int)(end - path), path);
		mkdir(directory, 0700);
	}
	ck_assert_ptr_nonnull(file = fopen(path, "w"));
	fputs(text, file);
	ASSERT_OK(fclose(file));
}

START_TEST(tightest_quota_binds)
{
	char path[PATH_MAX];

	write_file("proc/self/cgroup", cases[_i].membership);
	for (size_t i = 0; cases[_i].files[i][0] != NULL; i++) {
		snprintf(path, sizeof(path), "sys/fs/cgroup/%s", cases[_i].files[i][0]);
		write_file(path, cases[_i].files[i][1]);
	}
	ck_assert_int_eq(cpus_in_quota("."), cases[_i].cpus);
}
END_TEST

START_TEST(no_cgroups_no_quota)
{
	ck_assert_int_eq(cpus_in_quota("."), INT_MAX);
}
END_TEST

SUITE(LOOP(tightest_quota_binds, COUNT(cases)), ONCE(no_cgroups_no_quota))
