/*
 * A script gets its values as arguments, and begins by moving them into variables, so that they
 * outlast shift, set and function calls, and its own arguments keep their numbers:
 *
 *	sh -c 'wc <{}'    becomes    sh -c 'weft_1=${1}; shift 1; wc <"${weft_1}"' sh ITEM
 */
#include "template/template.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/quote.h"
#include "template/gnu_syntax.h"
#include "template/script.h"
#include "template/shell.h"

/* Bounds on a number in decimal, and on the text that declares and uses one variable. */
enum { NUMBER_BYTES = 24, VARIABLE_BYTES = 40 };

struct template
{
	struct word *words;
	size_t count;
	size_t script;     /* the word that is a script with holes, or 0 */
	size_t shell_name; /* the word that names its shell */
	struct template_facts facts;
	struct guard guard;

	/* The latest expansion.  Each string in these texts ends in a NUL. */
	struct text arguments, parameters;
	size_t parameter_count;
	const char **argv;
};

static struct word *
add_word(struct template *template)
{
	template->words = grow(template->words, template->count, sizeof(*template->words));
	template->words[template->count] = (struct word){ 0 };
	return &template->words[template->count++];
}

static void
add_fixed_word(struct template *template, const char *string)
{
	text_puts(&add_word(template)->text, string);
}

static const char *
whole_item(struct syntax syntax)
{
	return syntax.whole != NULL ? syntax.whole : "{}";
}

static bool
has_holes(const struct template *template)
{
	for (size_t i = 0; i < template->count; i++)
		if (template->words[i].count > 0)
			return true;
	return false;
}

static bool
has_item(const char *string, struct syntax syntax)
{
	struct placeholder placeholder;

	for (; *string != '\0'; string++)
		if (placeholder_at(string, syntax, &placeholder) > 0 &&
		    placeholder_is_item(placeholder))
			return true;
	return false;
}

static void
add_script(struct template *template, const char *script, struct template_options options,
    struct text *error)
{
	struct script_facts facts;
	struct word *word = add_word(template);

	if (!script_parse(word, script, options.syntax, options.columns > 1, &template->guard,
	        &facts, error) ||
	    word->count == 0)
		return;
	if (template->script != 0)
		text_puts(error, "only one script in a command can have placeholders");
	template->script = template->count - 1;
}

static void
compile_words(struct template *template, char *const *words, size_t count,
    struct template_options options, struct text *error)
{
	struct script_finder finder = { 0 };
	enum script_kind kind;

	for (size_t i = 0; i < count && error->size == 0; i++) {
		if (finder.shell == NO_SCRIPT && template->script == 0)
			template->shell_name = i;
		kind = shell_find_script(&finder, words[i], options.syntax.weft_options);
		if (kind == POSIX_SCRIPT)
			add_script(template, words[i], options, error);
		else if (kind == WEFT_SCRIPT && has_item(words[i], options.syntax))
			script_refuse(error, INNER_WEFT);
		else if (kind == FOREIGN_SCRIPT && placeholder_within(words[i], options.syntax))
			text_puts(error,
			    "a placeholder is only safe in a script for a POSIX shell; "
			    "pass it as an argument after this script");
		else
			word_parse(add_word(template), words[i], options.syntax);
	}
	if (error->size > 0 || has_holes(template) || options.no_items)
		return;
	if ((kind = shell_find_script(&finder, "item", options.syntax.weft_options)) == WEFT_SCRIPT)
		script_refuse(error, INNER_WEFT);
	else if (kind != NO_SCRIPT)
		text_puts(error, "the shell has no script, and would run each item as one");
	word_parse(add_word(template), whole_item(options.syntax), options.syntax);
}

/* Decides how a script without placeholders gets its item.  Returns true for "as arguments". */
static bool
complete_script(struct text *script, struct syntax syntax, struct text *error)
{
	struct script_facts facts;
	struct word trial = { 0 };
	struct guard guard = { 0 };

	if (script_parse(&trial, text_string(script), syntax, false, &guard, &facts, error) &&
	    trial.count == 0 && !facts.uses_arguments) {
		if (!facts.takes_argument)
			text_puts(error,
			    "an item cannot be appended to this script; show its place with {}");
		text_printf(script, " %s", whole_item(syntax));
	}
	word_free(&trial);
	guard_free(&guard);
	return facts.uses_arguments;
}

static void
join_words(struct text *script, char *const *words, size_t count, bool as_they_are)
{
	if (is_in(*words[0], "-+"))
		text_putc(script, ' '); /* or the shell would take it for options */
	for (size_t i = 0; i < count; i++) {
		text_puts(script, i > 0 ? " " : "");
		if (as_they_are)
			quote(script, span_of(words[i]), QUOTE_PORTABLE);
		else
			text_puts(script, words[i]);
	}
	while (script->size > 0 && script->data[script->size - 1] == '\n')
		text_resize(script, script->size - 1);
}

