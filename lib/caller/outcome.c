#include "caller/outcome.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/error.h"
#include "proto/job.h"
#include "sandbox/call_name.h"

#define NAME_IN(names, number)                                                                     \
	((size_t)(number) < sizeof(names) / sizeof(*(names)) ? (names)[number] : NULL)

void
outcome_init(weft_outcome *outcome, size_t index, struct verdict verdict)
{
	*outcome = (weft_outcome){
		.index = index,
		.kind = verdict.kind,
		.cause = verdict.cause,
		.code = verdict.code,
		.value = no_bytes,
		.diagnostics = no_bytes,
		.output = no_bytes,
		.system_call = -1,
	};
}

void
outcome_from_summary(weft_outcome *outcome, size_t index, const struct summary *summary)
{
	outcome_init(outcome, index, summary->verdict);
	outcome->started_ns = summary->started;
	outcome->wall_ns = summary->wall;
	outcome->cpu_ns = summary->usage.cpu;
	outcome->peak_rss = summary->usage.peak_rss;
	outcome->leftovers = (size_t)summary->usage.leftovers;
	outcome->cut_short = summary->cut_short;
	outcome->peak_memory = summary->usage.peak_memory;
	outcome->quota_limit = summary->usage.quota_limit;
	outcome->quota_reached = summary->usage.quota_reached;
	if (outcome->cause == WEFT_CAUSE_SANDBOX && summary->usage.fatal_call > 0)
		outcome->system_call = (int)MIN(summary->usage.fatal_call - 1, INT_MAX);
}

struct summary
outcome_to_summary(const weft_outcome *outcome)
{
	return (struct summary){
		{ outcome->kind, outcome->cause, outcome->code },
		outcome->started_ns,
		outcome->wall_ns,
		{ outcome->cpu_ns, outcome->peak_rss, outcome->leftovers, outcome->peak_memory,
		    outcome->quota_limit, outcome->quota_reached,
		    (int64_t)outcome->system_call + 1 },
		outcome->cut_short,
	};
}

static void
release(weft_bytes *bytes)
{
	if (bytes->data != no_bytes.data)
		free((void *)bytes->data);
	*bytes = no_bytes;
}

void
outcome_clear(weft_outcome *outcome)
{
	if (outcome->output.data == outcome->value.data)
		outcome->output = no_bytes;
	release(&outcome->value);
	release(&outcome->output);
	release(&outcome->diagnostics);
	free((void *)outcome->trace);
	outcome->trace = NULL;
}

void
weft_outcome_free(weft_outcome *outcome)
{
	if (outcome != NULL)
		outcome_clear(outcome);
	free(outcome);
}

const char *
weft_kind_name(weft_kind kind)
{
	static const char *const names[] = {
		[WEFT_COMPLETED] = "completed",
		[WEFT_FAILED] = "failed",
		[WEFT_CRASHED] = "crashed",
		[WEFT_ABANDONED] = "abandoned",
		[WEFT_NEVER_STARTED] = "never-started",
	};

	return NAME_IN(names, kind);
}

const char *
weft_cause_name(weft_cause cause)
{
	static const char *const names[] = {
		[WEFT_CAUSE_RETURNED] = "returned",
		[WEFT_CAUSE_SIGNAL] = "signal",
		[WEFT_CAUSE_EXITED] = "exited",
		[WEFT_CAUSE_TIMEOUT] = "timeout",
		[WEFT_CAUSE_DEADLINE] = "deadline",
		[WEFT_CAUSE_CANCELLED] = "cancelled",
		[WEFT_CAUSE_SIBLING] = "sibling",
		[WEFT_CAUSE_SCOPE_LOST] = "scope-lost",
		[WEFT_CAUSE_SYSTEM] = "system",
		[WEFT_CAUSE_QUOTA] = "quota",
		[WEFT_CAUSE_SANDBOX] = "sandbox",
		[WEFT_CAUSE_THREADS] = "threads",
	};

	return NAME_IN(names, cause);
}

/* An element of a merge was put together by a worker, so its bytes could be anything. */
static bool
has_explanation(const weft_outcome *outcome)
{
	const char *why = outcome->diagnostics.data;

	for (size_t i = 0; outcome->kind == WEFT_NEVER_STARTED && i < outcome->diagnostics.size;
	     i++)
		if (why[i] < ' ' || why[i] > '~')
			return false;
	return outcome->kind == WEFT_NEVER_STARTED && outcome->diagnostics.size > 0;
}

