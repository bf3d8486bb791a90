#include "output/summary.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "job/reason.h"
#include "output/writer.h"

enum { MOST_NAMED = 20 };

static const char SHELL_WORDS[] =
    ". alias cd command declare eval exec exit export for if read set source time type ulimit umask while";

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

	reason_put(&reason, job, summary->options, summary->template);
	if (job->tries > 1)
		text_printf(&reason, " (try %d)", job->tries);
	writer_remark(owner_of_remarks(job), "%s: %s: %s", job_name(job),
	    reason_kind(job->result.kind), reason.data);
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
	reason_put_counts(&line, "job", summary->by_kind);
	writer_say("%s", line.data);
	text_free(&line);
}
