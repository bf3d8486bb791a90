#include "template/gnu_syntax.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/quote.h"
#include "template/shell.h"

/* These programs take code, so shell syntax in their arguments is meant for them. */
static const char TAKERS_OF_CODE[] = "awk flock gawk node perl php ruby screen ssh su tmux watch";

static const char AWK_WORDS[] = "delete exit getline next nextfile print printf return";

/* The length of a spelling such as {0}, {01} or "{1 .}", or 0.  In code, {0} is for format(). */
static size_t
odd_placeholder_at(const char *at, struct syntax syntax, bool in_code)
{
	static const char *const ENDINGS[] = { "}", ".}", "/}", "//}", "/.}", "#}", "%}" };
	const char *number = at + 1 + (at[1] == '-'), *end = number + strspn(number, DIGITS);
	struct placeholder placeholder;

	if (end == number || placeholder_at(at, syntax, &placeholder) > 0)
		return 0;
	if (*end == '}' && (*number != '0' || in_code))
		return 0;
	end += strspn(end, " \t");
	for (size_t i = 0; i < LENGTH(ENDINGS); i++)
		if (syntax.renamed[i] == NULL && has_prefix(end, ENDINGS[i]))
			return (size_t)(end - at) + strlen(ENDINGS[i]);
	return 0;
}

/* Refuses {name} for a table without --header.  awk's {print s} and {next} name no column. */
static void
check_name(const char *at, struct syntax syntax, struct text *error)
{
	struct placeholder placeholder;
	struct span word = { at + 1, strcspn(at + 1, " }") };
	size_t length;

	if (placeholder_at(at, syntax, &placeholder) > 0)
		return;
	syntax.names.expected = true;
	length = placeholder_at(at, syntax, &placeholder);
	if (length > 0 && at[1 + strcspn(at + 1, ",}")] != ',' && !span_is_one_of(word, AWK_WORDS))
		text_printf(error,
		    "%.*s names a column only with --header :; if it is plain text, "
		    "put a blank after the brace, or name another placeholder with -I",
		    (int)length, at);
}

/* Whether this follows the $ of a variable that begins a path, as in $OUT/ or ${OUT}/. */
static bool
is_variable_of_path(const char *at)
{
	return at[-1] == '$' && at[strspn(at, NAME_BYTES "{}")] == '/';
}

/*
 * Is the brace in a file's name, as in >"out/{id}.txt" but not in sed '/x/{p}', \p{Lu} or {{id}}?
 * The line begins with a blank, which ends the search.
 */
static bool
is_in_file_name(const char *brace)
{
	if (brace[-1] == '{')
		return false;
	while (is_in(brace[-1], NAME_BYTES "./-{}=<>\"~:") || (unsigned char)brace[-1] >= 0x80 ||
	    is_variable_of_path(brace))
		brace--;
	return brace[-1] == ' ';
}

