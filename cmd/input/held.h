/* The rows of a list that comes round again, packed in memory. */
#ifndef CMD_HELD_H
#define CMD_HELD_H

#include "input/row.h"

/* All zeros is none. */
struct held {
	struct text packed;
	size_t at; /* 0 starts them again */
};

void held_add(struct held *held, struct row row);
/* The row is valid until one is added.  Returns false after the last. */
bool held_next(struct held *held, struct row *row);
void held_free(struct held *held);

#endif
