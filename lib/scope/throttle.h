/* Leaves tasks' output in their pipes while the caller is behind, so that the tasks wait. */
#ifndef SCOPE_THROTTLE_H
#define SCOPE_THROTTLE_H

#include "scope/slot.h"

struct throttle {
	bool is_on;         /* some pipe is not being read */
	int64_t looked_at;  /* at whether the caller is stopped */
	int64_t excused_at; /* the tasks that it holds */
};

/* For a pipe that is ready to be read.  Returns whether it has to wait instead. */
bool throttle_holds(struct throttle *throttle, struct scope *scope, struct watch *end);

/*
 * These return when to be called again, or NEVER.  The first resumes what need not wait any
 * more.
 */
int64_t throttle_release(struct throttle *throttle, struct slots *slots);
/* A slow caller is part of a task's time, but one that a signal has stopped is not. */
int64_t throttle_excuse(struct throttle *throttle, struct scope *scope, struct slots *slots);

#endif
