#include "template/carriers.h"

#include <string.h>

#include "template/script.h"

/* A word of the command, in the terms of a script. */
static struct operand
operand_of(const struct word *word)
{
	struct operand operand = { .has_text = word->text.size > 0 };
	const char *text = text_string(&word->text);
	size_t at = 0;

	for (size_t i = 0; i < word->count; at = word->holes[i++].at) {
		bool is_item = placeholder_is_text(word->holes[i].placeholder);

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
bring_lone_word(const struct lone_word *lone, struct hazards *hazards)
{
	struct operand operand = operand_of(&lone->word);

	guard_reach(hazards->guard, lone->typed);
	if (operand.is_tainted && lone->use == USED_AS_VARIABLE)
		hazard_assign_word(hazards, &operand);
	if (operand.is_tainted && lone->use == USED_AS_DIRECTORY)
		hazard_taint(hazards, "PWD");
	word_free(&operand.bare);
}

void
carriers_follow(struct template *template, struct text *error)
{
	const struct template_options *options = &template->options;
	struct hazards hazards = { .guard = &template->guard,
		.weft_options = options->syntax.weft_options };
	struct script_facts facts;
	struct word word = { 0 };

	for (size_t i = 0; i < template->count; i++)
		bring_word(template, i, &hazards);
	for (size_t i = 0; i < template->lone_count; i++)
		bring_lone_word(&template->lone_words[i], &hazards);
	for (const char *script = NULL; next_string(text_span(&template->scripts), &script);) {
		script_parse(
		    &word, script, options->syntax, options->columns > 1, &hazards, &facts, error);
		text_printf(&template->functions, " %s", text_string(&hazards.functions));
	}
	hazard_finish(&hazards);
	word_free(&word);
}
