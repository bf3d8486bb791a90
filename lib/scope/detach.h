/* Turning a fresh fork of the caller into a clean image for keepers and workers to come from. */
#ifndef SCOPE_DETACH_H
#define SCOPE_DETACH_H

#include "worker/image.h"

/*
 * Leaves the caller's session, and disarms its signal handlers, exit handlers and stdio buffers.
 * Every signal must be blocked already.
 */
int detach_process(struct image *image, const char *name);

/*
 * Closes the caller's descriptors, apart from the kept, the cancel signal and the standard outputs
 * that tasks inherit.  The library's own, in spared, are left as they are.
 */
int detach_descriptors(struct image *image, const int *spared, size_t spared_count);

#endif
