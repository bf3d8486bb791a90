/*
 * The scope's allocator.  Keepers are forked from the scope in mid-run, so whatever it kept with
 * malloc would show up in later tasks, and make their forks slower.  This memory is not inherited.
 */
#ifndef BASE_NOFORK_H
#define BASE_NOFORK_H

#include <stddef.h>

enum { NOFORK_CLASSES = 11 };

/* All zeros is an empty one. */
struct nofork_heap {
	void *spare[NOFORK_CLASSES];
	char *fresh;
	size_t fresh_size;
};

void *nofork_alloc(struct nofork_heap *heap, size_t size);
void nofork_free(struct nofork_heap *heap, void *block, size_t size);

#endif
