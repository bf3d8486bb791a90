/*
 * Compiles the command, once, into words with holes.  All that is syntax is decided here, from the
 * words as they were typed.  Nothing may look at a word again once an item is in it.
 */
#include "template/template.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "template/gnu_syntax.h"
#include "template/hazard.h"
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
	return syntax.renamed[PART_WHOLE] != NULL ? syntax.renamed[PART_WHOLE] : "{}";
}

static bool
has_holes(const struct template *template)
{
	for (size_t i = 0; i < template->count; i++)
		if (template->words[i].count > 0)
			return true;
	return false;
}

/* What the script does to values is learnt later, once the words around it are known. */
static struct script_facts
parse_script(
    struct word *word, const char *script, struct template_options options, struct text *error)
{
	struct outline outline = { 0 };
	struct script_facts facts = script_parse(word, script,
	    (struct script_reading){ .syntax = options.syntax, .outline = &outline }, error);

	outline_free(&outline);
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
	template->stands_alone = parse_script(word, script, options, error).stands_alone;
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
		else if (kind == WEFT_SCRIPT && placeholder_item_within(words[i], options.syntax))
			script_refuse(error, INNER_WEFT);
		else if (kind == FOREIGN_SCRIPT && placeholder_within(words[i], options.syntax))
			text_puts(error,
			    "a placeholder is only safe in a script for a POSIX shell; "
			    "pass it as an argument after this script");
		else
			word_parse(add_word(template), words[i], options.syntax);
		if (kind == PARSED_WORD &&
		    (finder.split_has_script || placeholder_item_within(words[i], options.syntax)))
			guard_parse(
			    &template->guard, '\0', &(struct command){ .place.data = words[i] });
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
	template->checks_pipelines = program == NULL &&strcmp(name, "bash") == 0;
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

	join_words(&script, words, count, options.quote);
	wants_arguments = !options.no_items && complete_script(&script, options, error);
	name = add_shell(template, options.shell_program);
	add_script(template, text_string(&script), options, error);
	if (template->checks_pipelines && error->size == 0)
		pipeline_check(&template->checked, text_string(&script), options.syntax, &options);
	add_fixed_word(template, name);
	if (wants_arguments)
		word_parse(add_word(template), whole_item(options.syntax), options.syntax);
	text_free(&script);
}

static void
compile_commands(struct template *template)
{
	add_shell(template, template->options.shell_program);
	add_fixed_word(template, "--");
	word_parse(add_word(template), "{}", (struct syntax){ 0 });
}

static void
compile_command(struct template *template, struct text *error)
{
	const struct template_options options = template->options;
	char *const *words = template->typed;
	size_t count = template->typed_count;

	if (options.shell_program != NULL && shell_named(options.shell_program) != POSIX_SCRIPT)
		text_printf(error,
		    "--shell: %s is not known as a POSIX shell; make it the command, "
		    "and pass {} as an argument after its script",
		    quoted(options.shell_program));
	else if (options.commands)
		compile_commands(template);
	else if (!options.syntax.none)
		gnu_syntax_check_braces(words, count, options.syntax, error);
	if (error->size > 0 || options.commands)
		return;
	if (!options.shell && !options.quote && !options.syntax.none)
		gnu_syntax_check_operators(words, count, options.syntax, error);
	if (error->size == 0)
		(options.shell ? compile_shell : compile_words)(
		    template, words, count, options, error);
	template->adds_name = template->script != 0 && template->script == template->count - 1;
	if (template->adds_name)
		add_fixed_word(template, words[template->shell_name]);
}

static void
note_placeholder(struct template *template, struct placeholder placeholder,
    struct template_options options, struct text *error)
{
	struct template_facts *facts = &template->facts;
	enum part part = placeholder.part;

	facts->highest_column = MAX(facts->highest_column, placeholder.column);
	facts->uses_number |= part == PART_NUMBER || part == PART_PADDED_NUMBER;
	facts->uses_slot |= placeholder_is_slot(placeholder);
	facts->uses_total |= part == PART_TOTAL || part == PART_PADDED_NUMBER;
	facts->uses_output |= part == PART_OUTPUT;
	facts->wants_unique |= part == PART_UNIQUE;
	facts->wants_ascending |= part == PART_ASCENDING;
	if (part == PART_EDIT)
		word_add_hole(&template->guard.edits, placeholder);
	if (error->size > 0 || !placeholder_is_item(placeholder))
		return;
	if (options.no_items)
		text_puts(error, "with --pipe or -N0 the only placeholders are {#} and {%}");
	else if (placeholder.column > options.columns)
		text_printf(error,
		    "the items have no value for {%s%zu}; if that is plain text, "
		    "name another placeholder with -I",
		    placeholder.from_end ? "-" : "", placeholder.column);
}

