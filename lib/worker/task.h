/* A function's view of itself. */
#ifndef WORKER_TASK_H
#define WORKER_TASK_H

#include "base/cancel.h"
#include "proto/call_page.h"
#include "worker/spec_reader.h"
#include "worker/worker.h"

struct weft_task {
	const struct packed *packed;
	weft_bytes input;
	pid_t worker;
	unsigned id_checks;              /* for self_id */
	int records, value_file, direct; /* the last two may be -1 */
	int output_error;                /* the errno with which the last task lost output, or 0 */
	const struct parent *parent;
	struct weft_signal signal; /* its fd is -1 if the task holds none */

	struct spec_reader *reader;
	void *answer;           /* the last, from malloc */
	struct call_page *call; /* while it is a direct call that the scope has not heard of */
	int call_channel;       /* on which its caller is woken */

	/* The value; see value.c. */
	ino_t value_inode;
	bool uses_file, prefers_pipe;
	uint64_t piped;     /* how much has gone that way */
	uint64_t size;      /* of all of it so far */
	uint64_t allocated; /* the end of the file's pages that the keeper has provided */
	struct part *parts; /* the last first */
	uint64_t sent;      /* the offset of what is pending */
	char *pending;
	size_t held, room;
	char small[SMALL_VALUE_MAX];
};

void task_init(weft_task *task, const struct worker *worker, struct spec_reader *reader);
void task_begin(weft_task *task, const struct packed *packed, weft_bytes input);
/* False in a process that the task has forked. */
bool task_is_in_worker(weft_task *task);
/* Sets bits in the state of a direct call, and wakes its caller.  Returns the state before. */
unsigned task_tell_caller(const weft_task *task, unsigned bits);
/* Before the task sends the scope anything: has a direct call handed over. */
void task_involve_scope(weft_task *task);
/* Ends the worker of a task whose result or output has a hole, and must not pass for whole. */
_Noreturn void task_give_up(const weft_task *task, int error);

#endif
