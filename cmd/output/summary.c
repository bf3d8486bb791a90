#include "output/summary.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "common/quote.h"
#include "output/writer.h"

enum { MOST_NAMED = 20 };

static const char SHELL_WORDS[] =
    ". alias cd command declare eval exec exit export for if read set source time type ulimit umask while";

static const char *const KINDS[] = { NULL, "completed", "failed", "crashed", "abandoned",
	"never started" };

static void
put_system_error(struct text *line, const struct summary *summary, const struct job *job)
{
	if (job->refusal != NULL)
		text_puts(line, job->refusal);
	else if (job->result.kind == WEFT_NEVER_STARTED)
		text_printf(line, "cannot run %s: %s",
		    quoted(job_command(job, summary->template)[0]),
		    job->explanation != NULL ? job->explanation : strerror(job->result.code));
	else
		text_printf(line, "its output was lost: %s", strerror(job->result.code));
}

/* The library's words, less the kind with which they begin. */
static void
put_description(struct text *line, const struct result *result)
{
	weft_outcome outcome = { .kind = result->kind,
		.cause = result->cause,
		.code = result->code,
		.system_call = result->system_call,
		.quota_limit = result->quota_limit,
		.quota_reached = result->quota_reached };
	char words[160] = "";
	const char *colon;

	weft_describe(&outcome, words, sizeof(words));
	text_puts(line, (colon = strchr(words, ':')) != NULL ? colon + 2 : "it broke a limit");
}

static const char *
fixed_reason(const struct result *result)
{
	switch (result->cause) {
	case WEFT_CAUSE_DEADLINE:
		return "the deadline passed";
	case WEFT_CAUSE_CANCELLED:
		return "the run was interrupted";
	case WEFT_CAUSE_SIBLING:
		return "the run was halted";
	case WEFT_CAUSE_SCOPE_LOST:
		return "its supervising process was killed";
	default:
		return weft_cause_name(result->cause);
	}
}

static void
put_reason(struct text *line, const struct summary *summary, const struct job *job)
{
	const struct result *result = &job->result;

	if (result->cause == WEFT_CAUSE_RETURNED)
		text_printf(line, "exit status %d", result->code);
	else if (result->cause == WEFT_CAUSE_SIGNAL)
		text_printf(line, "signal %d (%s)", result->code, strsignal(result->code));
	else if (result->cause == WEFT_CAUSE_TIMEOUT)
		text_printf(
		    line, "timeout after %gs", (double)summary->options->control.timeout_ms / 1000);
	else if (result->cause == WEFT_CAUSE_SYSTEM)
		put_system_error(line, summary, job);
	else if (result->cause == WEFT_CAUSE_QUOTA || result->cause == WEFT_CAUSE_SANDBOX)
		put_description(line, result);
	else
		text_puts(line, fixed_reason(result));
	if (job->tries > 1)
		text_printf(line, " (try %d)", job->tries);
}

static const char *
hint_for(const struct summary *summary, const struct job *job)
{
	const struct options *o = summary->options;

	if (job->result.cause == WEFT_CAUSE_RETURNED || job->result.cause == WEFT_CAUSE_SIGNAL)
		return o->confine.sandbox && !o->confine.explain ?
		    "if the sandbox may be the cause, --explain shows what it refuses" :
		    NULL;
	if (job->result.kind != WEFT_NEVER_STARTED || job->result.cause != WEFT_CAUSE_SYSTEM)
		return NULL;
	if (job->result.code == EACCES && o->confine.sandbox)
		return "the sandbox runs only the system's programs; add others with --allow-read";
	if (job->result.code == ENOENT && o->command.count > 0 && !o->command.shell &&
	    is_one_of(o->command.words[0], SHELL_WORDS))
		return "that is no program but a word of the shell; add --shell";
	return NULL;
}

/* A line about a job that will run again is no part of the batch's output. */
static struct unwritten *
owner_of_remarks(struct job *job)
{
	return is_unfinished(&job->result) ? NULL : &job->unwritten;
}

static void
announce_trouble(struct summary *summary, struct job *job)
{
	struct text reason = { 0 };

	put_reason(&reason, summary, job);
	writer_remark(owner_of_remarks(job), "%s: %s: %s", job_name(job), KINDS[job->result.kind],
	    reason.data);
	text_free(&reason);
	if (summary->hint == NULL)
		summary->hint = hint_for(summary, job);
}

/* Those who ask for a success or a first finisher expect the others to be dropped. */
static bool
is_worth_naming(struct summary *summary, const struct result *result)
{
	if (!ended_with_run(result))
		return result->kind != WEFT_COMPLETED;
	if (result->cause == WEFT_CAUSE_SIBLING &&
	    summary->options->control.halt.on != HALT_ON_FAIL)
		return false;
	if (summary->named[result->kind]++ < MOST_NAMED)
		return true;
	summary->unnamed++;
	return false;
}

void
summary_announce(struct summary *summary, struct job *job)
{
	size_t leftovers = job->result.leftovers;

	if (job->kept != NULL || writer_reader_has_left())
		return;
	if (is_worth_naming(summary, &job->result))
		announce_trouble(summary, job);
	if (leftovers > 0 && job->result.kind != WEFT_ABANDONED &&
	    job->result.cause != WEFT_CAUSE_QUOTA)
		writer_remark(owner_of_remarks(job), "%s: killed %zu leftover process%s",
		    job_name(job), leftovers, leftovers > 1 ? "es" : "");
}

void
summary_count(struct summary *summary, const struct job *job, int change)
{
	if (job->kept != NULL)
		return;
	summary->jobs += (uint64_t)change;
	summary->by_kind[job->result.kind] += (uint64_t)change;
	if (is_unfinished(&job->result))
		summary->unfinished += (uint64_t)change;
}

void
summary_print(const struct summary *summary)
{
	struct text line = { 0 };

	if (summary->unnamed > 0)
		writer_say("and %" PRIu64 " more that did not get to finish", summary->unnamed);
	if (summary->hint != NULL)
		writer_say("%s", summary->hint);
	text_printf(&line, "%" PRIu64 " job%s: %" PRIu64 " completed", summary->jobs,
	    summary->jobs == 1 ? "" : "s", summary->by_kind[WEFT_COMPLETED]);
	for (int kind = WEFT_FAILED; kind <= WEFT_NEVER_STARTED; kind++)
		if (summary->by_kind[kind] > 0)
			text_printf(&line, ", %" PRIu64 " %s", summary->by_kind[kind], KINDS[kind]);
	writer_say("%s", line.data);
	text_free(&line);
}
