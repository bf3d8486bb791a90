/* Covering a directory with an empty one in memory, through which the granted paths still show. */
#ifndef KEEPER_COVER_H
#define KEEPER_COVER_H

#include "proto/grants.h"

/*
 * In a mount namespace of its own.  Returns 1; or 0 if the directory has to stay as it is, because
 * it is granted itself, or the cover would change what a grant allows; or -1.
 */
int cover_directory(const char *path, const struct grants *grants);

#endif
