#include "output/refusals.h"

#include <stdlib.h>
#include <string.h>

#include "base/path.h"
#include "output/writer.h"

enum { MOST_REFUSALS = 1000 };

/* A process's number differs from run to run, so only /proc as a whole can be allowed. */
static bool
is_process_entry(const char *path)
{
	size_t start = strlen("/proc/");

	return strncmp(path, "/proc/", start) == 0 && is_in(path[start], "123456789");
}

static struct refusal
refusal_from(const weft_event *event)
{
	struct refusal refusal = { event->refusal, event->access,
		checked(strndup(event->piece.data, event->piece.size)) };

	if (refusal.kind == WEFT_REFUSED_PATH && is_process_entry(refusal.what))
		refusal.what[strlen("/proc")] = '\0';
	return refusal;
}

static bool
is_known(const struct refusals *refusals, const struct refusal *refusal)
{
	for (size_t i = 0; i < refusals->count; i++) {
		const struct refusal *seen = &refusals->seen[i];

		if (seen->kind == refusal->kind && seen->access == refusal->access &&
		    strcmp(seen->what, refusal->what) == 0)
			return true;
	}
	return false;
}

static const char *
deed_of(const struct refusal *refusal)
{
	if (refusal->kind == WEFT_REFUSED_NETWORK)
		return "the network, for";
	if (refusal->kind != WEFT_REFUSED_PATH)
		return "the system call";
	if (refusal->access & WEFT_WRITE)
		return "writing";
	return refusal->access & WEFT_EXECUTE ? "running" : "reading";
}

void
refusals_report(struct refusals *refusals, const struct job *job, const weft_event *event)
{
	struct refusal refusal = refusal_from(event);
	struct text what = { 0 };

	if (is_known(refusals, &refusal) ||
	    (refusals->overflowed = refusals->count == MOST_REFUSALS)) {
		free(refusal.what);
		return;
	}
	APPEND(refusals->seen, refusals->count, refusal);
	quote(&what, (struct span){ event->piece.data, event->piece.size }, QUOTE_VISIBLE);
	writer_say("%s: was refused %s %s", job_name(job), deed_of(&refusal), what.data);
	text_free(&what);
}

/* Would the option that allows one refusal allow the other too? */
static bool
covers(const struct refusal *one, const struct refusal *other)
{

	if (one->kind != other->kind || one->kind != WEFT_REFUSED_PATH)
		return one->kind == other->kind;
	return (other->access & ~one->access & WEFT_WRITE) == 0 &&
	    path_is_within(other->what, one->what);
}

/* Of two that cover each other, the first is kept. */
static bool
needs_own_option(const struct refusals *refusals, size_t index)
{
	const struct refusal *seen = refusals->seen;

	for (size_t i = 0; i < refusals->count; i++)
		if (covers(&seen[i], &seen[index]) &&
		    (i < index || !covers(&seen[index], &seen[i])))
			return false;
	return true;
}

static void
put_option(struct text *options, const struct refusal *refusal)
{
	if (refusal->kind == WEFT_REFUSED_NETWORK)
		text_puts(options, " --allow-net");
	if (refusal->kind != WEFT_REFUSED_PATH)
		return;
	text_puts(options, refusal->access & WEFT_WRITE ? " --allow-write " : " --allow-read ");
	quote_command(options, (const char *const[]){ refusal->what, NULL }, QUOTE_VISIBLE);
}

/* An option can fail to allow its own path only if another file has taken that place. */
static bool
was_allowed(const struct refusal *refusal, struct strings paths, unsigned access)
{
	bool was = false;

	for (size_t i = 0; i < paths.count && !was; i++) {
		char *path = realpath(paths.at[i], NULL);

		if ((was = path != NULL &&
		            covers(&(struct refusal){ WEFT_REFUSED_PATH, access, path }, refusal)))
			writer_say("%s was allowed, but has been replaced since weft started",
			    quoted(paths.at[i]));
		free(path);
	}
	return was;
}

static bool
is_private_if_contained(const struct refusal *refusal)
{
	if (refusal->kind != WEFT_REFUSED_PATH)
		return false;
	if (refusal->access & WEFT_WRITE)
		return strcmp(refusal->what, "/tmp") == 0 || strcmp(refusal->what, "/dev/shm") == 0;
	return covers(
	    &(struct refusal){ WEFT_REFUSED_PATH, WEFT_READ, (char[]){ "/proc" } }, refusal);
}

void
refusals_advise(const struct refusals *refusals, const struct confine_options *given)
{
	struct text options = { 0 };
	bool wants_containing = false;

	for (size_t i = 0; i < refusals->count; i++) {
		const struct refusal *refusal = &refusals->seen[i];

		wants_containing |= is_private_if_contained(refusal);
		if (needs_own_option(refusals, i) &&
		    !was_allowed(refusal, given->readable, WEFT_READ) &&
		    !was_allowed(refusal, given->writable, WEFT_WRITE))
			put_option(&options, refusal);
	}
	if (refusals->overflowed)
		writer_say("only the first %d refusals are shown", MOST_REFUSALS);
	if (wants_containing && !given->contain)
		writer_say(
		    "--contain gives each job its own /proc, /tmp and /dev/shm, which is safer than to allow the real ones");
	if (!weft_probe(WEFT_FEATURE_INSPECTION))
		writer_say(
		    "kernel.yama.ptrace_scope is 2 or more, so refused paths cannot be shown, and jobs cannot set modes and times by name");
	else if (refusals->count == 0)
		writer_say("the sandbox refused nothing");
	if (options.size > 0)
		writer_say("to allow what was refused:%s", options.data);
	else if (refusals->count > 0)
		writer_say("no option allows what was refused; see weft-sandbox(7)");
	text_free(&options);
}
