/*
 * Tasks with known endings, and the judge of what is said about them.  Each task holds a FIFO of
 * its own open and writes one byte to it, which shows from outside how often its code ran and
 * whether any of its processes is alive, even across a sandbox or a PID namespace.
 */
#ifndef FAULT_CAST_H
#define FAULT_CAST_H

#include "support/tasks.h"

enum { CAST_SIZE = 8, PART_DESCRIPTOR = 7 };

/* Those that return give back their input. */
enum part {
	ECHO = 1,
	BULK,     /* more than a pipe or a first buffer holds */
	LODGER,   /* has a directory, an environment and a descriptor of its own */
	NOISY,    /* also prints much on stderr */
	RESERVE,  /* fills in a large value in place */
	ASK,      /* gets its value from cast_answer */
	BULK_ASK, /* a large one, with a descriptor */
	FAIL,
	CRASH,
	ABORT,  /* a crash that leaves a trace */
	BREED,  /* returns while its children are still forking */
	DAEMON, /* leaves a process in another session */
	HANG,   /* with a child in another group, until its timeout */
	CANCEL, /* fires the run's signal, and hangs until its timeout */
	STAY,   /* hangs, and has no timeout */
	CAT,    /* from here on, commands */
	BULK_CAT,
	LODGER_CAT,
	BACKGROUND,
	SLEEP,
	MISSING,
};

struct cast {
	enum part parts[CAST_SIZE + 1]; /* up to a zero */
	weft_cause stop;                /* why the run may cut them short, if it may */
	int timeout_ms;                 /* of those that hang; 0 for a default */
	bool (*is_in_place)(void);      /* if given, a function exits unless it holds */
};

#define CAST(cause, ...) (&(const struct cast){ { __VA_ARGS__ }, cause })
#define LEFT_ALONE 0

/* Whether the trouble that the test has made can explain this ending. */
typedef bool excuse(struct ending ending);

/* ---- In the test's process, which must be in an empty directory ---- */

void cast_open(excuse *is_excused);
/*
 * Forks a caller that runs play.  Once the caller and all that it started are gone, cast_end
 * returns the first complaint, or NULL.
 */
pid_t cast_begin(const struct cast *cast, void (*play)(void));
const char *cast_end(void);
/* Reaps until the process is gone, or all are for -1.  False if that takes absurdly long. */
bool cast_outwait(pid_t pid, int *status);
void cast_kill_all(void);

/* ---- In the caller ---- */

size_t cast_count(void);
weft_spec cast_spec(size_t task);
void cast_add(weft_run *run);
/* The inputs side by side, for a map.  Each has the size of the first. */
const void *cast_items(void);
/* Plays whichever part its input belongs to. */
weft_fn cast_function;
weft_answerer cast_answer;

void judge_outcome(const weft_outcome *outcome, size_t task);
/*
 * These call or submit the task, in that worker unless it is NULL, and judge the outcome.  They
 * return false if it could not be taken, and so is in the way of the next.
 */
bool judge_call(weft_scope *scope, weft_worker *worker, size_t task);
bool judge_submit(weft_scope *scope, weft_worker *worker, size_t task);
void judge_account(const weft_account *account);
void judge_all_accounted(size_t count);
void forbid_run(size_t task);
/* For an outcome that only the test's trouble could have caused. */
void judge_mishap(const weft_outcome *outcome);
/* After a call has failed with errno, and after a verb has. */
void judge_error(const char *call);
void judge_refusal(const char *call);

/* ---- In either ---- */

bool has_run(size_t task);
bool has_processes(size_t task);
/* From now on, outcomes may arrive before the kernel has finished off the tasks. */
void allow_stragglers(void);
void complain(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
