/*
 * A spawner that began with an exec has an address space of its own, which those that are prepared
 * from it inherit.  Each of them has a lineage.  Any other spawner, like the caller itself, has the
 * lineage NULL.
 *
 * An address there could equal one in the caller or in another lineage.  So the user gets a
 * stand-in for it, which no code can be mistaken for.
 */
#ifndef CALLER_LINEAGE_H
#define CALLER_LINEAGE_H

#include <stdatomic.h>

#include "weft.h"

/* Where such a spawner has the functions that the library itself runs as tasks. */
struct own_functions {
	weft_fn *kept, *prepare, *lookup;
};

struct lineage {
	atomic_size_t references;
	struct lineage *parent;
	struct own_functions own;
	struct stand_in *_Atomic stand_ins;
};

struct lineage *lineage_new(struct lineage *parent, const struct own_functions *own);
/* All the rest accept the lineage NULL, but for lineage_stand_in. */
struct lineage *lineage_hold(struct lineage *lineage);
void lineage_release(struct lineage *lineage);

/* Whether it is the other or descends from it, and so has that one's functions. */
bool lineage_includes(const struct lineage *lineage, const struct lineage *other);

/* It lasts as long as the lineage. */
weft_fn *lineage_stand_in(struct lineage *lineage, weft_fn *address);
/* The address behind any function, and its lineage.  NULL with ELIBACC if that has ended. */
weft_fn *lineage_locate(weft_fn *function, struct lineage **lineage);

#endif
