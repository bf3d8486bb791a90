/* Existing logs hold these bytes, so a new option may add to them only when it is given. */
#include "log/signature.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/hash.h"
#include "common/quote.h"
#include "job/variables.h"
#include "template/program.h"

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
}

/* Versions 1 and 2 have only the values with placeholders, and as they were typed. */
static void
sign_old_variables(struct text *signature, const struct options *o)
{
	for (size_t i = 0; i < o->confine.variables.count; i++)
		if (placeholder_within(o->confine.variables.at[i], o->command.syntax))
			sign_string(signature, "--env", span_of(o->confine.variables.at[i]));
}

static int
compare_variables(const void *left, const void *right)
{
	return strcmp(*(const char *const *)left, *(const char *const *)right);
}

/* So few bits notice a change and cannot give back a secret, but they can confirm a guess at it. */
static void
sign_variable(struct text *signature, const char *variable, enum audience audience)
{
	struct span function = program_function_in(variable);

	text_puts(signature, "--env ");
	quote(signature,
	    function.size > 0 ? function : (struct span){ variable, strcspn(variable, "=") },
	    QUOTE_PORTABLE);
	if (function.size > 0 || audience == FOR_OWNER)
		text_printf(signature, "=#%06" PRIx64, span_hash(span_of(variable)) >> 40);
	text_putc(signature, ' ');
}

/* Those that --env sets or names, and the functions that the command calls, in a fixed order. */
static void
sign_variables(struct text *signature, const struct options *o, const struct template *template,
    enum audience audience)
{
	const struct strings named = o->confine.variables;
	const char **chosen = NULL;
	size_t count = 0;

	for (size_t i = 0; i < named.count; i++)
		if (variables_sets(named, i)) {
			APPEND(chosen, count, named.at[i]);
		}
	for (char **variable = environ; *variable != NULL; variable++)
		if (variables_is_asked_for(named, template, *variable)) {
			APPEND(chosen, count, *variable);
		}
	if (count > 0)
		qsort(chosen, count, sizeof(*chosen), compare_variables);
	for (size_t i = 0; i < count; i++)
		sign_variable(signature, chosen[i], audience);
	free(chosen);
}

static void
sign_option(struct text *signature, const char *option, const char *value)
{
	if (value != NULL)
		sign_string(signature, option, span_of(value));
}

static void
sign_version_3(struct text *signature, const struct options *o, const struct template *template,
    enum audience audience)
{
	sign_variables(signature, o, template, audience);
	text_puts(signature, o->command.quote ? "-q " : "");
	sign_option(signature, "--shell", o->command.shell_program);
	sign_option(signature, "--results", o->output.results);
	sign_option(signature, "--output", o->output.output);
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
signature_make(struct text *signature, const struct options *o, const struct template *template,
    int version, enum audience audience)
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
	if (version < 3)
		sign_old_variables(signature, o);
	else
		sign_version_3(signature, o, template, audience);
	memcpy(words, o->command.words, o->command.count * sizeof(*words));
	quote_command(signature, words, QUOTE_PORTABLE);
	free(words);
}

bool
signature_has_shard(const char *signature)
{
	return has_prefix(signature, "--shard ");
}

bool
signature_has_blocks(const char *signature)
{
	if (signature_has_shard(signature))
		signature +=
		    strspn(signature + strlen("--shard"), " /0123456789") + strlen("--shard");
	return has_prefix(signature, "--pipe");
}
