/*
 * Fills a job's values into a compiled command, and bounds the size of the result.
 *
 * A script gets its values as arguments, and begins by moving them into variables, so that they
 * outlast shift, set and function calls, and its own arguments keep their numbers:
 *
 *	sh -c 'wc <{}'    becomes    sh -c 'weft_1=${1}; shift 1; wc <"${weft_1}"' sh ITEM
 */
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "template/template.h"
#include "template/template_fields.h"
#include "template/typed.h"

/* Bounds on a number in decimal, and on the text that declares and uses one variable. */
enum { NUMBER_BYTES = 24, VARIABLE_BYTES = 40 };
enum { MAX_ARGUMENT_BYTES = 128 << 10 }; /* that exec takes */
enum { VARIABLES_IN_GROUP = 32 };

#define RUN_PRELUDE "eval \"$1\"; shift; "

/* The state of expanding one word. */
struct expansion {
	const struct template *template;
	const struct substitution *with;
	const struct word *word;
	struct text *out;
	bool is_script;
	struct text
	    *parameters; /* the values that a script gets in variables; each ends in a NUL */
	size_t parameter_count;
	bool has_checks; /* pipelines get their checks, if there are any */
	bool is_shown;   /* for display, with values in a script's text where that is safe */
	enum quoting quoting;
	size_t skipped; /* the bytes of the word that are next to be left out */
};

static int
digits_of(uint64_t number)
{
	return snprintf(NULL, 0, "%" PRIu64, number);
}

static void
put_number(struct text *out, const struct template *template, enum part part,
    const struct substitution *with)
{
	if (part == PART_TOTAL)
		text_printf(out, "%" PRIu64, template->total);
	else if (part == PART_NUMBER || part == PART_PADDED_NUMBER)
		text_printf(out, "%0*" PRIu64, part == PART_NUMBER ? 1 : digits_of(template->total),
		    with->number);
	else
		text_printf(out, "%0*d",
		    part == PART_SLOT ? 1 : digits_of((uint64_t) template->options.slots),
		    with->slot);
}

static void
put_value(struct text *out, const struct template *template, const struct hole *hole,
    const struct substitution *with, size_t turn)
{
	size_t position = placeholder_position(hole->placeholder, with->count, turn);

	if (hole->placeholder.part == PART_OUTPUT)
		text_puts(out, with->output != NULL ? with->output : OUTPUT_PLACEHOLDER);
	else if (!placeholder_is_item(hole->placeholder))
		put_number(out, template, hole->placeholder.part, with);
	else if (position < with->count)
		hole_fill(hole, with->values[position], out);
}

static void
fill_hole(struct expansion *e, const struct hole *hole, size_t turn)
{
	size_t start;

	if (!e->is_script) {
		put_value(e->out, e->template, hole, e->with, turn);
		return;
	}
	start = e->parameters->size;
	put_value(e->parameters, e->template, hole, e->with, turn);
	text_putc(e->parameters, '\0');
	if (e->is_shown &&
	    typed_put_value(e->out, e->word, hole, e->parameters->data + start, e->quoting)) {
		text_resize(e->parameters, start);
		e->skipped = hole->quotes.after;
	} else {
		text_printf(e->out, "${weft_%zu}", ++e->parameter_count);
	}
}

static void
put_text(struct expansion *e, size_t from, size_t to)
{
	from += e->skipped;
	e->skipped = 0;
	text_add(e->out, text_string(&e->word->text) + from, to - from);
}

/* Writes a repeating stretch, whose holes begin at first.  Returns the hole after them. */
static size_t
put_repeats(struct expansion *e, size_t first)
{
	const struct hole *holes = e->word->holes;
	size_t end = first;

	while (end < e->word->count && holes[end].repeats && holes[end].from == holes[first].from &&
	    holes[end].to == holes[first].to && (end == first || holes[end].to > holes[end].from))
		end++;
	if (!e->is_script && !e->template->options.syntax.lacks_context)
		end = e->word->count;
	for (size_t turn = 0; turn < e->with->count; turn++) {
		size_t at = holes[first].from;

		if (turn > 0)
			text_putc(
			    e->out, e->is_script || e->template->options.commands ? ' ' : '\0');
		for (size_t i = first; i < end; at = holes[i++].at) {
			put_text(e, at, holes[i].at);
			fill_hole(e, &holes[i], turn);
		}
		put_text(e, at, holes[first].to);
	}
	return end;
}

static void
put_word(struct expansion *e)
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
show_variables(const struct expansion *e, struct text *out)
{
	size_t count = 0;

	for (const char *value = NULL; next_string(text_span(e->parameters), &value);) {
		text_printf(out, "weft_%zu=", ++count);
		quote(out, span_of(value), e->quoting);
		text_puts(out, "; ");
	}
}

