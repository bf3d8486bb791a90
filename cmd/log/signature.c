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

void
signature_make(struct text *signature, const struct options *o)
{
	const char **words = allocate((o->command.count + 1) * sizeof(*words));

	if (o->input.shards > 0)
		text_printf(
		    signature, "--shard %" PRIu64 "/%" PRIu64 " ", o->input.shard, o->input.shards);
	if (o->input.pipe)
		text_printf(signature, "--pipe --block %zu ", o->input.format.block);
	if (o->input.max_items > 1 && !o->input.fill)
		text_printf(signature, "-n %zu ", o->input.max_items);
	if (o->command.shell)
		text_puts(signature, "--shell ");
	sign_string(signature, "--colsep", text_span(&o->input.column_separator));
	sign_placeholders(signature, o);
	memcpy(words, o->command.words, o->command.count * sizeof(*words));
	quote_command(signature, words, QUOTE_PORTABLE);
	free(words);
}
