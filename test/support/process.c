#include "support/process.h"

#include <glob.h>
#include <grp.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>

/* Some limits count all that a user has, so each test takes an ID of its own from these. */
enum { FIRST_SPARE_ID = 40000, SPARE_IDS = 20000 };

void *
shared_memory(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	ck_assert_ptr_ne(memory, MAP_FAILED);
	return memory;
}

/* The fields after the name, starting with the state; empty if the process is gone. */
static const char *
stat_fields(pid_t pid, char *line, size_t size)
{
	const char *name_end;
	FILE *file;

	snprintf(line, size, "/proc/%d/stat", pid);
	if ((file = fopen(line, "re")) == NULL)
		return "";
	line[fread(line, 1, size - 1, file)] = '\0';
	fclose(file);
	name_end = strrchr(line, ')');
	return name_end != NULL ? name_end + 2 : "";
}

char
process_state(pid_t pid)
{
	char line[256];

	return *stat_fields(pid, line, sizeof(line));
}

bool
process_alive(pid_t pid)
{
	char state = process_state(pid);

	return state != '\0' && state != 'Z' && state != 'X';
}

pid_t
process_parent(pid_t pid)
{
	char line[256];
	const char *fields = stat_fields(pid, line, sizeof(line));

	return *fields != '\0' ? (pid_t)strtol(fields + 1, NULL, 10) : 0;
}

size_t
process_children(pid_t pid, pid_t *children, size_t max)
{
	char text[64];
	size_t count = 0;
	glob_t lists;

	snprintf(text, sizeof(text), "/proc/%d/task/*/children", pid);
	if (glob(text, 0, NULL, &lists) != 0)
		return 0;
	for (size_t i = 0; i < lists.gl_pathc; i++) {
		FILE *file = fopen(lists.gl_pathv[i], "re");

		if (file == NULL)
			continue;
		for (; fscanf(file, "%63s", text) == 1; count++)
			if (count < max)
				children[count] = (pid_t)strtol(text, NULL, 10);
		fclose(file);
	}
	globfree(&lists);
	return count;
}

size_t
process_descriptors(pid_t pid)
{
	char pattern[64];
	glob_t found;
	size_t count;

	snprintf(pattern, sizeof(pattern), "/proc/%d/fd/*", pid);
	ck_assert_int_eq(glob(pattern, GLOB_NOSORT, NULL, &found), 0);
	count = found.gl_pathc;
	globfree(&found);
	return count;
}

uid_t
ordinary_user(void)
{
	return FIRST_SPARE_ID + getpid() % SPARE_IDS;
}

void
become_ordinary_user(void)
{
	uid_t id = ordinary_user();

	if (geteuid() != 0)
		return;
	ck_assert_int_eq(setgroups(0, NULL), 0);
	ck_assert_int_eq(setgid(id), 0);
	ck_assert_int_eq(setuid(id), 0);
	/* A change of user hides /proc/self from its owner. */
	ck_assert_int_eq(prctl(PR_SET_DUMPABLE, 1), 0);
}

const char *
beside_self(const char *name)
{
	static _Thread_local char path[PATH_MAX];
	ssize_t length = readlink("/proc/self/exe", path, sizeof(path) - NAME_MAX);

	ck_assert_int_gt(length, 0);
	stpcpy((char *)memrchr(path, '/', (size_t)length) + 1, name);
	return path;
}
