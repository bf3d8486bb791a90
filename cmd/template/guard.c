/*
 * A value reaches an evaluation by more ways than can be followed: variables, functions, pipes,
 * files.  So once a script evaluates any text that it did not spell out, every value is checked
 * for the little that could run there, which names such as "Ke$ha [live] (1).mp3" do not have.
 */
#include "template/guard.h"

#include <string.h>
#include <sys/param.h>

#include "common/quote.h"

static void
explain(struct text *refusal, const struct command *command, const char *deed)
{
	text_resize(refusal, 0);
	text_printf(refusal,
	    "at %s the script %s, and could run it as code; a script in a file is not checked",
	    quoted(text_string(&command->place)), deed);
}

void
guard_expose(struct guard *guard, enum exposure exposure, const struct command *command)
{
	if (guard == NULL || exposure <= guard->exposure)
		return;
	if (guard->exposure == EXPOSED_TO_NOTHING)
		explain(&guard->bad_subscript, command, "evaluates numbers or names");
	if (exposure == EXPOSED_TO_EXPANSION)
		explain(&guard->bad_expansion, command, "expands text twice");
	guard->exposure = exposure;
}

/* In arithmetic even a bare word is a variable, whose value is evaluated in turn. */
void
guard_take_number(struct guard *guard, const struct word *bare, const struct command *command)
{
	const char *text = text_string(&bare->text);

	if (guard == NULL)
		return;
	if (guard->numbers.count == 0)
		explain(&guard->bad_number, command, "takes it as a number");
	for (size_t i = 0; i < bare->count; i++)
		word_add_hole(&guard->numbers, bare->holes[i].placeholder);
	if (strpbrk(text, LETTERS CARRIER_START) != NULL)
		guard_expose(guard, EXPOSED_TO_ARITHMETIC, command);
}

void
guard_parse(struct guard *guard, char quote, const struct command *command)
{
	/* Outside quotes all of these bytes act.  Within a quote, only those from it on do. */
	static const char SYNTAX[] = " \t\n;&|<>(){}\"$`\\'";
	const char *syntax = quote == '\0' ? SYNTAX : strchr(SYNTAX, quote);

	if (guard == NULL || (guard->syntax != NULL && syntax >= guard->syntax))
		return;
	guard->syntax = syntax;
	explain(&guard->bad_syntax, command, "builds a command from it");
}

static bool
has_substitution(const char *text)
{
	for (; *text != '\0'; text++)
		if (*text == '`' || (is_in(*text, "$<>") && text[1] == '(') ||
		    (*text == '$' && is_in(text[1], "{[")))
			return true;
	return false;
}

/*
 * Could this byte run a command in a subscript?  The shell expands a subscript once, and a nested
 * one twice.  A plain variable, as in [$5], or a dollar that begins nothing, as in [US$], runs
 * nothing.  echo can turn an escape such as \044 into a dollar, but not \t or \.
 */
static bool
is_active_in_subscript(const char *at, size_t depth)
{
	if (*at == '\\')
		return is_in(at[1], "01234567xuU\\") || at[1] == '\0';
	return *at == '$' && (depth > 1 || !is_in(at[1], NAME_BYTES " .,]"));
}

/* A bracket that is left open counts if another value of the job could supply the rest. */
static bool
has_active_subscript(const char *value, bool may_be_completed)
{
	const char *first = *value == '(' ? value : strchr(value, '['); /* an array, to declare */
	size_t open = 0;

	if (first == NULL)
		return false;
	for (const char *at = first; *at != '\0'; at++) {
		if (open > 0 && is_active_in_subscript(at, open))
			return true;
		open += *at == '[';
		open -= *at == ']' && open > 0;
	}
	return (open > 0 && may_be_completed) || has_substitution(first);
}

static bool
chooses_code(const char *name, size_t length)
{
	return is_one_of(name, "BASH_ENV ENV HOME IFS SHELL ZDOTDIR") || has_prefix(name, "LD_") ||
	    (length >= strlen("PATH") && strcmp(name + length - strlen("PATH"), "PATH") == 0);
}

/* As arithmetic, PATH=0 would choose the programs that the rest of the script runs. */
static bool
assigns_to_path(const char *value)
{
	const char *last = strrchr(value, '=');
	struct text name = { 0 };
	bool found = false;

	while (!found && last != NULL && value < last) {
		size_t length = strspn(value, NAME_BYTES);

		text_resize(&name, 0);
		text_add(&name, value, length);
		value += MAX(length, 1);
		found = length > 0 && is_in(value[strspn(value, " \t\n")], "=[") &&
		    chooses_code(name.data, length);
	}
	text_free(&name);
	return found;
}

static bool
is_inert_operand(struct span value)
{
	for (size_t i = 0; i < value.size; i++)
		if (is_in(value.data[i], "=[]$`\\") ||
		    (i > 0 && is_in(value.data[i], "+-") && value.data[i - 1] == value.data[i]))
			return false;
	return true;
}

/* What a hole makes of one value, or nothing if it takes another.  Valid until the next call. */
static const struct text *
filled(const struct hole *hole, const char *const *values, size_t count, size_t turn)
{
	static struct text text;

	text_resize(&text, 0);
	if (placeholder_position(hole->placeholder, count, turn) == turn)
		hole_fill(hole, values[turn], &text);
	return &text;
}

static bool
has_bad_number(const struct word *numbers, const char *const *values, size_t count, size_t turn)
{
	for (size_t i = 0; i < numbers->count; i++)
		if (!is_inert_operand(text_span(filled(&numbers->holes[i], values, count, turn))))
			return true;
	return false;
}

static const char *
refusal_of(const struct guard *guard, const char *value, bool may_be_completed)
{
	if (guard->syntax != NULL && strpbrk(value, guard->syntax) != NULL)
		return guard->bad_syntax.data;
	if (guard->exposure >= EXPOSED_TO_EXPANSION && has_substitution(value))
		return guard->bad_expansion.data;
	if (guard->exposure >= EXPOSED_TO_ARITHMETIC &&
	    (has_active_subscript(value, may_be_completed) || assigns_to_path(value)))
		return guard->bad_subscript.data;
	return NULL;
}

const char *
guard_refusal(const struct guard *guard, const char *const *values, size_t count)
{
	const char *refusal = NULL;
	bool has_dollar = false;

	for (size_t i = 0; guard->exposure > EXPOSED_TO_NOTHING && i < count; i++)
		has_dollar |= strpbrk(values[i], "$`\\<>") != NULL;
	for (size_t i = 0; i < count && refusal == NULL; i++) {
		if (has_bad_number(&guard->numbers, values, count, i))
			return guard->bad_number.data;
		refusal = refusal_of(guard, values[i], has_dollar);
		for (size_t j = 0; j < guard->edits.count && refusal == NULL; j++)
			refusal = refusal_of(guard,
			    text_string(filled(&guard->edits.holes[j], values, count, i)),
			    has_dollar);
	}
	return refusal;
}

void
guard_free(struct guard *guard)
{
	word_free(&guard->numbers);
	word_free(&guard->edits);
	text_free(&guard->bad_number);
	text_free(&guard->bad_syntax);
	text_free(&guard->bad_expansion);
	text_free(&guard->bad_subscript);
	*guard = (struct guard){ 0 };
}
