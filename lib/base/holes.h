/*
 * A fork leaves out mappings that are marked MADV_DONTFORK.  The child's own mappings would land in
 * those holes, where a stale pointer would read them instead of faulting.  So a child that is
 * smaller than its parent goes through the parent's list, and fills each hole with dead pages.
 */
#ifndef BASE_HOLES_H
#define BASE_HOLES_H

#include <stdint.h>
#include <stdio.h>

struct layout {
	FILE *maps; /* the parent's, which a child could not open if it is not dumpable */
	uint64_t pages;
};

/* In the parent, just before the fork. */
int layout_open(struct layout *layout);
/* In the child, before it maps or allocates anything. */
int layout_plug_holes(const struct layout *layout);
void layout_close(struct layout *layout);

#endif
