/* Existing logs hold these bytes, so a new option may add to them only when it is given. */
#include "log/signature.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "common/quote.h"

static void
sign_string(struct text *signature, const char *option, struct span value)
{
	if (value.size == 0)
		return;
	text_printf(signature, "%s ", option);
	quote(signature, value, QUOTE_PORTABLE);
	text_putc(signature, ' ');
}

static void
sign_placeholders(struct text *signature, const struct options *o)
{
	const struct syntax *syntax = &o->command.syntax;

	for (enum part part = 0; part < USUAL_PARTS; part++)
		if (syntax->renamed[part] != NULL)
			sign_string(signature, command_options_renamer(part),
			    span_of(syntax->renamed[part]));
	text_puts(signature, syntax->plus ? "--plus " : "");
	text_puts(signature, o->command.commands ? "--commands " : "");
	if (o->command.workdir != NULL)
		sign_string(signature, "--workdir", span_of(o->command.workdir));
	/* Other values may be secrets, and logs of the first release do not have them. */
	for (size_t i = 0; i < o->confine.variables.count; i++)
		if (placeholder_within(o->confine.variables.at[i], *syntax))
			sign_string(signature, "--env", span_of(o->confine.variables.at[i]));
}

static void
sign_number(struct text *signature, const char *option, size_t value)
{
	if (value > 0)
		text_printf(signature, "%s %zu ", option, value);
}

/* A count of parts is signed for all slots together, since another -j would cut elsewhere. */
static void
sign_blocks(struct text *signature, const struct input_options *o, size_t slots)
{
	const struct block_rules *rules = &o->rules.blocks;

	text_puts(signature, o->has_parts ? "--pipe-part " : "--pipe ");
	if (o->parts_per_slot > 0)
		text_printf(signature, "--block -%zu ", o->parts_per_slot * slots);
	else if (rules->records == 0)
		sign_number(signature, "--block", rules->size);
	sign_number(signature, "-N", rules->records);
	sign_string(signature, "--recstart", text_span(&o->record_start));
	if (o->has_record_end && o->record_end.size == 0)
		text_puts(signature, "--recend '' ");
	else if (o->has_record_end)
		sign_string(signature, "--recend", text_span(&o->record_end));
}

static void
sign_items(struct text *signature, const struct input_options *o)
{
	if (o->max_items > 1 && !o->fill)
		sign_number(signature, o->pads ? "-N" : "-n", o->max_items);
	sign_number(signature, "-L", o->lines);
	sign_number(signature, "--header", o->header_lines);
	text_puts(signature, o->hides_items ? "-N 0 " : "");
	text_puts(signature, o->lacks_context ? "-m " : "");
	text_puts(signature, o->rules.source.csv ? "--csv " : "");
}

void
signature_make(struct text *signature, const struct options *o)
{
	const char **words = allocate((o->command.count + 1) * sizeof(*words));

	if (o->input.shards > 0)
		text_printf(
		    signature, "--shard %" PRIu64 "/%" PRIu64 " ", o->input.shard, o->input.shards);
	if (o->input.pipe)
		sign_blocks(signature, &o->input, (size_t)o->control.slots);
	sign_items(signature, &o->input);
	if (o->command.shell)
		text_puts(signature, "--shell ");
	sign_string(signature, "--colsep", text_span(&o->input.column_separator));
	sign_placeholders(signature, o);
	memcpy(words, o->command.words, o->command.count * sizeof(*words));
	quote_command(signature, words, QUOTE_PORTABLE);
	free(words);
}
