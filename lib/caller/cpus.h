#ifndef CALLER_CPUS_H
#define CALLER_CPUS_H

/* The CPUs, rounded up, that the cgroups listed in a file allow; INT_MAX if there is no quota. */
int cpus_in_quota(const char *membership, const char *mount);

#endif