/* Returns the shell's name, for $0. */
static const char *
add_shell(struct template *template, const char *program)
{
	struct text *path = &add_word(template)->text;
	const char *name;

	if (program != NULL)
		text_puts(path, program);
	else
		shell_default(path);
	name = basename(text_string(path));
	if (strcmp(name, "bash") == 0)
		add_fixed_word(template, "--norc"); /* or under ssh each job would read ~/.bashrc */
	add_fixed_word(template, "-c");
	return name;
}

static void
compile_shell(struct template *template, char *const *words, size_t count,
    struct template_options options, struct text *error)
{
	struct text script = { 0 };
	bool wants_arguments;
	const char *name;

	if (options.shell_program != NULL && shell_named(options.shell_program) != POSIX_SCRIPT) {
		text_printf(error,
		    "--shell: %s is not known as a POSIX shell; make it the command, "
		    "and pass {} as an argument after its script",
		    quoted(options.shell_program));
		return;
	}
	join_words(&script, words, count, options.quote);
	wants_arguments = !options.no_items && complete_script(&script, options.syntax, error);
	name = add_shell(template, options.shell_program);
	add_script(template, text_string(&script), options, error);
	add_fixed_word(template, name);
	if (wants_arguments)
		word_parse(add_word(template), whole_item(options.syntax), options.syntax);
	text_free(&script);
}

static void
note_placeholder(struct template *template, struct placeholder placeholder,
    struct template_options options, struct text *error)
{
	struct template_facts *facts = &template->facts;

	facts->highest_column = MAX(facts->highest_column, placeholder.column);
	facts->uses_number |= placeholder.part == PART_NUMBER;
	facts->uses_slot |= placeholder.part == PART_SLOT;
	if (error->size > 0 || !placeholder_is_item(placeholder))
		return;
	if (options.no_items)
		text_puts(error, "with --pipe the only placeholders are {#} and {%}");
	else if (placeholder.column > options.columns)
		text_printf(error,
		    "the items have no value for {%s%zu}; if that is plain text, "
		    "name another placeholder with -I",
		    placeholder.from_end ? "-" : "", placeholder.column);
}

struct template *
template_compile(
    char *const *words, size_t count, struct template_options options, struct text *error)
{
	struct template *template = allocate(sizeof(*template));

	gnu_syntax_check_braces(words, count, options.syntax, error);
	if (error->size == 0 && !options.shell && !options.quote)
		gnu_syntax_check_operators(words, count, options.syntax, error);
	if (error->size == 0)
		(options.shell ? compile_shell : compile_words)(
		    template, words, count, options, error);
	if (template->script != 0 && template->script == template->count - 1)
		add_fixed_word(template, words[template->shell_name]); /* its $0 */
	for (size_t i = 0; i < template->count; i++)
		for (size_t j = 0; j < template->words[i].count; j++)
			note_placeholder(
			    template, template->words[i].holes[j].placeholder, options, error);
	if (error->size > 0) {
		template_free(template);
		return NULL;
	}
	if (options.no_items)
		guard_free(&template->guard);
	template->facts.fixed_program = template->words[0].count == 0;
	return template;
}

const struct template_facts *
template_facts(const struct template *template)
{
	return &template->facts;
}

const char *
template_refusal(const struct template *template, const char *const *values, size_t count)
{
	return guard_refusal(&template->guard, values, count);
}

/* The state of expanding one word. */
struct expansion {
	struct template *template;
	const struct substitution *with;
	const struct word *word;
	struct text *out;
	bool is_script;
};

static void
put_value(
    struct text *out, struct placeholder placeholder, const struct substitution *with, size_t turn)
{
	size_t position = placeholder_position(placeholder, with->count, turn);
	struct span value;

	if (placeholder.part == PART_NUMBER) {
		text_printf(out, "%" PRIu64, with->number);
	} else if (placeholder.part == PART_SLOT) {
		text_printf(out, "%d", with->slot);
	} else if (position < with->count) {
		value = placeholder_cut(placeholder.part, with->values[position]);
		text_add(out, value.data, value.size);
	}
}

static void
fill_hole(const struct expansion *e, const struct hole *hole, size_t turn)
{
	struct template *template = e->template;

	put_value(e->is_script ? &template->parameters : e->out, hole->placeholder, e->with, turn);
	if (e->is_script) {
		text_putc(&template->parameters, '\0');
		text_printf(e->out, "${weft_%zu}", ++template->parameter_count);
	}
}

static void
put_text(const struct expansion *e, size_t from, size_t to)
{
	text_add(e->out, text_string(&e->word->text) + from, to - from);
}

