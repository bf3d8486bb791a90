/* Turning a fresh fork of the caller into a clean image for keepers and workers to come from. */
#ifndef WORKER_IMAGE_H
#define WORKER_IMAGE_H

#include <linux/filter.h>
#include <sys/resource.h>

#include "base/fd.h"
#include "proto/frame.h"
#include "worker/placement.h"

/* What every keeper and worker of a run inherits. */
struct image {
	struct settings settings;
	struct fd_list kept;         /* the descriptors named for all tasks */
	struct fd_list inherited;    /* those, and the numbers that placeholders now hold */
	int signal_fd;               /* the cancel signal, or -1 */
	int ruleset;                 /* the sandbox's paths, or -1 */
	struct sock_fprog filter;    /* and its system calls */
	bool has_task_filter;        /* the keeper has loaded one for all its workers */
	struct rlimit open_files;    /* the caller's limit, if the scope raised it; else zero */
	char **confined_environment; /* for functions in a sandbox; else NULL */
	struct placement placement;
	char name[16]; /* the caller's, for ps */
};

/*
 * Leaves the caller's session, and disarms its signal handlers, exit handlers and stdio buffers.
 * Every signal must be blocked already.
 */
int image_detach(struct image *image, const char *name);

/*
 * Closes the caller's descriptors, apart from the kept, the cancel signal and the standard outputs
 * that tasks inherit.  The library's own, in spared, are left as they are.  Output
 * that goes to the scope will be written line by line.
 */
int image_scrub(struct image *image, const int *spared, size_t spared_count);

#endif
