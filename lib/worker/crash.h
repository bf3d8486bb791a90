/* The signal handlers with which a function's worker says where it crashed, or is stuck. */
#ifndef WORKER_CRASH_H
#define WORKER_CRASH_H

#include <signal.h>

#include "worker/parent.h"

/* It is ignored by default, so it cannot change the fate of a task that has reset its handlers. */
enum { STUCK_SIGNAL = SIGURG };

/* In a keeper that has its mailbox.  Workers inherit the handlers, and so pay nothing for them. */
int crash_prepare(const struct parent *parent);

/* Those that mean a crash, up to a 0. */
extern const int fatal_signals[];

typedef void signal_handler(int number, siginfo_t *info, void *context);

/* Once a crash by that signal has been traced, the sanitizer's handler is to print its report. */
void crash_report_with(int number, signal_handler *handler);
/* For when it would then exit.  A thread that has crashed dies of its signal instead. */
void crash_leave_report(void);

/* An error that a sanitizer has reported.  Any of the numbers may be 0. */
struct finding {
	const char *name;
	uintptr_t address;  /* of the memory */
	uintptr_t fault;    /* where the check that failed returns to */
	uintptr_t reporter; /* where the call that told of it returns to */
};

/*
 * In a worker.  The first finding is the task's trace, and makes it Crashed however it goes on.
 * Its stack is this thread's, or else the one given.
 */
void crash_note_finding(const struct finding *finding);
void crash_note_stack(const char *name, const uint64_t *frames, size_t count);
bool crash_has_finding(void);

#endif
