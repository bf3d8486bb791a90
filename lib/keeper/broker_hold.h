/* A keeper's side of its broker, which is its parent.  broker_state is NULL where there is none. */
#ifndef KEEPER_BROKER_HOLD_H
#define KEEPER_BROKER_HOLD_H

#include "worker/parent.h"

/* Returns the task's number, by which its worker tells the broker of its grants. */
uint64_t broker_begin_task(struct broker_state *broker_state);

/* When the task's processes are gone: whether the broker is still stuck in one of its requests. */
bool broker_is_stuck(const struct broker_state *broker_state);
void broker_kill(const struct parent *parent);

/* Completes the report on a worker that the broker has killed. */
void broker_end_task(struct broker_state *broker_state, struct report *report);

#endif
