/* What the engine's tests and the hosts' tests have in common. */
#ifndef TEST_FIXTURE_H
#define TEST_FIXTURE_H

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "support/tasks.h"

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)

/* A limit that a test waits out.  Where it could expire too soon, the test allows for that. */
enum { SHORT_MS = 100 };

/* Each starts a process that hangs, its offspring in the roll, and goes on as task_gated. */
weft_fn task_leaving_child, task_leaving_daemon;
weft_fn task_ignoring_term; /* hangs */
weft_fn task_exit;          /* writes "partial" and calls exit(0) */
void leave_child(const weft_task *task);
void leave_daemon(const weft_task *task);

/* Gives something that must not happen the time to happen.  It cannot fail a sound engine. */
void settle(void);
void stop_process(pid_t pid);
bool readable(int fd, int wait_ms);
void set_limit(int resource, rlim_t value);
/* Runs body in a child, and exits with its result. */
pid_t fork_caller(int (*body)(void));
int exit_status(pid_t child);
/* Makes orphans this process's children; reap_all then proves that none is left. */
void adopt_orphans(void);
void reap_all(void);
#define ASSERT_NO_CHILDREN() ck_assert_uint_eq(process_children(getpid(), NULL, 0), 0)
#define ASSERT_DEAD(pid) ck_assert_msg(!process_alive(pid), "%s is alive", #pid)

/* Bytes that show a lost, doubled or misplaced piece.  The caller frees them. */
weft_bytes new_pattern(size_t size);
bool is_pattern(weft_bytes bytes, size_t size);
int write_pattern(weft_task *task, size_t size);

long number_in(weft_bytes bytes);
int create_file(const char *path, const char *text); /* open for reading and writing, at 0 */
weft_bytes file_text(const char *path);              /* valid until the next call */
void redirect(int fd, const char *path);
long status_field(pid_t pid, const char *label); /* from /proc/PID/status */

#endif
