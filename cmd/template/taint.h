/* Works out which carriers of an outline may hold an item. */
#ifndef CMD_TAINT_H
#define CMD_TAINT_H

#include "template/outline.h"

/* eval "$1" means to run the item, but eval "ls $1" does not, so there are two degrees of taint. */
enum taint { CLEAN, ITEM_ALONE, ITEM_IN_TEXT };

/* All zeros at first. */
struct taints {
	struct text carriers[ITEM_IN_TEXT]; /* of each degree above CLEAN, with spaces between */
	bool has_grown;
};

void taint_spread(struct taints *taints, const struct outline *outline);
enum taint taint_of(const struct taints *taints, const char *bare);
void taint_free(struct taints *taints);

#endif
