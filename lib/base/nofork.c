/* Small blocks come in powers of two and are recycled; large ones are mappings of their own. */
#include "base/nofork.h"

#include <sys/mman.h>

#include "base/buffer.h"

enum { SMALLEST = 256, LARGEST = SMALLEST << (NOFORK_CLASSES - 1), CHUNK = 4 * LARGEST };

static unsigned
class_of(size_t size)
{
	unsigned class = 0;

	while (((size_t)SMALLEST << class) < size)
		class ++;
	return class;
}

static void *
carve(struct nofork_heap *heap, size_t size)
{
	if (heap->fresh_size < size) {
		char *chunk = nofork_map(CHUNK);

		if (chunk == NULL)
			return NULL;
		heap->fresh = chunk;
		heap->fresh_size = CHUNK;
	}
	heap->fresh_size -= size;
	return heap->fresh + heap->fresh_size;
}

void *
nofork_alloc(struct nofork_heap *heap, size_t size)
{
	if (size > LARGEST)
		return nofork_map(size);

	unsigned class = class_of(size);
	void **block = heap->spare[class];

	if (block == NULL)
		return carve(heap, (size_t)SMALLEST << class);
	heap->spare[class] = *block;
	return block;
}

void
nofork_free(struct nofork_heap *heap, void *block, size_t size)
{
	if (size > LARGEST) {
		munmap(block, size);
		return;
	}

	void **spare = &heap->spare[class_of(size)];

	*(void **)block = *spare;
	*spare = block;
}
