/* Sandboxes for tests, and the kinds of user and kernel to try them under. */
#ifndef TEST_SANDBOX_FIXTURE_H
#define TEST_SANDBOX_FIXTURE_H

#include <seccomp.h>

#include "support/tasks.h"

#define WITH_LISTENER                                                                              \
	SCMP_A1(SCMP_CMP_MASKED_EQ, SECCOMP_FILTER_FLAG_NEW_LISTENER,                              \
	    SECCOMP_FILTER_FLAG_NEW_LISTENER)
/* In a task, which then fails with the number of the line. */
#define EXPECT(condition)                                                                          \
	do {                                                                                       \
		if (!(condition))                                                                  \
			return __LINE__;                                                           \
	} while (0)
/* But for the one that a task gets where there is an /etc/gitconfig. */
#define LIST_VARIABLES STRINGS("/usr/bin/env", "-u", "GIT_CONFIG_NOSYSTEM")
#define STOPPED CRASHED(SANDBOX, 0)

/* A loop test passes its round.  Odd ones are an ordinary user's. */
enum { KERNEL_OWN, KERNEL_5_13, KERNEL_6_1, KERNEL_WITHOUT_LISTENER, KERNEL_COUNT };
enum { USERS = 2, SETTINGS = KERNEL_COUNT * USERS, WITH_BROKER = SETTINGS - USERS };

void enter_setting(int round);
void become_user(int round);

/* Each skips the test if the kernel lacks the feature. */
void need_sandbox(void);
void need_containment(void);

extern int highest_landlock_abi; /* that the library is told of */
extern bool latch_fails;         /* with EIO, in a worker */

/* From now on the call fails, in this process and all that it starts, if the tests hold. */
void refuse_call(int call, int error, unsigned count, const struct scmp_arg_cmp *tests);

weft_sandbox *function_sandbox(void); /* allows the caller's memory */
weft_sandbox *command_sandbox(void);  /* allows the system and processes */
weft_sandbox *allowing(weft_sandbox *sandbox, weft_permission permission);
weft_sandbox *with_path(weft_sandbox *sandbox, const char *path, unsigned access);
/* A run with one slot.  It frees the sandbox. */
weft_run *confined_run(weft_sandbox *sandbox);

/* In a mount namespace of the test's own.  It skips the test unless that is root. */
void mount_own_proc(unsigned long flags, const char *options);

pid_t only_child(pid_t parent); /* waits until there is just one */

void write_file(const char *path, const char *text);
const char *file_text(const char *path); /* until the next call */

/* How a task passes on the result of a call. */
static inline int
errno_of(long result)
{
	return result == -1 ? errno : 0;
}

weft_fn task_nothing; /* unlike the tasks that sign in, it needs no shared memory */

#endif
