#include "input/columns.h"

const char *
columns_add(struct text *values, struct span record, const struct separator *separator)
{
	struct field field = { record, FIELD_PLAIN, true };
	const char *refusal = NULL;

	do {
		if (separator != NULL)
			field = separator_take_field(separator, &record);
		if (field.kind == FIELD_QUOTED_SEPARATOR)
			refusal = "a quoted field holds the separator" NOT_CSV;
		if (field.kind == FIELD_OPEN_QUOTE)
			refusal = "a quoted field is not closed" NOT_CSV;
		text_add(values, field.bytes.data, field.bytes.size);
		text_putc(values, '\0');
	} while (!field.last);
	return refusal;
}
