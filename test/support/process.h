/* Looking at processes from outside.  Each helper fails the test if it cannot do its job. */
#ifndef TEST_PROCESS_H
#define TEST_PROCESS_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>
#include <unistd.h>

#include "support/suite.h"

/* Waits for a condition; only a hang reaches the bound. */
#define EVENTUALLY(condition)                                                                      \
	for (int tries_ = 0; !(condition); usleep(1000))                                           \
	ck_assert_msg(tries_++ < 40000 * slowness(), "never true: %s", #condition)

/* Zeroed memory that forked processes share with the test. */
void *shared_memory(size_t size);

/* The letter from /proc/PID/stat, or 0 if there is no such process. */
char process_state(pid_t pid);
bool process_alive(pid_t pid); /* a zombie is not */
pid_t process_parent(pid_t pid);
/* Stores up to max children of all pid's threads, zombies included, and returns how many exist. */
size_t process_children(pid_t pid, pid_t *children, size_t max);
size_t process_descriptors(pid_t pid);

/* A path from the directory of this program.  It is valid until the thread's next call. */
const char *beside_self(const char *name);

/* Under root, turns this process into an ordinary user that no other test is. */
void become_ordinary_user(void);
uid_t ordinary_user(void); /* the one that it would be */

#endif
