/* What a stream hands over, and the queues in which it waits for the consumer. */
#ifndef STREAM_ELEMENT_H
#define STREAM_ELEMENT_H

#include <bsd/sys/queue.h>

#include "caller/outcome.h"

struct element {
	weft_outcome outcome;
	bool is_borrowed; /* its value is the source's, until the next pull */
	bool is_last;     /* it tells how its stream died, and only more such news can follow */
};

struct place {
	TAILQ_ENTRY(place) link;
	struct element element;
	bool is_filled;
};

TAILQ_HEAD(places, place);

/* A Completed element that borrows its value. */
void element_lend(struct element *element, size_t index, weft_bytes value);
/* Makes it own its value.  Without the memory for that, it becomes Crashed. */
void element_own(struct element *element);
/* Makes it a Crashed element without bytes. */
void element_spoil(struct element *element, weft_cause cause, int code);
void element_clear(struct element *element);

/* An empty one that is in no queue yet, or NULL. */
struct place *place_new(void);
/* A new, empty element at the back, or NULL. */
struct element *places_push(struct places *places);
void places_pop(struct places *places, struct element *element);
void places_clear(struct places *places);

#endif
