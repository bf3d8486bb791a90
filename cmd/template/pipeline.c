/*
 * bash's own pipefail would change which way a script goes: "cat f | grep -q x && ..." turns false
 * when cat gets SIGPIPE.  So each pipeline is followed by a check, which returns its status as it
 * was, and only the status with which the shell exits is changed:
 *
 *	a | b    becomes    { a | b; eval "${weft_check-(exit $?) #} 0" && :; }
 *
 * The number finds the names of its stages.  The default serves another shell that is handed the
 * text by export -f, and the && keeps set -e and a trap on ERR from seeing the status twice.
 *
 * Until a stage has failed nothing else is changed, so that bash can still exec its last command.
 * A subshell reports a failure by SIGURG, which does nothing to a process that has no trap for it.
 */
#include "template/pipeline.h"

#include <signal.h>
#include <string.h>

#include "common/quote.h"

enum { LEAST_OF_SHELL = 126, OF_SIGNAL = 128 };

/* Its arguments are the pipeline's status, those of its stages, and its number. */
#define CHECK                                                                                      \
	"weft_check() {\n"                                                                         \
	"  local weft_i=2\n"                                                                       \
	"  [[ -o pipefail || ${weft_status-} ]] || for ((; weft_i < $# - 1; weft_i++)); do\n"      \
	"    ((${!weft_i} < %d || ${!weft_i} == %d)) || {\n"                                       \
	"      eval \"$weft_trouble\"\n"                                                           \
	"      weft_report \"${!weft_i}\" \"${weft_stages[${!#} + weft_i - 2]}\" >&%d\n"           \
	"    }\n"                                                                                  \
	"  done\n"                                                                                 \
	"  return \"$1\"\n"                                                                        \
	"}\n"                                                                                      \
	"weft_check='weft_check \"$?\" \"${PIPESTATUS[@]}\"'\n"

/*
 * bash parses this only once a stage has failed.  The script's own trap on EXIT, whenever it is
 * set, runs within weft's, and sees the status that the script has earned.  The shell then exits
 * with the first of these that is no success: the script's status, the stage's, and weft_bad.
 */
static const char TROUBLE[] =
    "weft_report() {\n"
    "  builtin echo \"weft: $2 ended with status $1 in a pipeline;"
    " to accept that, write it as { ... || true; }\"\n"
    "  weft_fail \"$1\"\n"
    "}\n"
    "weft_fail() {\n"
    "  weft_status=${weft_status-$1}\n"
    "  ((BASHPID == $$)) || { builtin kill -s URG $$ 2>&-; return 0; }\n"
    "  weft_exec=weft_exec\n"
    "  set +o posix\n" /* or no function could be named trap or exit */
    "  trap() { builtin trap \"$@\" && { ((BASHPID != $$)) || weft_arm; }; }\n"
    "  weft_arm\n"
    "}\n"
    "weft_exec() { (builtin exec \"$@\"); builtin exit; }\n"
    "weft_arm() {\n"
    "  eval \"set -- $(builtin trap -p EXIT)\"\n"
    "  [[ ${3-} == weft_end* ]] || weft_trap=${3-}\n"
    "  builtin trap -- 'weft_end $? && :; eval \"$weft_trap\"; exit' EXIT\n"
    "}\n"
    "weft_end() {\n"
    "  [[ $weft_ok == *\" $1 \"* ]] || weft_status=$1\n"
    "  [[ $weft_ok != *\" $weft_status \"* ]] || weft_status=$weft_bad\n"
    "  set +e\n"
    "  exit() { builtin exit \"$weft_status\"; }\n"
    "  return \"$1\"\n"
    "}\n";

/* A signal with a trap ends a wait early, so that is taken up again. */
#define LISTEN                                                                                     \
	"trap 'eval \"$weft_trouble\"; weft_fail 1; weft_woken=1' URG\n"                           \
	"wait() {\n"                                                                               \
	"  local weft_i\n"                                                                         \
	"  while weft_woken=; builtin wait \"$@\" && :; weft_i=$?; [[ $weft_woken ]]; do\n"        \
	"    ((weft_i == %d)) || break\n"                                                          \
	"  done\n"                                                                                 \
	"  return \"$weft_i\"\n"                                                                   \
	"}\n"

static void
put_names(struct text *prelude, const struct pipeline_stages *stages)
{
	struct text shown = { 0 };

	text_puts(prelude, "weft_stages=(");
	for (const char *name = NULL; next_string(text_span(&stages->names), &name);) {
		size_t length = strcspn(name, "\n");

		while (length > 0 && is_in(name[length - 1], " \t\\"))
			length--;
		text_resize(&shown, 0);
		quote(&shown, (struct span){ name, length }, QUOTE_VISIBLE);
		quote(prelude, text_span(&shown), QUOTE_PORTABLE);
		text_putc(prelude, ' ');
	}
	text_puts(prelude, ")\n");
	text_free(&shown);
}

