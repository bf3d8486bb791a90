#include "run/shuffle.h"

#include <bsd/stdlib.h>
#include <sys/param.h>

void
shuffle_add(struct shuffle *shuffle, struct item *item)
{
	APPEND(shuffle->items, shuffle->count, item);
}

struct item *
shuffle_take(struct shuffle *shuffle)
{
	struct item **drawn, *item;

	if (shuffle->count == 0)
		return NULL;
	drawn = &shuffle->items[arc4random_uniform((uint32_t)MIN(shuffle->count, UINT32_MAX))];
	item = *drawn;
	*drawn = shuffle->items[--shuffle->count];
	return item;
}
