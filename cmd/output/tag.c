#include "output/tag.h"

#include <inttypes.h>

#include "common/quote.h"

/* Terminals obey the C1 controls too, which UTF-8 spells C2 80 to C2 9F. */
static bool
has_control_byte(const char *value)
{
	for (const unsigned char *at = (const unsigned char *)value; *at != '\0'; at++)
		if (*at < ' ' || *at == 0x7f || (*at == 0xc2 && at[1] >= 0x80 && at[1] <= 0x9f))
			return true;
	return false;
}

void
tag_make(struct text *tag, const struct job *job)
{
	const char *const *values = job_values(job);

	text_resize(tag, 0);
	if (job->input_size > 0)
		text_printf(tag, "%" PRIu64, job->number);
	for (size_t i = 0; job->input_size == 0 && i < job->value_count; i++) {
		text_puts(tag, i > 0 ? " " : "");
		if (has_control_byte(values[i]))
			escape(tag, span_of(values[i]));
		else
			text_puts(tag, values[i]);
	}
	text_putc(tag, '\t');
}
