/*
 * Control groups: the limits that they put on this process, and a cgroup for each task.
 *
 * A task's cgroup is made beneath a directory of cgroup v2 that the user has delegated, and nothing
 * is written outside that directory.  The functions take it as a descriptor, named parent.
 */
#ifndef BASE_CGROUP_H
#define BASE_CGROUP_H

#include <stdbool.h>
#include <stdint.h>

enum { CGROUP_NAME_SIZE = 48 };

struct cgroup_usage {
	uint64_t peak_memory; /* 0 before Linux 5.19 */
	uint64_t cpu;
	bool hit_memory, hit_pids;
};

/* Returns the smaller of bound and whatever the cgroup with this directory allows. */
typedef int64_t cgroup_tighten(int directory, bool is_version_2, int64_t bound);

/*
 * Passes bound through tighten for this process's cgroup and each one above it, in version 2 and in
 * the controller's hierarchy of version 1.  root is "" except in tests, which have their own /proc
 * and /sys beneath it.
 */
int64_t cgroup_tightest(
    const char *root, const char *controller, cgroup_tighten *tighten, int64_t bound);

/* Turns on the controllers for its children.  With ENOTSUP, *missing says what is wrong. */
int cgroup_open(const char *path, const char **missing);

/* A limit of 0 is none. */
int cgroup_create(int parent, const char *name, uint64_t memory, uint64_t pids);
void cgroup_remove(int parent, const char *name);
/* Moves this process into it.  Safe after vfork. */
int cgroup_join(int parent, const char *name);

struct cgroup_usage cgroup_read(int parent, const char *name);

#endif
