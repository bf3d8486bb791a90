#include "template/word.h"

#include <stdlib.h>

#include "template/file_name.h"

static struct span
cut(enum part part, struct span path)
{
	switch (part) {
	case PART_STEM:
		return name_without_extensions(path, 1);
	case PART_BASE:
		return name_base(path);
	case PART_DIRECTORY:
		return name_directory(path);
	case PART_BASE_STEM:
		return name_without_extensions(name_base(path), 1);
	default:
		return path;
	}
}

void
hole_fill(const struct hole *hole, const char *value, struct text *out)
{
	struct span part;

	if (hole->edit != NULL) {
		edit_apply(hole->edit, value, out);
		return;
	}
	part = cut(hole->placeholder.part, span_of(value));
	text_add(out, part.data, part.size);
}

void
word_parse(struct word *word, const char *string, struct syntax syntax)
{
	struct placeholder placeholder;
	bool repeats = false;

	while (*string != '\0') {
		size_t length = placeholder_at(string, syntax, &placeholder);

		if (length == 0) {
			text_putc(&word->text, *string++);
			continue;
		}
		word_add_hole(word, placeholder);
		if (placeholder_is_every_value(placeholder) && syntax.lacks_context)
			word_repeat(word, word->text.size, word->count - 1);
		else
			repeats |= placeholder_is_every_value(placeholder);
		string += length;
	}
	if (repeats)
		word_repeat(word, 0, 0);
}

void
word_add_hole(struct word *word, struct placeholder placeholder)
{
	struct hole hole = { .at = word->text.size, .placeholder = placeholder };

	if (placeholder.part == PART_EDIT) {
		hole.edit = edit_new(placeholder.spelling);
		hole.placeholder.spelling =
		    hole.edit != NULL ? edit_spelling(hole.edit) : span_of("");
	}
	APPEND(word->holes, word->count, hole);
}

void
word_repeat(struct word *word, size_t from, size_t first_hole)
{
	for (size_t i = first_hole; i < word->count; i++) {
		word->holes[i].repeats = true;
		word->holes[i].from = from;
		word->holes[i].to = word->text.size;
	}
}

void
word_free(struct word *word)
{
	for (size_t i = 0; i < word->count; i++)
		edit_free(word->holes[i].edit);
	text_free(&word->text);
	free(word->holes);
	*word = (struct word){ 0 };
}