/* weft_bad is the lowest status above 0 that is no success, or else 0. */
static void
put_statuses(struct text *prelude, const struct statuses *ok)
{
	int bad = 0;

	text_puts(prelude, "weft_ok=' ");
	for (int status = 0; status <= HIGHEST_STATUS; status++)
		if (statuses_accept(ok, status))
			text_printf(prelude, "%d ", status);
		else if (bad == 0)
			bad = status;
	text_printf(prelude, "' weft_bad=%d\n", bad);
}

static void
put_prelude(struct text *prelude, const struct pipeline_stages *stages,
    const struct template_options *options)
{
	bool is_strict = options->pipefail || options->syntax.has_output;

	put_names(prelude, stages);
	put_statuses(prelude, &options->ok_statuses);
	text_puts(prelude, "weft_trouble=");
	quote(prelude, span_of(TROUBLE), QUOTE_PORTABLE);
	text_printf(prelude, "\n" CHECK, is_strict ? 1 : LEAST_OF_SHELL, OF_SIGNAL + SIGPIPE,
	    stages->is_traced ? 9 : 2);
	if (stages->may_be_in_subshell)
		text_printf(prelude, LISTEN, OF_SIGNAL + SIGURG);
}

static bool
has_word(const char *script, const char *word)
{
	for (const char *at = script; (at = strstr(at, word)) != NULL; at++)
		if (!is_in(at[strlen(word)], NAME_BYTES))
			return true;
	return false;
}

/*
 * Pipelines in the background are checked only if the script does nothing but wait for them.  The
 * braces make one more process, which $! and kill would mean instead of the pipeline's.  And a wait
 * -n that a signal interrupts would miss a job that has ended meanwhile.
 */
static bool
only_waits(const char *script)
{
	return strstr(script, "$!") == NULL && strstr(script, "${!}") == NULL &&
	    strstr(script, "wait -n") == NULL && !has_word(script, "kill") &&
	    has_word(script, "wait");
}

/*
 * A script that reads PIPESTATUS is left alone: it checks for itself, and our check would change
 * it.
 */
static bool
rewrite(struct word *word, const char *script, struct script_reading how)
{
	struct pipeline_stages *stages = how.stages;
	struct text error = { 0 };
	bool is_rewritten;

	stages->in_background = only_waits(script);
	if (strstr(script, "PIPESTATUS") != NULL)
		how.stages = NULL;
	is_rewritten =
	    script_parse(word, script, how, &error).is_well_formed && stages == how.stages;
	text_free(&error);
	return is_rewritten;
}

/* The exported functions that the script calls are defined again, with checks. */
static void
rewrite_functions(struct text *definitions, struct script_reading how)
{
	struct text seen = { 0 }, definition = { 0 };

	how.syntax = (struct syntax){ .none = true };
	for (size_t i = 0; i < how.outline->count; i++) {
		struct word word = { 0 };

		if (command_import(how.outline->commands[i], &seen, &definition) &&
		    rewrite(&word, definition.data, how) &&
		    strstr(word.text.data, "${weft_") != NULL)
			text_printf(definitions, "%s\n", word.text.data);
		word_free(&word);
	}
	text_free(&seen);
	text_free(&definition);
}

/* A script that may turn on set -x has the checks kept out of its trace. */
static bool
may_trace(const char *script)
{
	for (const char *at = script; (at = strstr(at, "set -")) != NULL; at++)
		if (memchr(at, 'x', strcspn(at, ";\n")) != NULL)
			return true;
	return false;
}

void
pipeline_check(struct checked_script *checked, const char *script, struct syntax syntax,
    const struct template_options *options)
{
	struct pipeline_stages stages = { .is_traced = may_trace(script) };
	struct outline outline = { 0 };
	struct script_reading how = { .syntax = syntax, .outline = &outline, .stages = &stages };

	if (rewrite(&checked->word, script, how))
		rewrite_functions(&checked->prelude, how);
	else
		stages.count = 0;
	if (stages.count > 0)
		put_prelude(&checked->prelude, &stages, options);
	else
		pipeline_free(checked);
	outline_free(&outline);
	text_free(&stages.names);
}

void
pipeline_free(struct checked_script *checked)
{
	word_free(&checked->word);
	text_free(&checked->prelude);
}
