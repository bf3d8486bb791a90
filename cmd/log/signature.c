/* Existing logs hold these bytes, so a new option may add to them only when it is given. */
#include "log/signature.h"

#include <err.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/file.h"
#include "job/variables.h"
#include "log/sidecar.h"
#include "template/shell.h"

/* Only the owner's signature depends on the values of variables, which may be secrets. */
enum audience { FOR_ANYONE, FOR_OWNER };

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
sign_option(struct text *signature, const char *option, const char *value)
{
	if (value != NULL)
		sign_string(signature, option, span_of(value));
}

static void
sign_placeholders(struct text *signature, const struct options *o)
{
	const struct syntax *syntax = &o->command.syntax;

	for (enum part part = 0; part < USUAL_PARTS; part++)
		sign_option(signature, command_options_renamer(part), syntax->renamed[part]);
	text_puts(signature, syntax->plus ? "--plus " : "");
	text_puts(signature, o->command.commands ? "--commands " : "");
	sign_option(signature, "--workdir", o->command.workdir);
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

/* A hash of 24 bits notices a change.  It cannot reveal a secret, though it can confirm a guess. */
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

/* Signs, in sorted order, the variables of --env and the functions that the command calls. */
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
	text_puts(signature, o->rules.each.csv ? "--csv " : "");
}

static void
make_signature(struct text *signature, const struct options *o, const struct template *template,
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

void
signature_make(struct text *signature, const struct options *o, const struct template *template)
{
	make_signature(signature, o, template, LOG_VERSION, FOR_ANYONE);
}

/* Valid until the next call. */
static const char *
visible(const char *signature)
{
	static struct text line;

	text_resize(&line, 0);
	escape(&line, span_of(signature));
	return text_string(&line);
}

static _Noreturn void
offer_to_accept(void)
{
	errx(EXIT_TROUBLE,
	    "to keep the jobs that have finished and go on with this one, add --accept-changes");
}

static void
require_same(const char *log, const char *old, const struct text *signature)
{
	if (strcmp(old, text_string(signature)) == 0)
		return;
	warnx("%s: the log is of a different command, or of different settings", quoted(log));
	warnx("it was: %s", visible(old));
	warnx("it is:  %s", visible(text_string(signature)));
	offer_to_accept();
}

/* Returns false if the log's own signature says as much, so that no LOG.signature is needed. */
static bool
make_private_signature(
    struct text *signature, const struct options *o, const struct template *template)
{
	struct text public = { 0 };
	bool says_more;

	make_signature(&public, o, template, LOG_VERSION, FOR_ANYONE);
	make_signature(signature, o, template, LOG_VERSION, FOR_OWNER);
	says_more = signature->size > public.size;
	text_free(&public);
	return says_more;
}

static void
check_private_signature(const char *log, const struct text *signature)
{
	char *path = realpath(log, NULL);
	struct text old = { 0 };
	struct sidecar file;

	sidecar_find(&file, path != NULL ? path : log, SIDECAR_SIGNATURE);
	if (file.fd == -1 || read_whole(file.fd, &old) == -1 || old.size < file.start) {
		warnx("%s is missing or damaged, so the values of --env cannot be checked",
		    quoted(file.path.data));
		offer_to_accept();
	}
	require_same(log, old.data + file.start, signature);
	text_free(&old);
	sidecar_close(&file, true);
	free(path);
}

void
signature_check(const char *log, const struct options *o, const struct template *template,
    const struct history *old)
{
	struct text signature = { 0 }, private = { 0 };

	make_signature(&signature, o, template, old->version, FOR_ANYONE);
	require_same(log, text_string(&old->signature), &signature);
	if (old->version == LOG_VERSION && make_private_signature(&private, o, template))
		check_private_signature(log, &private);
	text_free(&signature);
	text_free(&private);
}

/* This is written before the header that needs it.  A plain resume writes the same bytes again. */
void
signature_save_private(const struct options *o, const struct template *template, const char *log)
{
	struct text signature = { 0 };
	struct sidecar file;

	if (log == NULL)
		return;
	sidecar_find(&file, log, SIDECAR_SIGNATURE);
	if (!make_private_signature(&signature, o, template))
		sidecar_remove(&file);
	else if (sidecar_create(&file) == -1 ||
	    write_at(file.fd, signature.data, signature.size + 1, file.start) == -1)
		err(EXIT_TROUBLE, "the job log needs %s", quoted(file.path.data));
	sidecar_close(&file, true);
	text_free(&signature);
}
