#ifndef STREAM_UNREAD_H
#define STREAM_UNREAD_H

#include "base/fd.h"

/* Whether stdio has read ahead on one of them.  A worker's copy of the FILE loses those bytes. */
bool unread_in_stdio(const struct fd_list *descriptors);

#endif