/* Writes a repeating stretch, whose holes begin at first.  Returns the hole after them. */
static size_t
put_repeats(const struct expansion *e, size_t first)
{
	const struct hole *holes = e->word->holes;
	size_t end = first;

	while (end < e->word->count && holes[end].repeats && holes[end].from == holes[first].from &&
	    holes[end].to == holes[first].to && (end == first || holes[end].to > holes[end].from))
		end++;
	if (!e->is_script)
		end = e->word->count;
	for (size_t turn = 0; turn < e->with->count; turn++) {
		size_t at = holes[first].from;

		if (turn > 0)
			text_putc(e->out, e->is_script ? ' ' : '\0');
		for (size_t i = first; i < end; at = holes[i++].at) {
			put_text(e, at, holes[i].at);
			fill_hole(e, &holes[i], turn);
		}
		put_text(e, at, holes[first].to);
	}
	return end;
}

static void
put_word(const struct expansion *e)
{
	size_t at = 0;

	for (size_t i = 0; i < e->word->count;) {
		const struct hole *hole = &e->word->holes[i];

		put_text(e, at, hole->repeats ? hole->from : hole->at);
		at = hole->repeats ? hole->to : hole->at;
		if (hole->repeats)
			i = put_repeats(e, i);
		else
			fill_hole(e, &e->word->holes[i++], 0);
	}
	put_text(e, at, e->word->text.size);
	text_putc(e->out, '\0');
}

static void
put_script(struct expansion e)
{
	struct text body = { 0 }, *out = e.out;

	e.out = &body;
	put_word(&e);
	for (size_t i = 1; i <= e.template->parameter_count; i++)
		text_printf(out, "weft_%zu=${%zu}; ", i, i);
	text_printf(out, "shift %zu; ", e.template->parameter_count);
	text_add(out, body.data, body.size);
	text_free(&body);
}

static size_t
list_strings(
    struct template *template, size_t count, const struct text *strings, size_t from, size_t to)
{
	for (; from < to; from += strlen(strings->data + from) + 1) {
		template->argv = grow(template->argv, count, sizeof(*template->argv));
		template->argv[count++] = strings->data + from;
	}
	return count;
}

/* The script's parameters go in after its $0, which begins at the given offset. */
static const char *const *
list_arguments(struct template *template, size_t name_at)
{
	const struct text *arguments = &template->arguments;
	size_t split = name_at + strlen(arguments->data + name_at) + 1, count;

	count = list_strings(template, 0, arguments, 0, split);
	count = list_strings(template, count, &template->parameters, 0, template->parameters.size);
	count = list_strings(template, count, arguments, split, arguments->size);
	template->argv = grow(template->argv, count, sizeof(*template->argv));
	template->argv[count] = NULL;
	return template->argv;
}

const char *const *
template_expand(struct template *template, const struct substitution *with)
{
	struct expansion e = { .template = template, .with = with, .out = &template->arguments };
	size_t name_at = 0;

	text_resize(&template->arguments, 0);
	text_resize(&template->parameters, 0);
	template->parameter_count = 0;
	for (size_t i = 0; i < template->count; i++) {
		e.word = &template->words[i];
		e.is_script = i > 0 && i == template->script;
		if (e.is_script) {
			put_script(e);
			name_at = template->arguments.size;
		} else {
			put_word(&e);
		}
	}
	return list_arguments(template, name_at);
}

size_t
template_base_cost(const struct template *template)
{
	size_t cost = VARIABLE_BYTES;

	for (size_t i = 0; i < template->count; i++)
		cost += template->words[i].text.size + 1 + sizeof(char *) +
		    template->words[i].count * (NUMBER_BYTES + VARIABLE_BYTES + sizeof(char *));
	return cost;
}

size_t
template_value_cost(const struct template *template, size_t size)
{
	size_t cost = 0;

	for (size_t i = 0; i < template->count; i++)
		for (size_t j = 0; j < template->words[i].count; j++) {
			const struct hole *hole = &template->words[i].holes[j];

			if (!hole->repeats)
				continue;
			cost +=
			    placeholder_is_item(hole->placeholder) ? MAX(size, 1) : NUMBER_BYTES;
			cost += hole->to - hole->from + 1 + sizeof(char *);
			cost += i > 0 && i == template->script ? VARIABLE_BYTES : 0;
		}
	return cost;
}

void
template_free(struct template *template)
{
	if (template == NULL)
		return;
	for (size_t i = 0; i < template->count; i++)
		word_free(&template->words[i]);
	text_free(&template->arguments);
	text_free(&template->parameters);
	guard_free(&template->guard);
	free(template->words);
	free(template->argv);
	free(template);
}
