/* Small blocks come in powers of two and are recycled; large ones are mappings of their own. */
#include "base/nofork.h"

#include <sys/mman.h>

#include "base/buffer.h"

enum { SMALLEST = 256, LARGEST = SMALLEST << (VAULT_CLASSES - 1), CHUNK = 4 * LARGEST };

static unsigned
class_of(size_t size)
{
	unsigned class = 0;

	while (((size_t)SMALLEST << class) < size)
		class ++;
	return class;
}

static void *
carve(struct vault *vault, size_t size)
{
	if (vault->fresh_size < size) {
		char *chunk = map_hidden(CHUNK);

		if (chunk == NULL)
			return NULL;
		vault->fresh = chunk;
		vault->fresh_size = CHUNK;
	}
	vault->fresh_size -= size;
	return vault->fresh + vault->fresh_size;
}

void *
vault_alloc(struct vault *vault, size_t size)
{
	if (size > LARGEST)
		return map_hidden(size);

	unsigned class = class_of(size);
	void **block = vault->spare[class];

	if (block == NULL)
		return carve(vault, (size_t)SMALLEST << class);
	vault->spare[class] = *block;
	return block;
}

void
vault_free(struct vault *vault, void *block, size_t size)
{
	if (size > LARGEST) {
		munmap(block, size);
		return;
	}

	void **spare = &vault->spare[class_of(size)];

	*(void **)block = *spare;
	*spare = block;
}
