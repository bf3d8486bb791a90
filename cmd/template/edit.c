#include "template/edit.h"

#include <ctype.h>
#include <locale.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>

#include "template/file_name.h"

enum anchor { ANYWHERE, AT_START, AT_END };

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
	struct span pattern_text, text; /* within the spelling */
	regex_t pattern;
};

/* The state of turning a pattern of Perl's into one for regcomp. */
struct translation {
	const char *in, *end;
	struct text out;
	enum anchor anchor;
	bool in_group, may_repeat;
};

/* What stands between brackets for an escape such as \d, or NULL. */
static const char *
set_for(char letter)
{
	static const char LETTERS[] = "dswtn";
	static const char *const SETS[] = { "0-9", "[:space:]", "[:alnum:]_", "\t", "\n" };

	return is_in(letter, LETTERS) ? SETS[strchr(LETTERS, letter) - LETTERS] : NULL;
}

static char
take(struct translation *t)
{
	if (t->in == t->end)
		return '\0';
	return *t->in++;
}

static bool
put_escape(struct translation *t)
{
	char byte = take(t);

	if (set_for(byte) != NULL)
		text_printf(&t->out, "[%s]", set_for(byte));
	else if (is_in(byte, "DSW"))
		text_printf(&t->out, "[^%s]", set_for((char)tolower(byte)));
	else if (byte == ' ' || ispunct((unsigned char)byte))
		text_printf(&t->out, "%s%c", is_in(byte, "\\.[()*+?{|^$") ? "\\" : "", byte);
	else
		return false;
	return true;
}

/* In POSIX a backslash is itself between brackets, and a byte is made plain as in [.-.]. */
static bool
put_set(struct translation *t)
{
	text_putc(&t->out, '[');
	for (char byte; (byte = take(t)) != ']';) {
		if (byte == '\0' || byte == '[')
			return false;
		if (byte != '\\')
			text_putc(&t->out, byte);
		else if (set_for(byte = take(t)) != NULL)
			text_puts(&t->out, set_for(byte));
		else if (ispunct((unsigned char)byte))
			text_printf(&t->out, "[.%c.]", byte);
		else
			return false;
	}
	text_putc(&t->out, ']');
	return true;
}

/* Of several branches Perl takes the first and POSIX the longest, so | may only be in a suffix. */
static bool
put_next(struct translation *t)
{
	char byte = take(t);
	bool may_repeat = t->may_repeat;

	t->may_repeat = !is_in(byte, "*+?(|^$");
	if (byte == '\\')
		return put_escape(t);
	if (byte == '[')
		return put_set(t);
	if ((is_in(byte, "*+?") && !may_repeat) || byte == '{' || (byte == '(' && t->in_group) ||
	    (is_in(byte, "|)") && !t->in_group) || (byte == '|' && t->anchor != AT_END))
		return false;
	t->in_group ^= is_in(byte, "()");
	text_putc(&t->out, byte);
	return true;
}

/* The patterns of --plus are those of Perl's that mean the same in POSIX.  They match bytes. */
static bool
pattern_compile(regex_t *pattern, struct span pattern_text, enum anchor anchor)
{
	struct translation t = { pattern_text.data, pattern_text.data + pattern_text.size,
		.anchor = anchor };
	locale_t bytes = checked(newlocale(LC_ALL_MASK, "C", NULL)), usual = uselocale(bytes);
	bool is_valid = true;

	text_puts(&t.out, anchor == AT_START ? "^" : "");
	while (is_valid && t.in < t.end)
		is_valid = put_next(&t);
	text_puts(&t.out, anchor == AT_END ? "$" : "");
	is_valid = is_valid && regcomp(pattern, text_string(&t.out), REG_EXTENDED) == 0;
	uselocale(usual);
	freelocale(bytes);
	text_free(&t.out);
	return is_valid;
}

/* Finds the first and longest match within a range of the string, and narrows the range to it. */
static bool
pattern_find(const regex_t *pattern, const char *string, regmatch_t *range)
{
	int flags = REG_STARTEND | (string[range->rm_eo] != '\0' ? REG_NOTEOL : 0);

	return regexec(pattern, string, 1, range, flags) == 0;
}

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
	struct span path = *edit->form->sign == '/' ? name_base(span_of(value)) : span_of(value);

	put(out, name_without_extensions(path, dots_of(edit)));
}

static void
put_extensions(const struct edit *edit, const char *value, struct text *out)
{
	const char *rest = value + name_without_extensions(span_of(value), dots_of(edit)).size;

	text_puts(out, rest + (*rest == '.'));
}

static void
put_directory(const struct edit *edit, const char *value, struct text *out)
{
	(void)edit;
	put(out, name_before_base(span_of(value)));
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

/* A part that holds a match still does if it grows, so a binary search finds the shortest. */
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

/* The first form that fits a spelling is the one that is meant. */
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

	edit->pattern_text = edit->text = span_of("");
	switch (edit->form->operands) {
	case NOTHING:
		return rest.size == 0;
	case TEXT:
	case RANGE:
		edit->text = rest;
		return edit->form->operands == TEXT ? rest.size > 0 : is_range(rest);
	case PATTERN:
		edit->pattern_text = rest;
		return rest.size > 0 && (*edit->form->sign != '#' || *rest.data != '#');
	default:
		if (slash == NULL)
			return false;
		edit->pattern_text = (struct span){ rest.data, (size_t)(slash - rest.data) };
		edit->text = (struct span){ slash + 1, rest.size - edit->pattern_text.size - 1 };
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
	    (edit->pattern_text.size == 0 ||
	        pattern_compile(&edit->pattern, edit->pattern_text, edit->form->anchor)))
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
	if (edit->pattern_text.size > 0)
		regfree(&edit->pattern);
	text_free(&edit->spelling);
	free(edit);
}