static void
note_word(struct template *template, const struct word *word, struct text *error)
{
	for (size_t i = 0; i < word->count; i++)
		note_placeholder(template, word->holes[i].placeholder, template->options, error);
}

static void
compile_option_word(struct template *template, struct option_word *added, struct text *error)
{
	struct syntax syntax = template->options.syntax;
	struct text reason = { 0 };

	/* Outside the command and --env, {out} can name a column, as in --output {out}. */
	syntax.has_output &= added->use == USED_AS_VARIABLE;
	if (template->options.syntax.has_output && !syntax.has_output && !syntax.names.expected &&
	    strstr(added->typed, OUTPUT_PLACEHOLDER) != NULL)
		text_puts(
		    &reason, OUTPUT_PLACEHOLDER " can only stand in the command and in --env");
	if (!syntax.none)
		gnu_syntax_check_braces((char *const *)&added->typed, 1, syntax, &reason);
	word_parse(&added->word, added->typed, syntax);
	note_word(template, &added->word, &reason);
	if (added->use == USED_AS_VARIABLE && added->word.count > 0 && reason.size == 0 &&
	    added->word.holes[0].at <= strcspn(text_string(&added->word.text), "="))
		text_puts(&reason, "a placeholder cannot stand in the name of a variable");
	if (reason.size > 0)
		text_printf(error, "%s %s: %s", added->option, quoted(added->typed), reason.data);
	/* If the directory or PATH varies, a program that one job lacks may exist for the next. */
	if (added->use != USED_BY_WEFT && added->word.count > 0 &&
	    (added->use != USED_AS_VARIABLE || has_prefix(added->typed, "PATH=")))
		template->facts.fixed_program = false;
	text_free(&reason);
}

static void
forget_words(struct template *template)
{
	while (template->count > 0)
		word_free(&template->words[--template->count]);
	guard_free(&template->guard);
	pipeline_free(&template->checked);
	for (size_t i = 0; i < template->option_word_count; i++)
		word_free(&template->option_words[i].word);
	text_free(&template->functions);
	text_free(&template->scripts);
	template->script = template->first_script = template->shell_name = 0;
	template->facts = (struct template_facts){ 0 };
}

static bool
compile(struct template *template, struct text *error)
{
	forget_words(template);
	compile_command(template, error);
	if (error->size == 0 && template->options.pipefail && !template->checks_pipelines)
		text_puts(error,
		    "--pipefail needs bash, and a script that weft hands to it without --shell=PROGRAM; "
		    "in a shell that you name, use its own set -o pipefail");
	template->facts.fixed_program = template->count > 0 && template->words[0].count == 0;
	for (size_t i = 0; i < template->count; i++)
		note_word(template, &template->words[i], error);
	for (size_t i = 0; i < template->option_word_count && error->size == 0; i++)
		compile_option_word(template, &template->option_words[i], error);
	if (error->size == 0)
		hazard_assess(template, error);
	if (template->options.no_items)
		guard_free(&template->guard);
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
	template->options.syntax.names.at = names;
	template->options.syntax.names.count = count;
	return compile(template, error);
}

bool
template_add_word(struct template *template, const char *option, const char *word,
    enum word_use use, struct text *error)
{
	struct option_word added = { .option = option, .typed = word, .use = use };

	APPEND(template->option_words, template->option_word_count, added);
	return compile(template, error);
}

void
template_set_total(struct template *template, uint64_t jobs)
{
	template->total = jobs;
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

bool
template_skips(const struct template *template, struct span values)
{
	const struct template_facts *facts = &template->facts;

	if (!facts->wants_unique && !facts->wants_ascending)
		return false;
	for (const char *value = NULL; next_string(values, &value);)
		for (const char *later = value; next_string(values, &later);)
			if (facts->wants_ascending ? strcmp(value, later) >= 0 :
			                             strcmp(value, later) == 0)
				return true;
	return false;
}

/* Under --commands an item may call any function. */
bool
template_calls(const struct template *template, struct span function)
{
	return template->options.commands ||
	    span_is_one_of(function, text_string(&template->functions));
}

void
template_free(struct template *template)
{
	if (template == NULL)
		return;
	forget_words(template);
	text_free(&template->arguments);
	text_free(&template->parameters);
	free(template->option_words);
	free(template->words);
	free(template->argv);
	free(template);
}
