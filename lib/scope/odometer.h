/*
 * All the memory that the machine has handed out, the CPU time that it has had and the processes
 * that it has made.  No task can have grown by more than these have, so one cheap reading shows
 * which of many tasks are worth a look.  The counts begin anywhere, and only rise.
 */
#ifndef SCOPE_ODOMETER_H
#define SCOPE_ODOMETER_H

#include "proto/limits.h"

struct odometer {
	struct amounts total;
	uint64_t allocated, threads, last_pid;             /* as the kernel last gave them */
	int64_t read_at[LIMIT_COUNT], due_at[LIMIT_COUNT]; /* due_at is 0 while none is expected */
	bool is_surging;                                   /* new processes are crowding the CPUs */
	int cpus, loadavg;                                 /* both 0 until they are needed */
};

/* Brings the next readings forward, so that a task with this much room cannot get far past it. */
void odometer_expect(struct odometer *odometer, const struct amounts *room, int64_t now);
/* Takes the readings that are due, which are then no longer expected.  False if there were none. */
bool odometer_read(struct odometer *odometer, int64_t now);
int64_t odometer_wake_time(const struct odometer *odometer);

#endif
