/*
 * Compiles the command, once, into words with holes.  All that is syntax is decided here, from the
 * words as they were typed.  Nothing may look at a word again once an item is in it.
 */
#include "template/template.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/quote.h"
#include "template/gnu_syntax.h"
#include "template/script.h"
#include "template/shell.h"
#include "template/template_fields.h"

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

/* What the script does to values is learnt later, once the words around it are known. */
static struct script_facts
parse_script(
    struct word *word, const char *script, struct template_options options, struct text *error)
{
	struct guard guard = { 0 };
	struct hazards hazards = { .guard = &guard, .weft_options = options.syntax.weft_options };
	struct script_facts facts;

	script_parse(word, script, options.syntax, options.columns > 1, &hazards, &facts, error);
	hazard_finish(&hazards);
	guard_free(&guard);
	return facts;
}

static void
add_script(struct template *template, const char *script, struct template_options options,
    struct text *error)
{
	struct word *word = add_word(template);

	if (template->first_script == 0)
		template->first_script = template->count - 1;
	text_add(&template->scripts, script, strlen(script) + 1);
	parse_script(word, script, options, error);
	if (error->size > 0 || word->count == 0)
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
		if (kind == SPLIT_STRING &&
		    (finder.split_has_script || has_item(words[i], options.syntax))) {
			guard_reach(&template->guard, "env -S");
			guard_parse(&template->guard, '\0');
		}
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
complete_script(struct text *script, struct template_options options, struct text *error)
{
	struct word trial = { 0 };
	struct script_facts facts = parse_script(&trial, text_string(script), options, error);

	if (error->size == 0 && trial.count == 0 && !facts.uses_arguments) {
		if (!facts.takes_argument)
			text_puts(error,
			    "an item cannot be appended to this script; show its place with {}");
		text_printf(script, " %s", whole_item(options.syntax));
	}
	word_free(&trial);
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
	wants_arguments = !options.no_items && complete_script(&script, options, error);
	name = add_shell(template, options.shell_program);
	add_script(template, text_string(&script), options, error);
	add_fixed_word(template, name);
	if (wants_arguments)
		word_parse(add_word(template), whole_item(options.syntax), options.syntax);
	text_free(&script);
}

/* A word of the command, in the terms of a script. */
static struct operand
operand_of(const struct word *word)
{
	struct operand operand = { .has_text = word->text.size > 0 };
	const char *text = text_string(&word->text);
	size_t at = 0;

	for (size_t i = 0; i < word->count; at = word->holes[i++].at) {
		bool is_item = placeholder_is_item(word->holes[i].placeholder);

		text_add(&operand.bare.text, text + at, word->holes[i].at - at);
		text_putc(&operand.bare.text, is_item ? ITEM_MARK : '0');
		operand.expands = operand.is_tainted |= is_item;
	}
	text_puts(&operand.bare.text, text + at);
	return operand;
}

/* Before a script a word may set a variable, as with env; after it, it is an argument. */
static void
bring_word(struct template *template, size_t i, struct hazards *hazards)
{
	struct operand operand = operand_of(&template->words[i]);
	size_t first = template->first_script;

	guard_reach(hazards->guard, text_string(&template->words[i].text));
	if (operand.is_tainted && (template->script == 0 || i != template->script)) {
		hazard_assign_word(hazards, &operand);
		if (first > 0 && i > first)
			hazard_pass(hazards, i - first - 1, &operand);
		if (first > 0 && i > first + 1 &&
		    template->scripts.size > strlen(template->scripts.data) + 1)
			hazard_pass(hazards, 0, &operand); /* to a later script */
	}
	word_free(&operand.bare);
}

static void
set_guard(struct template *template, struct text *error)
{
	const struct template_options *options = &template->options;
	struct hazards hazards = { .guard = &template->guard,
		.weft_options = options->syntax.weft_options };
	struct script_facts facts;
	struct word word = { 0 };

	for (size_t i = 0; i < template->count; i++)
		bring_word(template, i, &hazards);
	for (const char *script = NULL; next_string(text_span(&template->scripts), &script);)
		script_parse(
		    &word, script, options->syntax, options->columns > 1, &hazards, &facts, error);
	hazard_finish(&hazards);
	word_free(&word);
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

static void
forget_words(struct template *template)
{
	while (template->count > 0)
		word_free(&template->words[--template->count]);
	guard_free(&template->guard);
	text_free(&template->scripts);
	template->script = template->first_script = template->shell_name = 0;
	template->facts = (struct template_facts){ 0 };
}

static bool
compile(struct template *template, struct text *error)
{
	const struct template_options options = template->options;
	char *const *words = template->typed;
	size_t count = template->typed_count;

	forget_words(template);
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
	if (options.no_items)
		guard_free(&template->guard);
	else if (error->size == 0)
		set_guard(template, error);
	template->facts.fixed_program = template->count > 0 && template->words[0].count == 0;
	return error->size == 0;
}

struct template *
template_compile(
    char *const *words, size_t count, struct template_options options, struct text *error)
{
	struct template *template = allocate(sizeof(*template));

	*template = (struct template){ .typed = words, .typed_count = count, .options = options };
	if (compile(template, error))
		return template;
	template_free(template);
	return NULL;
}

bool
template_name_columns(
    struct template *template, const char *const *names, size_t count, struct text *error)
{
	template->options.syntax.names = (struct names){ true, names, count };
	return compile(template, error);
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

void
template_free(struct template *template)
{
	if (template == NULL)
		return;
	forget_words(template);
	text_free(&template->arguments);
	text_free(&template->parameters);
	free(template->words);
	free(template->argv);
	free(template);
}