/*
 * bash and zsh take time in proportion to N to find ${N}, and other shells take time in proportion
 * to all the arguments to shift them.  So the thousands of values under -X are moved in groups.
 */
static void
put_variables(const struct expansion *e, struct text *out)
{
	for (size_t done = 0, size; done < e->parameter_count; done += size) {
		size = MIN(e->parameter_count - done, VARIABLES_IN_GROUP);
		for (size_t i = 1; i <= size; i++)
			text_printf(out, "weft_%zu=${%zu}%s", done + i, i, i < size ? " " : "; ");
		text_printf(out, "shift %zu; ", size);
	}
}

static bool
is_checked(const struct expansion *e)
{
	return e->has_checks && e->template->checked.prelude.size > 0;
}

static void
put_script(struct expansion e)
{
	struct text body = { 0 }, *out = e.out;

	if (is_checked(&e)) {
		e.word = &e.template->checked.word;
		text_puts(out, RUN_PRELUDE);
	}
	e.out = &body;
	put_word(&e);
	(e.is_shown ? show_variables : put_variables)(&e, out);
	text_add(out, body.data, body.size);
	text_free(&body);
}

/* Each string that it adds ends in a NUL. */
static void
put_words(struct expansion e, size_t from, size_t to)
{
	for (size_t i = from; i < to; i++) {
		e.word = &e.template->words[i];
		e.is_script =
		    i > 0 && i == (is_checked(&e) ? e.template->first_script : e.template->script);
		if (e.is_script)
			put_script(e);
		else
			put_word(&e);
	}
}

static const char **
list_strings(const char **list, const struct text *strings)
{
	size_t count = 0;

	for (const char *string = NULL; next_string(text_span(strings), &string);) {
		APPEND(list, count, string);
	}
	list = grow(list, count, sizeof(*list));
	list[count] = NULL;
	return list;
}

/* Under --commands the last word is the script, which differs from job to job. */
static void
check_last_word(struct template *template)
{
	struct checked_script *checked = &template->checked;
	struct text *arguments = &template->arguments;
	const char *last = (const char *)memrchr(arguments->data, '\0', arguments->size - 1) + 1;

	if (strlen(last) < MAX_ARGUMENT_BYTES)
		pipeline_check(checked, last, (struct syntax){ .none = true }, &template->options);
	if (checked->prelude.size > 0) {
		text_resize(arguments, (size_t)(last - arguments->data));
		text_puts(arguments, RUN_PRELUDE);
		text_add(arguments, checked->word.text.data, checked->word.text.size + 1);
		text_add(arguments, template->words[0].text.data, template->words[0].text.size + 1);
		text_add(arguments, checked->prelude.data, checked->prelude.size + 1);
	}
	pipeline_free(checked);
}

/* After the script's $0 come its prelude, if it has one, and its parameters. */
const char *const *
template_expand(struct template *template, const struct substitution *with)
{
	struct expansion e = { template, with, .out = &template->arguments, .has_checks = true,
		.parameters = &template->parameters };
	size_t script = is_checked(&e) ? template->first_script : template->script;
	size_t split = script > 0 ? script + 2 : template->count;

	text_resize(e.out, 0);
	text_resize(e.parameters, 0);
	put_words(e, 0, split);
	if (is_checked(&e))
		text_add(e.out, template->checked.prelude.data, template->checked.prelude.size + 1);
	text_add(e.out, e.parameters->data, e.parameters->size);
	put_words(e, split, template->count);
	if (template->options.commands && template->checks_pipelines)
		check_last_word(template);
	return template->argv = list_strings(template->argv, e.out);
}

size_t
template_command_size(const struct template *template, const struct substitution *with)
{
	struct text words = { 0 }, parameters = { 0 };
	size_t size;

	put_words((struct expansion){ template, with, .out = &words, .parameters = &parameters }, 0,
	    template->count);
	size = words.size + parameters.size;
	text_free(&words);
	text_free(&parameters);
	return size;
}

/* The script of --shell is followed by its $0, and then by any arguments. */
static void
show_script(struct expansion e, struct text *out)
{
	size_t script = e.template->first_script;

	put_words(e, script + 2, e.template->count);
	for (const char *argument = NULL; next_string(text_span(e.out), &argument);) {
		text_puts(out, argument == e.out->data ? "set -- " : " ");
		quote_argument(out, argument, e.quoting);
	}
	text_puts(out, e.out->size > 0 ? "; " : "");
	text_resize(e.out, 0);
	put_words(e, script, script + 1);
	text_puts(out, e.out->data);
}

