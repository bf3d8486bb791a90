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
	sign_string(signature, "-I", span_of(o->command.replace != NULL ? o->command.replace : ""));
	memcpy(words, o->command.words, o->command.count * sizeof(*words));
	quote_command(signature, words, QUOTE_PORTABLE);
	free(words);
}
