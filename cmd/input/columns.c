#include "input/columns.h"

const char *
columns_add(struct text *values, struct span record, const struct options *o)
{
	struct field field = { record, FIELD_PLAIN, true };
	const char *refusal = NULL;

	do {
		if (o->format.columns != NULL)
			field = separator_take_field(o->format.columns, &record);
		if (field.kind == FIELD_QUOTED_SEPARATOR)
			refusal = "a quoted field holds the separator" NOT_CSV;
		if (field.kind == FIELD_OPEN_QUOTE)
			refusal = "a quoted field is not closed" NOT_CSV;
		text_add(values, field.bytes.data, field.bytes.size);
		text_putc(values, '\0');
	} while (!field.last);
	return refusal;
}
