#include "template/edit.h"

#include <stdlib.h>
#include <string.h>

#include "template/path.h"
#include "template/pattern.h"

#define DIGITS "0123456789"

/* What follows the sign of a form. */
enum operands { NOTHING, TEXT, RANGE, PATTERN, PATTERN_AND_TEXT };

struct form {
	const char *sign;
	enum operands operands;
	void (*apply)(const struct edit *edit, const char *value, struct text *out);
	enum anchor anchor;
	bool everywhere;
};

struct edit {
	const struct form *form;
	struct text spelling;
	struct span source, text; /* within the spelling */
	regex_t pattern;
};

static void
put(struct text *out, struct span span)
{
	text_add(out, span.data, span.size);
}

static size_t
dots_of(const struct edit *edit)
{
	return strlen(strchr(edit->form->sign, '.'));
}

static void
put_stem(const struct edit *edit, const char *value, struct text *out)
{
	struct span path = *edit->form->sign == '/' ? path_base(span_of(value)) : span_of(value);

	put(out, path_without_extensions(path, dots_of(edit)));
}

static void
put_extensions(const struct edit *edit, const char *value, struct text *out)
{
	const char *rest = value + path_without_extensions(span_of(value), dots_of(edit)).size;

	text_puts(out, rest + (*rest == '.'));
}

static void
put_directory(const struct edit *edit, const char *value, struct text *out)
{
	(void)edit;
	put(out, path_before_base(span_of(value)));
}

static void
put_or_default(const struct edit *edit, const char *value, struct text *out)
{
	put(out, *value != '\0' ? span_of(value) : edit->text);
}

static void
put_range(const struct edit *edit, const char *value, struct text *out)
{
	char *end;

	value += strnlen(value, strtoul(edit->text.data, &end, 10));
	text_add(out, value, strnlen(value, *end == ':' ? strtoul(end + 1, NULL, 10) : SIZE_MAX));
}

static bool
matches_within(const struct edit *edit, const char *value, size_t size, size_t part)
{
	regmatch_t range = { 0, (regoff_t)part };

	if (edit->form->anchor == AT_END)
		range = (regmatch_t){ (regoff_t)(size - part), (regoff_t)size };
	return pattern_find(&edit->pattern, value, &range);
}

/* A part that holds a match still does if it is made longer, so the shortest is found by halving.
 */
static void
put_without_shortest(const struct edit *edit, const char *value, struct text *out)
{
	size_t size = strlen(value), least = 0,
	       most = matches_within(edit, value, size, size) ? size : 0;

	while (least < most) {
		size_t middle = least + (most - least) / 2;

		if (matches_within(edit, value, size, middle))
			most = middle;
		else
			least = middle + 1;
	}
	text_add(out, value + (edit->form->anchor == AT_START ? most : 0), size - most);
}

static void
put_match(const struct edit *edit, struct span match, struct text *out)
{
	char sign = *edit->form->sign;

	put(out, edit->text);
	for (size_t i = 0; is_in(sign, "^,") && i < match.size; i++) {
		char byte = match.data[i], first = sign == '^' ? 'a' : 'A';

		text_putc(out,
		    (char)(byte >= first && byte - first <= 'z' - 'a' ? byte ^ ('a' - 'A') : byte));
	}
}

static void
put_replaced(const struct edit *edit, const char *value, struct text *out)
{
	const regoff_t size = (regoff_t)strlen(value);
	regmatch_t range = { 0, size };
	regoff_t done = 0;

	while (range.rm_so <= size && pattern_find(&edit->pattern, value, &range)) {
		text_add(out, value + done, (size_t)(range.rm_so - done));
		put_match(edit,
		    (struct span){ value + range.rm_so, (size_t)(range.rm_eo - range.rm_so) }, out);
		done = range.rm_eo;
		if (!edit->form->everywhere)
			break;
		range = (regmatch_t){ done + (range.rm_so == done), size };
	}
	text_puts(out, value + done);
}

