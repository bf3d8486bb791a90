/* Hides a directory under an empty tmpfs, in which the granted paths beneath it still appear. */
#ifndef KEEPER_TMPFS_H
#define KEEPER_TMPFS_H

#include "proto/grants.h"

/*
 * Call it in a mount namespace of its own.  Returns 1, or -1 on failure.  Returns 0 if the
 * directory has to stay: it is granted itself, or the tmpfs would change what a grant allows.
 */
int tmpfs_mount_over(const char *path, const struct grants *grants);

#endif
