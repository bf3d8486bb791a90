/*
 * A cancel signal is an unbound socket, fired by shutdown.  That makes it readable for good in
 * every process that holds it, whereas any holder could reset an eventfd.
 */
#ifndef BASE_CANCEL_H
#define BASE_CANCEL_H

#include <stdatomic.h>

#include "weft.h"

/* A count so high that releases never free the signal. */
#define SIGNAL_BORROWED (SIZE_MAX / 2)

struct weft_signal {
	atomic_size_t references;
	int fd;
};

weft_signal *signal_hold(weft_signal *signal); /* accepts NULL */
bool signal_fired(int fd);

#endif
