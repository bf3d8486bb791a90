#include "job/reason.h"

#include <inttypes.h>
#include <string.h>

static void
put_system_error(struct text *line, const struct job *job, struct template *template)
{
	if (job->result.kind == WEFT_NEVER_STARTED)
		text_printf(line, "cannot run %s: %s", quoted(job_command(job, template)[0]),
		    job->explanation != NULL ? job->explanation : strerror(job->result.code));
	else
		text_printf(line, "its output was lost: %s", strerror(job->result.code));
}

/* Adds the library's description, without the kind with which that begins. */
static void
put_description(struct text *line, const weft_outcome *result)
{
	char words[160] = "";
	const char *colon;

	weft_describe(result, words, sizeof(words));
	text_puts(line, (colon = strchr(words, ':')) != NULL ? colon + 2 : "it broke a limit");
}

static const char *
fixed_reason(const weft_outcome *result)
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

static int64_t
timeout_ms(const struct job *job, const struct options *o)
{
	return o->control.timeout_word != NULL ? (int64_t)job->needs[NEED_TIME_MS] :
	                                         o->control.timeout_ms;
}

void
reason_put(
    struct text *line, const struct job *job, const struct options *o, struct template *template)
{
	const weft_outcome *result = &job->result;

	if (result->kind == WEFT_COMPLETED)
		return;
	if (result->cause == WEFT_CAUSE_SYSTEM && job->refusal != NULL)
		text_puts(line, job->refusal);
	else if (result->cause == WEFT_CAUSE_RETURNED && job->failure.size > 0)
		text_puts(line, job->failure.data);
	else if (result->cause == WEFT_CAUSE_RETURNED)
		text_printf(line, "exit status %d", result->code);
	else if (result->cause == WEFT_CAUSE_SIGNAL)
		text_printf(line, "signal %d (%s)", result->code, strsignal(result->code));
	else if (result->cause == WEFT_CAUSE_TIMEOUT)
		text_printf(line, "timeout after %gs", (double)timeout_ms(job, o) / 1000);
	else if (result->cause == WEFT_CAUSE_SYSTEM)
		put_system_error(line, job, template);
	else if (result->cause == WEFT_CAUSE_QUOTA || result->cause == WEFT_CAUSE_SANDBOX)
		put_description(line, result);
	else
		text_puts(line, fixed_reason(result));
}

const char *
reason_limit(const weft_outcome *result)
{
	static const char *const names[] = { [WEFT_OUTPUT_BYTES] = "output",
		[WEFT_MEMORY_BYTES] = "address-space",
		[WEFT_CPU_SECONDS] = "cpu-time",
		[WEFT_FILE_BYTES] = "file-size",
		[WEFT_OPEN_FILES] = "open-files",
		[WEFT_RESIDENT_BYTES] = "memory",
		[WEFT_PIDS] = "pids" };

	if (result->cause != WEFT_CAUSE_QUOTA || (size_t)result->code >= LENGTH(names))
		return "";
	return names[result->code];
}

const char *
reason_kind(weft_kind kind)
{
	return kind == WEFT_NEVER_STARTED ? "never started" : weft_kind_name(kind);
}

void
reason_put_counts(struct text *line, const char *noun, const uint64_t by_kind[KINDS])
{
	uint64_t all = 0;

	for (weft_kind kind = WEFT_COMPLETED; kind <= WEFT_NEVER_STARTED; kind++)
		all += by_kind[kind];
	text_printf(line, "%" PRIu64 " %s%s: %" PRIu64 " completed", all, noun, all == 1 ? "" : "s",
	    by_kind[WEFT_COMPLETED]);
	for (weft_kind kind = WEFT_FAILED; kind <= WEFT_NEVER_STARTED; kind++)
		if (by_kind[kind] > 0)
			text_printf(line, ", %" PRIu64 " %s", by_kind[kind], reason_kind(kind));
}
