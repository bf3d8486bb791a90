/* The source over an array. */
#include "base/error.h"
#include "stream/marshal.h"

struct array {
	weft_stream stream;
	const char *items;
	size_t count, size, position;
};

static enum step
array_pull(weft_stream *stream, struct element *element)
{
	struct array *array = (struct array *)stream;
	weft_bytes item = no_bytes;

	if (array->position == array->count)
		return STEP_END;
	if (array->size > 0)
		item = (weft_bytes){ array->items + array->position * array->size, array->size };
	element_lend(element, array->position++, item);
	return STEP_ELEMENT;
}

static void
array_marshal(weft_stream *stream, struct marshal *marshal)
{
	struct array *array = (struct array *)stream;

	array->items = marshal_block(marshal, array->items, array->count * array->size);
}

static const struct stream_type array_type = {
	.size = sizeof(struct array),
	.pull = array_pull,
	.marshal = array_marshal,
};

weft_stream *
weft_stream_array(const void *items, size_t count, size_t size)
{
	struct array *array;

	if (size > 0 && count > 0 && (items == NULL || count > SIZE_MAX / size))
		return fail_null(EINVAL);
	if ((array = stream_new(&array_type)) == NULL)
		return NULL;
	array->items = items;
	array->count = count;
	array->size = size;
	return &array->stream;
}
