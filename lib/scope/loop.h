/* The scope process. */
#ifndef SCOPE_LOOP_H
#define SCOPE_LOOP_H

#include "proto/run_setup.h"
#include "worker/image.h"

/* Takes over a fresh fork, which has been through detach_process.  caller is a pidfd. */
_Noreturn void scope_main(
    struct image *image, const struct run_setup *setup, int channel, int caller);

#endif
