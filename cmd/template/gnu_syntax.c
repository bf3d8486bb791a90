#include "template/gnu_syntax.h"

#include <string.h>

#include "common/quote.h"
#include "template/shell.h"

#define DIGITS "0123456789"

/* The length of a spelling such as {0}, {01} or "{1 .}", or 0. */
static size_t
odd_placeholder_at(const char *at, struct syntax syntax)
{
	static const char *const ENDINGS[] = { "}", ".}", "/}", "//}", "/.}", "#}", "%}" };
	const char *number = at + 1 + (at[1] == '-'), *end = number + strspn(number, DIGITS);
	struct placeholder placeholder;

	if (end == number || placeholder_at(at, syntax, &placeholder) > 0)
		return 0;
	if (*number != '0' && *end == '}')
		return 0;
	end += strspn(end, " \t");
	for (size_t i = syntax.whole != NULL; i < LENGTH(ENDINGS); i++)
		if (strncmp(end, ENDINGS[i], strlen(ENDINGS[i])) == 0)
			return (size_t)(end - at) + strlen(ENDINGS[i]);
	return 0;
}

void
gnu_syntax_check_braces(char *const *words, size_t count, struct syntax syntax, struct text *error)
{
	struct text line = { 0 };
	const char *perl_end = NULL;
	size_t length;

	/* An expression that was not quoted comes as several words. */
	for (size_t i = 0; i < count; i++)
		text_printf(&line, " %s", words[i]);
	for (const char *at = text_string(&line); (at = strstr(at, "=}")) != NULL; at++)
		perl_end = at;
	for (const char *at = text_string(&line);
	     error->size == 0 && (at = strchr(at, '{')) != NULL; at++) {
		if (is_in(at[-1], "$\\"))
			continue;
		if (at[1] == '=' && perl_end != NULL && perl_end > at + 1)
			text_puts(error,
			    "there are no Perl expressions, {= ... =}; use {.}, {/} or their like, "
			    "or a script, as in --shell 'f={}; mv \"$f\" \"${f/old/new}\"'");
		else if ((length = odd_placeholder_at(at, syntax)) > 0)
			text_printf(error,
			    "write a placeholder as {}, {1} or {1.}, not as %.*s; if that is plain "
			    "text, name another placeholder with -I",
			    (int)length, at);
		else if (!is_in(at[-1], "%^")) /* as in curl's %{url} and git's ^{tree} */
			placeholder_check_name(at, syntax, error);
	}
	text_free(&line);
}

/* Where the first placeholder of a word ends, or NULL. */
static const char *
after_placeholder(const char *word, struct syntax syntax)
{
	struct placeholder placeholder;

	for (size_t length; *word != '\0'; word++)
		if ((length = placeholder_at(word, syntax, &placeholder)) > 0)
			return word + length;
	return NULL;
}

/* A pipe or redirection with nothing after it is no shell syntax, and nor is <b> or a&b. */
static bool
is_operator(const char *at, bool in_last_word)
{
	const char *rest = at + strspn(at, ";&|<>");

	if (rest == at || (*at == '<' && at[1] != '(' && rest[strcspn(rest, " >")] == '>'))
		return false;
	if (*at == '&' && rest == at + 1)
		return *rest == '\0' || *rest == ' ';
	return *rest != '\0' || !in_last_word || *at == ';';
}

/* As in {};, {.}.gz>log and "{} | wc", but not in s|a|{}|, "{} -> b" or a line of awk or SQL. */
static bool
has_inner_operator(const char *word, struct syntax syntax, bool is_last)
{
	const char *after = after_placeholder(word, syntax), *at = strpbrk(word, ";&|<>");
	struct placeholder placeholder;
	bool has_blank;

	if (after == NULL || at == NULL || at < after || !is_operator(at, is_last))
		return false;
	has_blank = memchr(word, ' ', (size_t)(at - word)) != NULL;
	if (placeholder_at(word, syntax, &placeholder) > 0)
		return !has_blank || at[-1] == ' ' || *at == ';';
	return !has_blank && (at == after || (at[1] == '\0' && !is_last));
}

static bool
begins_with_operator(const char *word, bool after_option, bool is_last)
{
	const char *at = word + strspn(word, " ");

	if (is_in(at[0], "12") && at[1] == '>')
		at++;
	/* The last word may be an option's value, as in cut -d ';'. */
	if (is_last && after_option && strlen(word) == 1)
		return false;
	return is_operator(at, is_last);
}

static void
refuse_operator(const char *word, struct text *error)
{
	text_printf(error,
	    "%s is shell syntax, but the command is run without a shell; "
	    "add --shell, or -q to pass it on as it is",
	    quoted(word));
}

void
gnu_syntax_check_operators(
    char *const *words, size_t count, struct syntax syntax, struct text *error)
{
	const char *in_name = after_placeholder(words[0], syntax);
	bool follows = false, in_exec = false, after_option = false;
	struct script_finder finder = { 0 };

	if (in_name != NULL && strpbrk(in_name, ";|<>&") != NULL)
		refuse_operator(words[0], error);
	for (size_t i = 0; i < count && error->size == 0; i++) {
		if (shell_find_script(&finder, words[i], syntax.weft_options) != NO_SCRIPT)
			continue;
		if (in_exec && strcmp(words[i], ";") == 0)
			in_exec = false;
		else if ((follows &&
		             begins_with_operator(words[i], after_option, i == count - 1)) ||
		    has_inner_operator(words[i], syntax, i == count - 1))
			refuse_operator(words[i], error);
		in_exec |= is_one_of(words[i], "-exec -execdir -ok -okdir --exec --exec-batch");
		after_option = *words[i] == '-';
		follows |= placeholder_within(words[i], syntax);
	}
}
