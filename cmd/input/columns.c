#include "input/columns.h"

#include <string.h>

static const char WHITE_SPACE[] = " \t\n\v\f\r";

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

void
columns_add_trimmed(struct text *out, struct span values, struct trim trim)
{
	for (const char *value = NULL; next_string(values, &value);) {
		struct span rest = span_of(value + (trim.left ? strspn(value, WHITE_SPACE) : 0));

		while (trim.right && rest.size > 0 && is_in(rest.data[rest.size - 1], WHITE_SPACE))
			rest.size--;
		text_add(out, rest.data, rest.size);
		text_putc(out, '\0');
	}
}

size_t
columns_count(struct span values)
{
	size_t count = 0;

	for (const char *value = NULL; next_string(values, &value);)
		count++;
	return count;
}
