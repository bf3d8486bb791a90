#include "output/summary.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "job/reason.h"
#include "output/writer.h"

enum { MOST_NAMED = 20, MOST_LINES_REPEATED = 20 };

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
	struct text line = { 0 };

	text_printf(&line, "%s: %s: ", job_name(job), reason_kind(job->result.kind));
	reason_put(&line, job, summary->options, summary->template);
	if (job->tries > 1)
		text_printf(&line, " (try %d)", job->tries);
	writer_remark(owner_of_remarks(job), "%s", line.data);
	if (job->counts_for_halt) {
		text_free(&summary->last_failure);
		text_resize(&summary->last_errors, 0);
		summary->last_failure = line;
		text_add(&summary->last_errors, job->last_errors.data, job->last_errors.size);
		summary->last_failure_end =
		    summary->options->output.results == NULL ? writer_queued() : 0;
	} else {
		text_free(&line);
	}
	if (summary->hint == NULL)
		summary->hint = hint_for(summary, job);
}

/* Under --halt on success or on done, the user expects other jobs to be dropped without a word. */
static bool
is_worth_naming(struct summary *summary, const weft_outcome *result)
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
summary_announce_leftovers(const struct job *job, struct unwritten *owner)
{
	size_t leftovers = job->result.leftovers;

	if (leftovers > 0 && job->result.kind != WEFT_ABANDONED &&
	    job->result.cause != WEFT_CAUSE_QUOTA)
		writer_remark(owner, "%s: killed %zu leftover process%s", job_name(job), leftovers,
		    leftovers > 1 ? "es" : "");
}

void
summary_announce(struct summary *summary, struct job *job)
{
	if (job->kept != NULL || job->given_row != NULL || writer_reader_has_left())
		return;
	if (is_worth_naming(summary, &job->result))
		announce_trouble(summary, job);
	summary_announce_leftovers(job, owner_of_remarks(job));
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
summary_print_standing(uint64_t failures, uint64_t kept)
{
	if (failures > 0)
		writer_say("%" PRIu64 " %s in the log; --resume-failed tries again", failures,
		    failures == 1 ? "failure stands" : "failures stand");
	if (kept > 0 && writer_mode() != WRITE_PREVIEW)
		writer_say("the output of %" PRIu64 " finished job%s is kept for --resume to print",
		    kept, kept == 1 ? "" : "s");
}

void
summary_print(const struct summary *summary)
{
	struct text line = { 0 };

	if (summary->unnamed > 0)
		writer_say("and %" PRIu64 " more that did not get to finish", summary->unnamed);
	if (summary->hint != NULL)
		writer_say("%s", summary->hint);
	if (summary->options->slurm.role == SLURM_NODE)
		return; /* its launcher counts for all */
	reason_put_counts(&line, "job", summary->by_kind);
	writer_say("%s", line.data);
	text_free(&line);
}

/* Where its last few lines begin.  The first may be the rest of a longer one. */
static const char *
last_lines(const struct text *text)
{
	const char *start = text->data + text->size - MIN(text->size, LAST_ERRORS_BYTES);
	const char *at = text->data + text->size - 1;

	for (int lines = 0; lines < MOST_LINES_REPEATED; lines++)
		if ((at = memrchr(start, '\n', (size_t)(at - start))) == NULL)
			return start;
	return at + 1;
}

void
summary_repeat_failure(const struct summary *summary, uint64_t end_of_jobs)
{
	const struct text *errors = &summary->last_errors;

	if (summary->last_failure.size == 0)
		return;
	if (errors->size > 0 && end_of_jobs != summary->last_failure_end) {
		writer_say("the job that halted the run ended with:");
		for (const char *at = last_lines(errors), *end; at < errors->data + errors->size;
		     at = end + 1) {
			end = at + strcspn(at, "\n");
			if (end > at)
				writer_say("> %.*s", (int)(end - at), at);
		}
	}
	writer_say("halted by %s", summary->last_failure.data);
}
