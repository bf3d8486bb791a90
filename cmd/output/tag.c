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

static void
put_value(struct text *tag, const char *value)
{
	if (has_control_byte(value))
		escape(tag, span_of(value));
	else
		text_puts(tag, value);
}

/* The user's own text may hold colours.  What an item brought may not. */
static void
put_word(struct text *tag, const struct job *job, const struct template *template, const char *word)
{
	struct text whole = { 0 }, from_item = { 0 }, stretch = { 0 };

	job_word(job, template, word, &whole, &from_item);
	for (size_t i = 0; i < whole.size; i++) {
		text_putc(from_item.data[i] ? &stretch : tag, whole.data[i]);
		if (stretch.size > 0 && !from_item.data[i + 1]) {
			put_value(tag, stretch.data);
			text_resize(&stretch, 0);
		}
	}
	text_free(&whole);
	text_free(&from_item);
	text_free(&stretch);
}

static void
put_values(struct text *tag, const struct job *job)
{
	const char *const *values = job_values(job);

	for (size_t i = 0; i < job->value_count; i++) {
		text_puts(tag, i > 0 ? " " : "");
		put_value(tag, values[i]);
	}
}

void
tag_make(struct text *tag, const struct job *job, const struct template *template, const char *word)
{
	text_resize(tag, 0);
	if (word != NULL)
		put_word(tag, job, template, word);
	else if (job->input_size > 0)
		text_printf(tag, "%" PRIu64, job->number);
	else
		put_values(tag, job);
	text_putc(tag, '\t');
}
