#include "input/columns.h"

#include <string.h>

const char *
columns_add(struct text *values, struct span record, const struct options *o)
{
	struct span separator = text_span(&o->column_separator);
	const char *found;

	while (separator.size > 0 &&
	    (found = memmem(record.data, record.size, separator.data, separator.size)) != NULL) {
		size_t size = (size_t)(found - record.data);

		text_add(values, record.data, size);
		text_putc(values, '\0');
		record =
		    (struct span){ found + separator.size, record.size - size - separator.size };
	}
	text_add(values, record.data, record.size);
	text_putc(values, '\0');
	return NULL;
}