/* Whole numbers only, so that the locale has no say.  What was reached is rounded up. */
static const char *
describe_limit(const weft_outcome *outcome, char *room, size_t size)
{
	uintmax_t limit = outcome->quota_limit, reached = outcome->quota_reached;
	unsigned shift = limit % (1 << 20) == 0 || limit > 100 << 20 ? 20 : 10;
	const char *unit = shift == 20 ? "MiB" : "KiB";
	uintmax_t hundredths = howmany(reached, SECOND / 100);

	if (outcome->code == WEFT_RESIDENT_BYTES)
		snprintf(room, size, "memory limit of %ju %s (reached %ju %s)", limit >> shift,
		    unit, (reached + (1U << shift) - 1) >> shift, unit);
	else if (outcome->code == WEFT_CPU_SECONDS)
		snprintf(room, size, "CPU time limit of %ju s (reached %ju.%02ju s)",
		    limit / SECOND, hundredths / 100, hundredths % 100);
	else
		snprintf(
		    room, size, "limit of %ju processes and threads (reached %ju)", limit, reached);
	return room;
}

/* For the causes that need no number. */
static const char *
phrase_for(const weft_outcome *outcome, char *room, size_t size)
{
	static const char *const causes[] = {
		[WEFT_CAUSE_TIMEOUT] = "timed out",
		[WEFT_CAUSE_DEADLINE] = "the deadline passed",
		[WEFT_CAUSE_CANCELLED] = "cancelled",
		[WEFT_CAUSE_SIBLING] = "another task failed",
		[WEFT_CAUSE_SCOPE_LOST] = "its supervisor was lost",
		[WEFT_CAUSE_SANDBOX] = "stopped by the sandbox",
		[WEFT_CAUSE_THREADS] = "it left threads running, which a fork would lose",
	};
	static const char *const quotas[] = {
		[WEFT_OUTPUT_BYTES] = "over the output quota",
		[WEFT_MEMORY_BYTES] = "over the memory quota",
		[WEFT_CPU_SECONDS] = "over the CPU time quota",
		[WEFT_FILE_BYTES] = "over the file size quota",
		[WEFT_OPEN_FILES] = "over the open files quota",
		[WEFT_RESIDENT_BYTES] = "over the memory limit",
		[WEFT_PIDS] = "over the limit on processes",
	};

	if (has_explanation(outcome))
		return outcome->diagnostics.data;
	if (outcome->cause == WEFT_CAUSE_SYSTEM)
		return strerror_r(outcome->code, room, size);
	if (outcome->cause == WEFT_CAUSE_QUOTA && outcome->quota_limit != 0)
		return describe_limit(outcome, room, size);
	if (outcome->cause == WEFT_CAUSE_QUOTA)
		return NAME_IN(quotas, outcome->code);
	return NAME_IN(causes, outcome->cause);
}

int
weft_describe(const weft_outcome *outcome, char *buffer, size_t size)
{
	const char *kind, *phrase;
	char room[128];

	if (outcome == NULL || (buffer == NULL && size > 0) ||
	    (kind = weft_kind_name(outcome->kind)) == NULL)
		return fail(EINVAL);
	if (outcome->kind == WEFT_COMPLETED)
		return snprintf(buffer, size, "%s", kind);
	if (outcome->kind == WEFT_NEVER_STARTED)
		kind = "never started";
	if (outcome->cause == WEFT_CAUSE_RETURNED)
		return snprintf(buffer, size, "%s: status %d", kind, outcome->code);
	if (outcome->cause == WEFT_CAUSE_EXITED)
		return snprintf(buffer, size, "%s: called exit(%d)", kind, outcome->code);
	if (outcome->cause == WEFT_CAUSE_SIGNAL)
		return snprintf(buffer, size, "%s: signal %d (%s)", kind, outcome->code,
		    strsignal(outcome->code));
	if (outcome->cause == WEFT_CAUSE_SANDBOX && outcome->system_call >= 0)
		return snprintf(buffer, size, "%s: stopped by the sandbox for calling %s", kind,
		    call_name(0, outcome->system_call, room, sizeof(room)));
	if ((phrase = phrase_for(outcome, room, sizeof(room))) == NULL)
		return fail(EINVAL);
	return snprintf(buffer, size, "%s: %s", kind, phrase);
}
