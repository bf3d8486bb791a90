#include "output/refusals.h"

#include <stdlib.h>
#include <string.h>

#include "common/quote.h"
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
	refusals->seen = grow(refusals->seen, refusals->count, sizeof(refusal));
	refusals->seen[refusals->count++] = refusal;
	quote(&what, (struct span){ event->piece.data, event->piece.size }, QUOTE_VISIBLE);
	writer_say("%s: was refused %s %s", job_name(job), deed_of(&refusal), what.data);
	text_free(&what);
}

/* Would the option for one allow the other too? */
static bool
covers(const struct refusal *one, const struct refusal *other)
{
	size_t length = strcmp(one->what, "/") == 0 ? 0 : strlen(one->what);

	if (one->kind != other->kind || one->kind != WEFT_REFUSED_PATH)
		return one->kind == other->kind;
	return (other->access & ~one->access & WEFT_WRITE) == 0 &&
	    strncmp(one->what, other->what, length) == 0 &&
	    (other->what[length] == '\0' || other->what[length] == '/');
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

void
refusals_advise(const struct refusals *refusals)
{
	struct text options = { 0 };

	for (size_t i = 0; i < refusals->count; i++)
		if (needs_own_option(refusals, i))
			put_option(&options, &refusals->seen[i]);
	if (refusals->overflowed)
		writer_say("only the first %d refusals are shown", MOST_REFUSALS);
	if (options.size > 0)
		writer_say("to allow what was refused:%s", options.data);
	else if (refusals->count > 0)
		writer_say("no option allows what was refused; see weft-sandbox(7)");
	else
		writer_say("the sandbox refused nothing");
	text_free(&options);
}

void
refusals_free(struct refusals *refusals)
{
	for (size_t i = 0; i < refusals->count; i++)
		free(refusals->seen[i].what);
	free(refusals->seen);
}
