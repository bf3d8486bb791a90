#ifndef CALLER_CPUS_H
#define CALLER_CPUS_H

/* The CPUs, rounded up, that our cgroups allow, or INT_MAX.  root is as for cgroup_tightest. */
int cpus_in_quota(const char *root);

#endif
