/* It takes no lock, since a fork by another thread could leave that held in a task. */
#include "caller/lineage.h"

#include <stdlib.h>

#include "base/error.h"

enum { MOST_STAND_INS = 16384 };

struct stand_in {
	struct lineage *_Atomic lineage; /* NULL while it is free */
	weft_fn *address;
	struct stand_in *next;
};

/* They are taken in turn, so that one that has been freed is refused for as long as can be. */
static struct stand_in stand_ins[MOST_STAND_INS];
static atomic_size_t taken;

struct lineage *
lineage_new(struct lineage *parent, const struct own_functions *own)
{
	struct lineage *lineage = malloc(sizeof(*lineage));

	if (lineage != NULL)
		*lineage = (struct lineage){ 1, lineage_hold(parent), *own, NULL };
	return lineage;
}

struct lineage *
lineage_hold(struct lineage *lineage)
{
	if (lineage != NULL)
		atomic_fetch_add(&lineage->references, 1);
	return lineage;
}

void
lineage_release(struct lineage *lineage)
{
	while (lineage != NULL && atomic_fetch_sub(&lineage->references, 1) == 1) {
		struct lineage *parent = lineage->parent;

		for (struct stand_in *each = lineage->stand_ins, *next; each != NULL; each = next) {
			next = each->next;
			each->lineage = NULL;
		}
		free(lineage);
		lineage = parent;
	}
}

bool
lineage_includes(const struct lineage *lineage, const struct lineage *other)
{
	while (lineage != other && lineage != NULL && lineage->parent != NULL)
		lineage = lineage->parent;
	return lineage == other;
}

static struct stand_in *
add(struct lineage *lineage, weft_fn *address)
{
	for (int tries = 0; tries < MOST_STAND_INS; tries++) {
		struct stand_in *new = &stand_ins[atomic_fetch_add(&taken, 1) % MOST_STAND_INS];

		if (!atomic_compare_exchange_strong(
		        &new->lineage, &(struct lineage *){ NULL }, lineage))
			continue;
		new->address = address;
		new->next = lineage->stand_ins;
		while (!atomic_compare_exchange_weak(&lineage->stand_ins, &new->next, new))
			continue;
		return new;
	}
	return fail_null(ENOSPC);
}

weft_fn *
lineage_stand_in(struct lineage *lineage, weft_fn *address)
{
	struct stand_in *found = lineage->stand_ins;

	while (found != NULL && found->address != address)
		found = found->next;
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): C has no direct cast from data to code */
	return (weft_fn *)(uintptr_t)(found != NULL ? found : add(lineage, address));
}

weft_fn *
lineage_locate(weft_fn *function, struct lineage **lineage)
{
	size_t position = ((uintptr_t)function - (uintptr_t)stand_ins) / sizeof(*stand_ins);

	*lineage = NULL;
	if (position >= MOST_STAND_INS)
		return function;
	if ((*lineage = stand_ins[position].lineage) != NULL)
		return stand_ins[position].address;
	errno = ELIBACC;
	return NULL;
}
