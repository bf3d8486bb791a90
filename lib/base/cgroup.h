/*
 * A cgroup for each task, beneath a directory of cgroup v2 that the user has delegated.  Nothing is
 * written outside that directory.  All but cgroup_open take it as a descriptor.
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

/* Turns on the controllers for its children.  With ENOTSUP, *missing says what is wrong. */
int cgroup_open(const char *path, const char **missing);

/* A limit of 0 is none. */
int cgroup_create(int parent, const char *name, uint64_t memory, uint64_t pids);
void cgroup_remove(int parent, const char *name);
/* Moves this process into it.  Safe after vfork. */
int cgroup_join(int parent, const char *name);

struct cgroup_usage cgroup_read(int parent, const char *name);

#endif
