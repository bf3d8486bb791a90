/* The default limit: the CPUs in the affinity mask, or fewer if a cgroup's quota allows fewer. */
#include <errno.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "caller/cpus.h"
#include "weft.h"

/* Reads up to two numbers from a file.  One that is absent, or is "max", comes out as 0. */
static void
read_numbers(const char *root, const char *group, const char *name, long long numbers[2])
{
	char *path, line[64] = "", *rest;
	FILE *file;

	numbers[0] = numbers[1] = 0;
	if (asprintf(&path, "%s%s/%s", root, group, name) == -1)
		return;
	if ((file = fopen(path, "re")) != NULL) {
		if (fgets(line, sizeof(line), file) != NULL) {
			numbers[0] = strtoll(line, &rest, 10);
			numbers[1] = strtoll(rest, NULL, 10);
		}
		fclose(file);
	}
	free(path);
}

static long long
quota_of(const char *root, const char *group, bool is_unified)
{
	long long quota[2], period[2];

	if (is_unified) {
		read_numbers(root, group, "cpu.max", quota);
	} else {
		read_numbers(root, group, "cpu.cfs_quota_us", quota);
		if (quota[0] > 0) {
			read_numbers(root, group, "cpu.cfs_period_us", period);
			quota[1] = period[0];
		}
	}
	return quota[0] > 0 && quota[1] > 0 ? (quota[0] - 1) / quota[1] + 1 : INT_MAX;
}

/* Every ancestor's quota binds.  In a container the top one may be the only one that is visible. */
static long long
tightest_quota(const char *root, char *group, bool is_unified)
{
	long long tightest = INT_MAX;

	for (char *end = group + strlen(group); end != NULL; end = strrchr(group, '/')) {
		*end = '\0';

		long long quota = quota_of(root, group, is_unified);

		tightest = MIN(tightest, quota);
	}
	return tightest;
}

/* A line is "number:controllers:group", with no controllers in the unified hierarchy. */
static long long
quota_in_line(char *line, const char *mount)
{
	char *controllers, *group, *name, root[256];

	strsep(&line, ":");
	controllers = strsep(&line, ":");
	if ((group = strsep(&line, "\n")) == NULL)
		return INT_MAX;
	if (strcmp(group, "/") == 0)
		*group = '\0';
	if (*controllers == '\0')
		return tightest_quota(mount, group, true);
	snprintf(root, sizeof(root), "%s/cpu", mount);
	while ((name = strsep(&controllers, ",")) != NULL)
		if (strcmp(name, "cpu") == 0)
			return tightest_quota(root, group, false);
	return INT_MAX;
}

int
cpus_in_quota(const char *membership, const char *mount)
{
	FILE *file = fopen(membership, "re");
	long long tightest = INT_MAX;
	char *line = NULL;
	size_t size = 0;

	if (file == NULL)
		return INT_MAX;
	while (getline(&line, &size, file) != -1) {
		long long quota = quota_in_line(line, mount);

		tightest = MIN(tightest, quota);
	}
	free(line);
	fclose(file);
	return (int)tightest;
}

int
weft_default_limit(void)
{
	cpu_set_t masks[8]; /* for the 8,192 CPUs that a kernel can be built for */
	int error = errno, in_mask = 1;
	int in_quota = cpus_in_quota("/proc/self/cgroup", "/sys/fs/cgroup");

	if (sched_getaffinity(0, sizeof(masks), masks) == 0)
		in_mask = CPU_COUNT_S(sizeof(masks), masks);
	errno = error;
	return MIN(in_mask, in_quota);
}
