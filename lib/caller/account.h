#ifndef CALLER_ACCOUNT_H
#define CALLER_ACCOUNT_H

#include <stdatomic.h>

#include "weft.h"

/* Either whole, with outcomes of its own, or a view that picks from a whole one and keeps it. */
struct weft_account {
	atomic_size_t references;
	size_t count;
	weft_outcome *outcomes;
	weft_account *whole;
	const weft_outcome **picked;
};

/* Made before the run starts, so that no outcome is lost for want of a place. */
weft_account *account_new(size_t count);

#endif
