/* The default limit: the CPUs in the affinity mask, or fewer if a cgroup's quota allows fewer. */
#include <errno.h>
#include <limits.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/cgroup.h"
#include "base/fd.h"
#include "base/procfs.h"
#include "caller/cpus.h"
#include "weft.h"

/* A cgroup may use so much CPU time in each period.  "max" and -1 both mean no quota. */
static int64_t
tighten_by_quota(int directory, bool is_version_2, int64_t cpus)
{
	char text[64], *rest;
	int64_t quota, period;

	fd_read_text(directory, is_version_2 ? "cpu.max" : "cpu.cfs_quota_us", text, sizeof(text));
	if ((quota = strtoll(text, &rest, 10)) <= 0)
		return cpus;
	period = is_version_2 ? strtoll(rest, NULL, 10) :
	                        (int64_t)procfs_read_value(directory, "cpu.cfs_period_us", "");
	return period > 0 ? MIN(cpus, (quota - 1) / period + 1) : cpus;
}

int
cpus_in_quota(const char *root)
{
	return (int)cgroup_tightest(root, "cpu", tighten_by_quota, INT_MAX);
}

int
weft_default_limit(void)
{
	cpu_set_t masks[8]; /* for the 8,192 CPUs that a kernel can be built for */
	int error = errno, in_mask = 1;
	int in_quota = cpus_in_quota("");

	if (sched_getaffinity(0, sizeof(masks), masks) == 0)
		in_mask = CPU_COUNT_S(sizeof(masks), masks);
	errno = error;
	return MIN(in_mask, in_quota);
}
