/* When a keeper is told to look at what its task has used. */
#ifndef SCOPE_LOOKS_H
#define SCOPE_LOOKS_H

#include "scope/odometer.h"

struct looks {
	struct amounts room;  /* at the last look; all zeros for a task that is not watched */
	struct amounts since; /* the odometer's total, just before it */
	int64_t looked_at;
	bool is_awaited; /* the keeper's answer is */
};

/* For a new worker, and for each answer. */
void looks_begin(
    struct looks *looks, struct odometer *odometer, const struct amounts *limits, int64_t now);
void looks_answer(struct looks *looks, struct odometer *odometer, const struct amounts *room);

enum urgency { LOOK_LATER, LOOK_NOW, LOOK_IN_SURGE };

/* After each reading.  Unless it says later, a look is to be ordered. */
enum urgency looks_due(struct looks *looks, struct odometer *odometer, int64_t now);

#endif