static void
show_words(struct expansion e, enum quoting quoting, struct text *out)
{
	const struct template *template = e.template;
	const char **argv;

	e.quoting = QUOTE_PORTABLE; /* for the shell that the command names */
	put_words(e, 0, template->count - template->adds_name);
	argv = list_strings(NULL, e.out);
	/* Under --commands the last word is the item, which may hold unprintable bytes. */
	if (template->options.commands &&
	    (quoting == QUOTE_PORTABLE || is_visible(span_of(argv[template->count - 1]))))
		text_puts(out, argv[template->count - 1]);
	else
		quote_command(out, argv, quoting);
	free(argv);
}

void
template_show(const struct template *template, const struct substitution *with,
    enum quoting quoting, struct text *out)
{
	struct text words = { 0 }, parameters = { 0 };
	struct expansion e = { template, with, .out = &words, .parameters = &parameters,
		.is_shown = true, .quoting = quoting };

	if (template->options.shell && !template->options.commands && template->stands_alone)
		show_script(e, out);
	else
		show_words(e, quoting, out);
	text_free(&words);
	text_free(&parameters);
}

static void
note_origin(struct text *from_item, size_t size, bool is_item)
{
	while (from_item != NULL && size-- > 0)
		text_putc(from_item, (char)is_item);
}

static void
put_joined(struct text *out, const struct template *template, const struct hole *hole,
    const struct substitution *with)
{
	size_t turns = placeholder_is_every_value(hole->placeholder) ? with->count : 1;

	for (size_t turn = 0; turn < turns; turn++) {
		text_puts(out, turn > 0 ? " " : "");
		put_value(out, template, hole, with, turn);
	}
}

static const struct word *
option_word(const struct template *template, const char *typed)
{
	const struct option_word *added = template->option_words;

	while (strcmp(added->typed, typed) != 0)
		added++;
	return &added->word;
}

void
template_expand_word(const struct template *template, const char *word,
    const struct substitution *with, struct text *out, struct text *from_item)
{
	const struct word *parsed = option_word(template, word);

	for (size_t i = 0, at = 0; i <= parsed->count; i++) {
		size_t end = i < parsed->count ? parsed->holes[i].at : parsed->text.size, before;

		text_add(out, text_string(&parsed->text) + at, end - at);
		note_origin(from_item, end - at, false);
		if (i == parsed->count)
			break;
		before = out->size;
		put_joined(out, template, &parsed->holes[i], with);
		note_origin(from_item, out->size - before,
		    placeholder_is_item(parsed->holes[i].placeholder));
		at = end;
	}
}

size_t
template_path_count(
    const struct template *template, const char *word, const struct substitution *with)
{
	const struct word *parsed = option_word(template, word);

	for (size_t i = 0; i < parsed->count; i++)
		if (placeholder_is_every_value(parsed->holes[i].placeholder))
			return with->count;
	return 1;
}

static bool
has_a_name(const char *path)
{
	return strstr(path, "..") != NULL || path[strspn(path, "./")] != '\0';
}

bool
template_expand_path(const struct template *template, const char *word,
    const struct substitution *with, size_t turn, struct text *out)
{
	const struct word *parsed = option_word(template, word);
	bool is_named = true;
	size_t at = 0;

	for (size_t i = 0; i < parsed->count; at = parsed->holes[i++].at) {
		const struct hole *hole = &parsed->holes[i];
		size_t start = out->size + hole->at - at;

		text_add(out, text_string(&parsed->text) + at, hole->at - at);
		put_value(out, template, hole, with, turn);
		/* In {//}/{/.}.out the first may well be ".". */
		if (hole->placeholder.part != PART_DIRECTORY || i + 1 == parsed->count)
			is_named &= has_a_name(text_string(out) + start);
	}
	text_puts(out, text_string(&parsed->text) + at);
	return is_named;
}

static size_t
most_bytes(const struct hole *hole, size_t size)
{
	if (!placeholder_is_item(hole->placeholder))
		return hole->placeholder.part == PART_OUTPUT ? PATH_MAX : NUMBER_BYTES;
	return MAX(hole->edit != NULL ? edit_most_bytes(hole->edit, size) : size, 1);
}

size_t
template_base_cost(const struct template *template)
{
	const struct checked_script *checked = &template->checked;
	size_t cost = VARIABLE_BYTES;

	if (checked->prelude.size > 0)
		cost += checked->word.text.size + checked->prelude.size + VARIABLE_BYTES;
	for (const struct word *word = template->words; word < template->words + template->count;
	     word++) {
		cost += word->text.size + 1 + sizeof(char *);
		for (size_t i = 0; i < word->count; i++)
			cost += most_bytes(&word->holes[i], 0) + VARIABLE_BYTES + sizeof(char *);
	}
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
			cost += most_bytes(hole, size);
			cost += hole->to - hole->from + 1 + sizeof(char *);
			cost += i > 0 && i == template->script ? VARIABLE_BYTES : 0;
		}
	return cost;
}
