#include "stream/element.h"

#include <errno.h>
#include <stdlib.h>

#include "proto/packed.h"

void
element_lend(struct element *element, size_t index, weft_bytes value)
{
	outcome_init(
	    &element->outcome, index, (struct verdict){ WEFT_COMPLETED, WEFT_CAUSE_RETURNED, 0 });
	element->outcome.value = value;
	element->is_borrowed = true;
	element->is_last = false;
}

void
element_own(struct element *element)
{
	weft_outcome *outcome = &element->outcome;
	weft_bytes value = outcome->value;

	if (!element->is_borrowed)
		return;
	element_clear(element);
	if (bytes_copy(&outcome->value, value) == -1)
		element_spoil(element, WEFT_CAUSE_SYSTEM, ENOMEM);
}

void
element_spoil(struct element *element, weft_cause cause, int code)
{
	element_clear(element);
	outcome_init(&element->outcome, element->outcome.index,
	    (struct verdict){ WEFT_CRASHED, cause, code });
}

void
element_clear(struct element *element)
{
	if (element->is_borrowed)
		element->outcome.value = no_bytes;
	element->is_borrowed = false;
	outcome_clear(&element->outcome);
}

struct place *
place_new(void)
{
	struct place *place = malloc(sizeof(*place));

	if (place == NULL)
		return NULL;
	*place = (struct place){ 0 };
	outcome_init(&place->element.outcome, 0, (struct verdict){ 0 });
	return place;
}

struct element *
places_push(struct places *places)
{
	struct place *place = place_new();

	if (place == NULL)
		return NULL;
	TAILQ_INSERT_TAIL(places, place, link);
	return &place->element;
}

void
places_pop(struct places *places, struct element *element)
{
	struct place *place = TAILQ_FIRST(places);

	TAILQ_REMOVE(places, place, link);
	*element = place->element;
	free(place);
}

void
places_clear(struct places *places)
{
	struct place *place, *next;

	TAILQ_FOREACH_SAFE(place, places, link, next) {
		element_clear(&place->element);
		free(place);
	}
	TAILQ_INIT(places);
}
