/* Carries what tasks have counted, if anything, to the files of gcov or llvm-cov. */
#ifndef WORKER_COVERAGE_H
#define WORKER_COVERAGE_H

#include "proto/settings.h"

/* In a scope: before its first keeper, and after its last. */
int coverage_begin_run(const struct settings *settings);
void coverage_end_run(void);

/* The shared mapping that a confined keeper must keep, or NULL. */
const void *coverage_totals(void);
/* In a keeper: after its sandbox is set up, and whenever a worker has ended. */
int coverage_begin_keeper(void);
void coverage_collect(void);

/* In a worker, when a function has returned. */
void coverage_hand_over(void);

#endif
