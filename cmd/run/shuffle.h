/* For --shuf: holds items, and gives them back in a random order. */
#ifndef CMD_SHUFFLE_H
#define CMD_SHUFFLE_H

#include "job/job.h"

/* All zeros is empty. */
struct shuffle {
	struct item **items;
	size_t count;
};

void shuffle_add(struct shuffle *shuffle, struct item *item); /* not after one has been taken */
struct item *shuffle_take(struct shuffle *shuffle);           /* NULL once it is empty */

#endif
