#ifndef BASE_ERROR_H
#define BASE_ERROR_H

#include <errno.h>
#include <stddef.h>

static inline int
fail(int error)
{
	errno = error;
	return -1;
}

static inline void *
fail_null(int error)
{
	errno = error;
	return NULL;
}

#endif
