/*
 * The scope's allocator.  Keepers are forked from the scope in mid-run, so whatever it kept with
 * malloc would show up in later tasks, and make their forks slower.  This memory is not inherited.
 */
#ifndef BASE_NOFORK_H
#define BASE_NOFORK_H

#include <stddef.h>

enum { VAULT_CLASSES = 11 };

/* All zeros is an empty one. */
struct vault {
	void *spare[VAULT_CLASSES];
	char *fresh;
	size_t fresh_size;
};

void *vault_alloc(struct vault *vault, size_t size);
void vault_free(struct vault *vault, void *block, size_t size);

#endif
