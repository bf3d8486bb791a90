/* The scope process. */
#ifndef SCOPE_LOOP_H
#define SCOPE_LOOP_H

#include "proto/request.h"
#include "worker/image.h"

/* Takes over a fresh fork, which has been through detach_process.  caller is a pidfd. */
_Noreturn void scope_main(
    struct image *image, const struct request *request, int channel, int caller);

#endif