void
gnu_syntax_check_braces(char *const *words, size_t count, struct syntax syntax, struct text *error)
{
	struct text line = { 0 };
	const char *perl_end = NULL;
	size_t length;
	bool formats, lacks_header, has_items;

	/* An expression that was not quoted comes as several words. */
	for (size_t i = 0; i < count; i++)
		text_printf(&line, " %s", words[i]);
	formats = strcasestr(text_string(&line), "format(") != NULL;
	/* A command that takes its columns by number is less likely to mean one by {word}. */
	has_items = placeholder_item_within(text_string(&line), syntax);
	lacks_header = !syntax.names.expected && syntax.renamed[PART_WHOLE] == NULL &&
	    (syntax.names.is_sheet || (syntax.names.is_table && !has_items));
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
		else if ((length = odd_placeholder_at(at, syntax, formats)) > 0)
			text_printf(error,
			    "write a placeholder as {}, {1} or {1.}, not as %.*s; if that is plain "
			    "text, name another placeholder with -I",
			    (int)length, at);
		else if (!is_in(at[-1], "%^")) /* as in curl's %{url} and git's ^{tree} */
			placeholder_check(at, syntax, error);
		if (error->size == 0 && lacks_header && !is_in(at[-1], "%^@") &&
		    (!has_items || is_in_file_name(at)))
			check_name(at, syntax, error);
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

/* The list is fixed, so that a line means the same on every machine. */
static bool
begins_with_command(const char *text)
{
	const char *start = text + strspn(text, " ");
	struct span name = { start, strcspn(start, " ;&|<>") };

	return span_is_one_of(name, "cd exit") || shell_is_common_program(name);
}

/* Does a command follow the signs?  In sed '{}q;d' none does, and grep '{}|date' has a pattern. */
static bool
leads_on(const char *signs)
{
	const char *rest = signs + strspn(signs, ";&|");

	if (rest == signs || *rest == '\0' || is_in(*rest, " <>"))
		return true;
	return (*signs != '|' || signs[-1] == ' ') && begins_with_command(rest);
}

/*
 * Does a command follow a placeholder, as in 'x {}; echo y'? A line of Python or SQL does not
 * count.
 */
static bool
has_later_command(const char *word, struct syntax syntax)
{
	if (strpbrk(word, "(\"'") != NULL)
		return false;
	while ((word = after_placeholder(word, syntax)) != NULL) {
		const char *at = word + strspn(word, " "), *rest = at + strspn(at, ";&|");

		if (rest > at && *rest == ' ' && begins_with_command(rest))
			return true;
	}
	return false;
}

/* Finds a substitution such as '$(basename {} .txt)', but not make's $({}_FLAGS) or SQL's `{}`. */
static bool
has_substitution(const char *word, struct syntax syntax)
{
	for (const char *at = word; (at = strpbrk(at, "$`")) != NULL; at++) {
		const char *start = at + (*at == '$' ? 2 : 1);
		char *inside;
		bool found;

		if (*at == '$' && at[1] != '(')
			continue;
		inside = checked(strndup(start, strcspn(start, *at == '$' ? ")" : "`")));
		found = start[strlen(inside)] != '\0' && placeholder_within(inside, syntax) &&
		    (is_in(*inside, "(<") || begins_with_command(inside));
		free(inside);
		if (found)
			return true;
	}
	return false;
}

/* Finds an operator in {};, {.}.gz>log and "{} | wc", not in s|a|{}|, "{} -> b", awk or SQL. */
static bool
has_inner_operator(const char *word, struct syntax syntax, bool is_last)
{
	const char *after = after_placeholder(word, syntax), *at = strpbrk(word, ";&|<>");
	struct placeholder placeholder;
	bool has_blank;

	if (after == NULL || at == NULL || at < after || !is_operator(at, is_last) || !leads_on(at))
		return false;
	has_blank = memchr(word, ' ', (size_t)(at - word)) != NULL;
	if (placeholder_at(word, syntax, &placeholder) > 0)
		return !has_blank || at[-1] == ' ' || *at == ';';
	return !has_blank && (at == after || (at[1] == '\0' && !is_last));
}

/* Is the word the value of an option, as in cut -d ';' -f1, where no command or file comes next? */
static bool
is_value_of_option(const char *word, const char *before, const char *next)
{
	if (*before != '-' || strlen(word) != 1)
		return false;
	if (*word == '&' && !is_one_of(before, "-d -t -s -F"))
		return false;
	return next == NULL || *next == '-' ||
	    (is_in(*word, ";|&") && !begins_with_command(next) &&
	        is_one_of(before, "-d -t -s -F --delimiter --field-separator --separator"));
}

static bool
begins_with_operator(const char *word, const char *before, const char *next)
{
	const char *at = word + strspn(word, " ");

	if (is_in(at[0], "12") && at[1] == '>')
		at++;
	return !is_value_of_option(word, before, next) && is_operator(at, next == NULL);
}

/* Before a placeholder, tee '<' form {} is meant for a shell, and grep '<' form {} is not. */
static bool
is_early_redirection(char *const *words, size_t i, const char *next, struct syntax syntax)
{
	return i > 0 && next != NULL && strcmp(words[i], "<") == 0 && *words[i - 1] != '-' &&
	    !placeholder_within(next, syntax) && access(next, F_OK) == 0 &&
	    !is_one_of(basename(words[0]), "grep egrep fgrep zgrep rg expr test [");
}

/* follows says that an earlier word has a placeholder. */
static bool
has_operator(char *const *words, size_t i, size_t count, bool follows, struct syntax syntax)
{
	const char *next = i + 1 < count ? words[i + 1] : NULL;

	if (has_inner_operator(words[i], syntax, next == NULL))
		return true;
	return follows ? begins_with_operator(words[i], words[i - 1], next) :
	                 is_early_redirection(words, i, next, syntax);
}

static bool
has_commands(const char *word, struct syntax syntax)
{
	return has_later_command(word, syntax) || has_substitution(word, syntax);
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
	bool follows = false, in_exec = false, passes_code = false;
	struct script_finder finder = { 0 };

	if (in_name != NULL && strpbrk(in_name, ";|<>&") != NULL)
		refuse_operator(words[0], error);
	for (size_t i = 0; i < count && error->size == 0; i++) {
		if (shell_find_script(&finder, words[i], syntax.weft_options) != NO_SCRIPT)
			continue;
		if (in_exec && strcmp(words[i], ";") == 0)
			in_exec = false;
		else if (has_operator(words, i, count, follows, syntax) ||
		    (!passes_code && has_commands(words[i], syntax)))
			refuse_operator(words[i], error);
		in_exec |= is_one_of(words[i], "-exec -execdir -ok -okdir --exec --exec-batch");
		passes_code |= is_one_of(basename(words[i]), TAKERS_OF_CODE);
		follows |= placeholder_within(words[i], syntax);
	}
}
