/*
 * A job's script gets its values in variables, which is safe even if weft has misread the script.
 * A value in the text is safe only if weft knows which quotes are open.  So where shells may
 * disagree on that, a value is written out only if it means nothing to a shell under any quotes.
 */
#include "template/typed.h"

#include <string.h>

static const char PLAIN[] = NAME_BYTES "-+./:@%";
static const char KEYWORDS[] =
    "case coproc do done elif else esac fi for function if in select then time until while";

static bool
continues_line(const struct text *script, size_t end)
{
	return end >= 2 && memcmp(script->data + end - 2, "\\\n", 2) == 0;
}

/* Does the last word of the script have one of these bytes? */
static bool
follows(const struct text *script, const char *bytes)
{
	for (size_t at = script->size;
	     at > 0 && (!is_in(script->data[at - 1], " \t\n") || continues_line(script, at)); at--)
		if (is_in(script->data[at - 1], bytes))
			return true;
	return false;
}

/*
 * Without quotes, the values in {}=1, {}>f, ~{} and $x{} would join their neighbours, one after =~
 * would be a pattern, and -n after [[ an operator.
 */
static bool
needs_quotes(const struct text *script, const char *rest, const char *value)
{
	return *value == '\0' || value[strspn(value, PLAIN)] != '\0' ||
	    is_one_of(value, KEYWORDS) || follows(script, "${[~") ||
	    strstr(text_string(script), "=~") != NULL ||
	    (*value == '-' && strstr(text_string(script), "[[") != NULL) ||
	    is_in(rest[strcspn(rest, " \t\n=<>(")], "=<>(");
}

static bool
fits_in_quotes(const struct text *script, char open, const char *value, enum quoting quoting)
{
	if (quoting == QUOTE_VISIBLE && !is_visible(span_of(value)))
		return false;
	if (open == '\'')
		return strchr(value, '\'') == NULL;
	return strpbrk(value, "$`\\\"!") == NULL && !follows(script, "$");
}

/* A value that also occurs in the script could be the line that ends a here-document. */
static bool
is_inert(const struct text *script, const struct word *word, const char *value)
{
	size_t name = script->size;

	while (name > 0 && is_in(script->data[name - 1], NAME_BYTES))
		name--;
	if (*value == '\0' || value[strspn(value, PLAIN)] != '\0' ||
	    (name > 0 && is_in(script->data[name - 1], "$\\")))
		return false;
	return strstr(text_string(&word->text), "<<") == NULL ||
	    strstr(text_string(&word->text), value) == NULL;
}

bool
typed_put_value(struct text *script, const struct word *word, const struct hole *hole,
    const char *value, enum quoting quoting)
{
	const struct hole_quotes quotes = hole->quotes;
	const char *rest = text_string(&word->text) + hole->at, open[] = { quotes.quote, '\0' };
	bool is_bare;

	/* A dollar at the end of a continued line would join even a quote. */
	if (continues_line(script, script->size - quotes.before) && follows(script, "$"))
		return false;
	if (quotes.is_uncertain &&
	    (!is_inert(script, word, value) ||
	        (*open == '\0' && needs_quotes(script, rest, value))))
		return false;
	text_resize(script, script->size - quotes.before);
	is_bare = *open == '\0' ?
	    !needs_quotes(script, rest, value) :
	    quotes.is_uncertain || fits_in_quotes(script, *open, value, quoting);
	if (is_bare) {
		text_puts(script, value);
		return true;
	}
	text_puts(script, open);
	quote(script, span_of(value), quoting);
	text_puts(script, open);
	return true;
}
