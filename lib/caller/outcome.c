#include "caller/outcome.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/error.h"
#include "base/sealed.h"
#include "proto/packed.h"
#include "sandbox/filter.h"

#define NAME_IN(names, number)                                                                     \
	((size_t)(number) < sizeof(names) / sizeof(*(names)) ? (names)[number] : NULL)

enum { AMOUNT_SIZE = 48 };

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
outcome_from_conclusion(weft_outcome *outcome, size_t index, const struct conclusion *conclusion)
{
	outcome_init(outcome, index, conclusion->verdict);
	outcome->started_ns = conclusion->started;
	outcome->wall_ns = conclusion->wall;
	outcome->cpu_ns = conclusion->usage.cpu;
	outcome->peak_rss = conclusion->usage.peak_rss;
	outcome->leftovers = (size_t)conclusion->usage.leftovers;
	outcome->cut_short = conclusion->cut_short;
	outcome->peak_memory = conclusion->usage.peak_memory;
	outcome->quota_limit = conclusion->usage.quota_limit;
	outcome->quota_reached = conclusion->usage.quota_reached;
	if (outcome->cause == WEFT_CAUSE_SANDBOX && conclusion->usage.has_fatal_call)
		outcome->system_call = MAX(conclusion->usage.fatal_call, -1);
}

struct conclusion
outcome_to_conclusion(const weft_outcome *outcome)
{
	return (struct conclusion){
		{ outcome->kind, outcome->cause, outcome->code },
		outcome->started_ns,
		outcome->wall_ns,
		{ outcome->cpu_ns, outcome->peak_rss, outcome->leftovers, outcome->peak_memory,
		    outcome->quota_limit, outcome->quota_reached, outcome->system_call != -1,
		    outcome->system_call },
		outcome->cut_short,
	};
}

int
bytes_copy(weft_bytes *field, weft_bytes bytes)
{
	char *copy;

	if (bytes.size == 0)
		return 0;
	if ((copy = malloc(bytes.size + 1)) == NULL)
		return -1;
	*(char *)mempcpy(copy, bytes.data, bytes.size) = '\0';
	*field = (weft_bytes){ copy, bytes.size };
	return 0;
}

static void
release(weft_bytes *bytes)
{
	if (bytes->data != no_bytes.data)
		free((void *)bytes->data);
	*bytes = no_bytes;
}

void
outcome_clear_value(weft_outcome *outcome)
{
	if (outcome->is_value_mapped) {
		sealed_unmap(outcome->value.data, outcome->value.size + 1);
		outcome->value = no_bytes;
		outcome->is_value_mapped = false;
	}
	release(&outcome->value);
}

void
outcome_clear(weft_outcome *outcome)
{
	if (outcome->output.data == outcome->value.data)
		outcome->output = no_bytes;
	outcome_clear_value(outcome);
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
		[WEFT_CAUSE_STATE_LOST] = "state-lost",
		[WEFT_CAUSE_SANITIZER] = "sanitizer",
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
	return outcome->kind == WEFT_NEVER_STARTED && outcome->cause == WEFT_CAUSE_SYSTEM &&
	    outcome->diagnostics.size > 0;
}

/* These use whole numbers only, so that the locale has no say. */
static void
put_seconds(char text[AMOUNT_SIZE], uint64_t ns)
{
	uintmax_t ms = howmany(ns, MILLISECOND);
	int length = snprintf(text, AMOUNT_SIZE, "%ju.%03ju", ms / 1000, ms % 1000);

	while (text[length - 1] == '0')
		length--;
	length -= text[length - 1] == '.';
	memcpy(text + length, " s", sizeof(" s"));
}

static void
put_bytes(char text[AMOUNT_SIZE], uintmax_t bytes, uintmax_t limit)
{
	bool in_mib = limit % (1 << 20) == 0 || limit > 100 << 20;
	uintmax_t unit = in_mib ? 1 << 20 : 1 << 10;

	snprintf(text, AMOUNT_SIZE, "%ju %s", bytes / unit + (bytes > limit && bytes % unit != 0),
	    in_mib ? "MiB" : "KiB");
}

/* What was reached is rounded up, so that it shows as more than the limit. */
static const char *
describe_limit(const weft_outcome *outcome, char *room, size_t size)
{
	const char *kind = outcome->code == WEFT_RESIDENT_BYTES ? "memory " :
	    outcome->code == WEFT_CPU_SECONDS                   ? "CPU time " :
	                                                          "";
	char limit[AMOUNT_SIZE], reached[AMOUNT_SIZE];

	if (outcome->code == WEFT_RESIDENT_BYTES) {
		put_bytes(limit, outcome->quota_limit, outcome->quota_limit);
		put_bytes(reached, outcome->quota_reached, outcome->quota_limit);
	} else if (outcome->code == WEFT_CPU_SECONDS) {
		put_seconds(limit, outcome->quota_limit);
		put_seconds(reached, outcome->quota_reached);
	} else {
		snprintf(limit, sizeof(limit), "%ju processes and threads",
		    (uintmax_t)outcome->quota_limit);
		snprintf(reached, sizeof(reached), "%ju", (uintmax_t)outcome->quota_reached);
	}
	if (outcome->quota_reached == 0)
		snprintf(room, size, "%slimit of %s cannot be enforced (a process cannot be read)",
		    kind, limit);
	else
		snprintf(room, size, "%slimit of %s (reached %s)", kind, limit, reached);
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
		[WEFT_CAUSE_STATE_LOST] = "its worker has ended, and the state is lost",
		[WEFT_CAUSE_SANITIZER] = "a sanitizer found an error",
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
		    filter_call_name(0, outcome->system_call, room, sizeof(room)));
	if (outcome->trace != NULL && outcome->trace->finding != NULL)
		return snprintf(
		    buffer, size, "%s: a sanitizer found %s", kind, outcome->trace->finding);
	if ((phrase = phrase_for(outcome, room, sizeof(room))) == NULL)
		return fail(EINVAL);
	return snprintf(buffer, size, "%s: %s", kind, phrase);
}
