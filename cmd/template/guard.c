/*
 * A value reaches an evaluation by more ways than can be followed: variables, functions, pipes,
 * files.  So once a script evaluates any text that it did not spell out, every value is checked
 * for the little that could run there, which names such as "Ke$ha [live] (1).mp3" do not have.
 */
#include "template/guard.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

void
guard_expose(struct guard *guard, enum exposure exposure)
{
	guard->exposure = MAX(guard->exposure, exposure);
}

void
guard_parse(struct guard *guard, char quote)
{
	/* Each ending of this string is the set for a tighter kind of quoting. */
	static const char SYNTAX[] = " \t\n;&|<>(){}\"$`\\'";
	const char *syntax = quote == '\0' ? SYNTAX : strchr(SYNTAX, quote);

	if (guard->syntax == NULL || syntax < guard->syntax)
		guard->syntax = syntax;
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

/* Another value may complete an open subscript, and echo may turn an escape into a dollar. */
static bool
has_active_subscript(const char *value, bool alone)
{
	const char *first = *value == '(' ? value : strchr(value, '['); /* an array, to declare */
	size_t open = 0;

	if (first == NULL)
		return false;
	for (const char *at = first; *at != '\0'; at++) {
		if (open > 0 && is_in(*at, "$\\"))
			return true;
		open += *at == '[';
		open -= *at == ']' && open > 0;
	}
	return (open > 0 && !alone) || has_substitution(first);
}

/* As arithmetic, PATH=0 would choose the programs that the rest of the script runs. */
static bool
assigns_to_environment(const char *value)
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
		    (is_one_of(name.data, "PATH IFS") || getenv(name.data) != NULL);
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

static bool
has_bad_number(const struct word *numbers, const char *const *values, size_t count, size_t turn)
{
	for (size_t i = 0; i < numbers->count; i++) {
		struct placeholder placeholder = numbers->holes[i].placeholder;

		if (placeholder_position(placeholder, count, turn) == turn &&
		    !is_inert_operand(placeholder_cut(placeholder.part, values[turn])))
			return true;
	}
	return false;
}

const char *
guard_refusal(const struct guard *guard, const char *const *values, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (has_bad_number(&guard->numbers, values, count, i))
			return "the script takes it as a number, and could run it as code";
		if (guard->syntax != NULL && strpbrk(values[i], guard->syntax) != NULL)
			return "the script builds a command from it, and could run it as code";
		if (guard->exposure >= EXPOSED_TO_EXPANSION && has_substitution(values[i]))
			return "the script expands text twice, and could run it as code";
		if (guard->exposure >= EXPOSED_TO_ARITHMETIC &&
		    (has_active_subscript(values[i], count == 1) ||
		        assigns_to_environment(values[i])))
			return "the script evaluates numbers or names, and could run it as code";
	}
	return NULL;
}

void
guard_free(struct guard *guard)
{
	word_free(&guard->numbers);
	*guard = (struct guard){ 0 };
}
