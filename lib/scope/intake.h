/* Jobs and abandons on their way in from the caller. */
#ifndef SCOPE_INTAKE_H
#define SCOPE_INTAKE_H

#include "scope/scope.h"

struct intake {
	struct scope *scope;
	struct buffer bytes;
	struct passed_fds passed; /* for the next job */
	struct entry *arriving;   /* its job is not all here yet; NULL if it is being skipped */
	size_t missing;
	size_t next_index;       /* no job from here up has arrived */
	struct buffer abandoned; /* a byte for each from there, set if its abandon came first */
};

int intake_init(struct intake *intake, struct scope *scope);
/* Queues some of what has arrived.  -1 once the channel has ended. */
int intake_read(struct intake *intake, int channel, bool has_keepers);
/* Returns the task if the scheduler has it.  Otherwise it sees to it that it never will. */
struct entry *intake_abandon(struct intake *intake, size_t index);

#endif
