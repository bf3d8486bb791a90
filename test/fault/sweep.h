/* Runs a scenario again and again, with a different call failing each time. */
#ifndef FAULT_SWEEP_H
#define FAULT_SWEEP_H

#include "fault/cast.h"

/*
 * play runs in a caller of its own, judges what it gets, and frees it all.  With WEFT_SWEEP set,
 * each site fails at each hit, up to two dozen.  Otherwise the first does, at the sites that the
 * program's earlier tests have not met.
 */
void sweep(const struct cast *cast, void (*play)(void));

/* For play.  A run that remembers any failure, or NULL, which every call refuses as well. */
weft_run *sweep_run(int limit);
weft_run *sweep_run_of_cast(int limit);
/* These return the run, or free it and return NULL. */
weft_run *sweep_with_signal(weft_run *run);
weft_run *sweep_with_spawner(weft_run *run);
/* Starts, judges and frees the run. */
void sweep_start(weft_run *run);

#endif
