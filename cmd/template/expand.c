/*
 * Fills a job's values into a compiled command, and bounds the size of the result.
 *
 * A script gets its values as arguments, and begins by moving them into variables, so that they
 * outlast shift, set and function calls, and its own arguments keep their numbers:
 *
 *	sh -c 'wc <{}'    becomes    sh -c 'weft_1=${1}; shift 1; wc <"${weft_1}"' sh ITEM
 */
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "template/template.h"
#include "template/template_fields.h"

/* Bounds on a number in decimal, and on the text that declares and uses one variable. */
enum { NUMBER_BYTES = 24, VARIABLE_BYTES = 40 };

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
