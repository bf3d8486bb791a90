#include "template/pattern.h"

#include <ctype.h>
#include <locale.h>
#include <string.h>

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

/* Of several branches Perl takes the first and POSIX the longest, which agree only at the end. */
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

bool
pattern_compile(regex_t *pattern, struct span source, enum anchor anchor)
{
	struct translation t = { source.data, source.data + source.size, .anchor = anchor };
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

bool
pattern_find(const regex_t *pattern, const char *string, regmatch_t *range)
{
	int flags = REG_STARTEND | (string[range->rm_eo] != '\0' ? REG_NOTEOL : 0);

	return regexec(pattern, string, 1, range, flags) == 0;
}