/* The first that fits is meant. */
static const struct form FORMS[] = {
	{ "..", NOTHING, put_stem, ANYWHERE, false },
	{ "...", NOTHING, put_stem, ANYWHERE, false },
	{ "/..", NOTHING, put_stem, ANYWHERE, false },
	{ "/...", NOTHING, put_stem, ANYWHERE, false },
	{ "+.", NOTHING, put_extensions, ANYWHERE, false },
	{ "+..", NOTHING, put_extensions, ANYWHERE, false },
	{ "+...", NOTHING, put_extensions, ANYWHERE, false },
	{ "+/", NOTHING, put_directory, ANYWHERE, false },
	{ ":-", TEXT, put_or_default, ANYWHERE, false },
	{ ":", RANGE, put_range, ANYWHERE, false },
	{ "##", PATTERN, put_replaced, AT_START, false },
	{ "#", PATTERN, put_without_shortest, AT_START, false },
	{ "%%", PATTERN, put_replaced, AT_END, false },
	{ "%", PATTERN, put_without_shortest, AT_END, false },
	{ "//", PATTERN_AND_TEXT, put_replaced, ANYWHERE, true },
	{ "/#", PATTERN_AND_TEXT, put_replaced, AT_START, false },
	{ "/%", PATTERN_AND_TEXT, put_replaced, AT_END, false },
	{ "/", PATTERN_AND_TEXT, put_replaced, ANYWHERE, false },
	{ "^^", PATTERN, put_replaced, ANYWHERE, true },
	{ "^", PATTERN, put_replaced, AT_START, false },
	{ ",,", PATTERN, put_replaced, ANYWHERE, true },
	{ ",", PATTERN, put_replaced, AT_START, false },
};

static bool
is_range(struct span text)
{
	size_t from = strspn(text.data, DIGITS), size = 0;

	if (text.data[from] == ':')
		size = strspn(text.data + from + 1, DIGITS);
	return from > 0 && text.size == from + (size > 0) + size;
}

/* Returns false unless what follows the sign is what the form takes. */
static bool
take_operands(struct edit *edit, struct span rest)
{
	const char *slash = rest.size > 0 ? memchr(rest.data + 1, '/', rest.size - 1) : NULL;

	edit->source = edit->text = span_of("");
	switch (edit->form->operands) {
	case NOTHING:
		return rest.size == 0;
	case TEXT:
	case RANGE:
		edit->text = rest;
		return edit->form->operands == TEXT ? rest.size > 0 : is_range(rest);
	case PATTERN:
		edit->source = rest;
		return rest.size > 0 && (*edit->form->sign != '#' || *rest.data != '#');
	default:
		if (slash == NULL)
			return false;
		edit->source = (struct span){ rest.data, (size_t)(slash - rest.data) };
		edit->text = (struct span){ slash + 1, rest.size - edit->source.size - 1 };
		return true;
	}
}

static bool
parse(struct edit *edit, struct span spelling)
{
	for (edit->form = FORMS; edit->form < FORMS + LENGTH(FORMS); edit->form++) {
		size_t sign = strlen(edit->form->sign);

		if (sign <= spelling.size && memcmp(spelling.data, edit->form->sign, sign) == 0 &&
		    take_operands(
		        edit, (struct span){ spelling.data + sign, spelling.size - sign }))
			return true;
	}
	return false;
}

bool
edit_is_spelled(struct span spelling)
{
	struct edit edit;

	return parse(&edit, spelling);
}

struct edit *
edit_new(struct span spelling)
{
	struct edit *edit = allocate(sizeof(*edit));

	put(&edit->spelling, spelling);
	if (parse(edit, text_span(&edit->spelling)) &&
	    (edit->source.size == 0 ||
	        pattern_compile(&edit->pattern, edit->source, edit->form->anchor)))
		return edit;
	text_free(&edit->spelling);
	free(edit);
	return NULL;
}

struct span
edit_spelling(const struct edit *edit)
{
	return text_span(&edit->spelling);
}

void
edit_apply(const struct edit *edit, const char *value, struct text *out)
{
	edit->form->apply(edit, value, out);
}

size_t
edit_most_bytes(const struct edit *edit, size_t size)
{
	return size + (edit->form->everywhere ? size + 1 : 1) * edit->text.size;
}

void
edit_free(struct edit *edit)
{
	if (edit == NULL)
		return;
	if (edit->source.size > 0)
		regfree(&edit->pattern);
	text_free(&edit->spelling);
	free(edit);
}
