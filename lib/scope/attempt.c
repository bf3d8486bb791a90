#include "scope/attempt.h"

#include <unistd.h>

#include "base/error.h"
#include "base/sealed.h"
#include "base/wipe.h"

void
attempt_begin(struct attempt *attempt, struct scope *scope, struct entry *entry)
{
	*attempt = (struct attempt){
		.scope = scope,
		.entry = entry,
		.evidence.is_function = entry->packed->fn != NULL,
		.started_at = scope->now,
	};
	shared_set_mark(scope->shared, entry->mark, scope->now);
}

void
attempt_fault(struct attempt *attempt, weft_cause cause, int code)
{
	if (attempt->evidence.fault != 0)
		return;
	attempt->evidence.fault = cause;
	attempt->evidence.fault_code = code;
	scheduler_condemn(&attempt->scope->scheduler, &attempt->entry->scheduled);
}

static int
send_frame(const struct attempt *attempt, unsigned type, weft_bytes body)
{
	return reply_add(
	    &attempt->entry->client->reply, type, attempt->entry->scheduled.key.index, body);
}

static void
pass_on(struct attempt *attempt, unsigned type, weft_bytes piece)
{
	if (send_frame(attempt, type, piece) == -1)
		attempt_fault(attempt, WEFT_CAUSE_SYSTEM, errno);
}

/* What fits is kept, since a command's output is shown whatever its kind. */
static void
store(struct attempt *attempt, enum frame_type type, weft_bytes piece)
{
	uint64_t room = attempt->scope->settings->quota[WEFT_OUTPUT_BYTES] - attempt->stored;

	if (piece.size > room) {
		piece.size = (size_t)room;
		attempt_fault(attempt, WEFT_CAUSE_QUOTA, WEFT_OUTPUT_BYTES);
	}
	attempt->stored += piece.size;
	if (piece.size > 0)
		pass_on(attempt, type, piece);
}

void
attempt_take_value(struct attempt *attempt, weft_bytes piece)
{
	attempt->value_size += piece.size;
	store(attempt, FRAME_VALUE, piece);
}

void
attempt_take_output(struct attempt *attempt, int fd, weft_bytes bytes)
{
	bool is_stdout = fd == STDOUT_FILENO;

	if (attempt->scope->settings->routes[!is_stdout] == WEFT_ROUTE_LIVE)
		pass_on(attempt, FRAME_EVENT + (is_stdout ? WEFT_EVENT_STDOUT : WEFT_EVENT_STDERR),
		    bytes);
	else
		store(attempt, is_stdout ? FRAME_STDOUT : FRAME_STDERR, bytes);
}

static void
suspect_unless_zero(const struct attempt *attempt, int status)
{
	if (status != 0)
		scheduler_suspect(&attempt->scope->scheduler, &attempt->entry->scheduled);
}

const struct record *
attempt_take_records(struct attempt *attempt, weft_bytes *input)
{
	const struct record *record = &attempt->parser.record;
	struct evidence *evidence = &attempt->evidence;

	while (input->size > 0 && evidence->fault == 0) {
		weft_bytes piece;
		enum parsed parsed = evidence->returned ?
		    PARSED_GARBAGE :
		    record_parse(
		        &attempt->parser, attempt->entry->scheduled.key.index, input, &piece);

		if (parsed == PARSED_VALUE) {
			attempt_take_value(attempt, piece);
		} else if (parsed == PARSED_GARBAGE) {
			attempt_fault(attempt, WEFT_CAUSE_SYSTEM, EPROTO);
		} else if (parsed == PARSED_RECORD && record->type == RECORD_OVERFLOW) {
			attempt_fault(attempt, WEFT_CAUSE_QUOTA, WEFT_OUTPUT_BYTES);
		} else if (parsed == PARSED_RECORD && record->type == RECORD_ALLOCATE) {
			return record;
		} else if (parsed == PARSED_RECORD) {
			evidence->returned = true;
			evidence->result = record->number;
			suspect_unless_zero(attempt, record->number);
			return record;
		}
	}
	return NULL;
}

/* The file has a gap for the start of the value, which came as records, and a byte for its NUL. */
static int
pass_on_file(struct attempt *attempt, int file)
{
	struct scope *scope = attempt->scope;
	uint64_t room = scope->settings->quota[WEFT_OUTPUT_BYTES] - attempt->stored;
	struct client *client = attempt->entry->client;
	uint64_t start = attempt->value_size;
	int64_t size = sealed_size(file);

	if (size == -1)
		return -1;
	if ((uint64_t)size <= start)
		return fail(EPROTO);
	if ((uint64_t)size - 1 - start <= room)
		return reply_add_file(&client->reply, attempt->entry->scheduled.key.index, file,
		    start, (uint64_t)size - 1);
	attempt_fault(attempt, WEFT_CAUSE_QUOTA, WEFT_OUTPUT_BYTES);
	return 0;
}

void
attempt_take_value_file(struct attempt *attempt, int file)
{
	int error = attempt->evidence.report.value_error;

	if ((file != -1 || error != 0) &&
	    verdict_from(&attempt->evidence, attempt->scope->settings).cause ==
	        WEFT_CAUSE_RETURNED &&
	    (error != 0 || pass_on_file(attempt, file) == -1))
		attempt_fault(attempt, WEFT_CAUSE_SYSTEM, error != 0 ? error : errno);
}

void
attempt_take_report(struct attempt *attempt, const struct report *report, weft_bytes tail)
{
	struct scope *scope = attempt->scope;
	struct entry *entry = attempt->entry;

	if (report->type == REPORT_UNSTARTED && attempt->evidence.setup_error == 0) {
		attempt->evidence.setup_error = report->status;
		if (tail.size > 0) /* as its stderr, where a shell would have put the reason */
			send_frame(attempt, FRAME_STDERR, tail);
	} else if (report->type == REPORT_LINGERING) {
		suspect_unless_zero(attempt, report->status);
		scheduler_linger(&scope->scheduler, &entry->scheduled, scope->now);
		send_frame(attempt, FRAME_EVENT + WEFT_EVENT_LINGERING, no_bytes);
	} else if (report->type == REPORT_REFUSED) {
		send_frame(attempt, FRAME_EVENT + WEFT_EVENT_REFUSED, tail);
	} else if (report->type == REPORT_DISMISSED) {
		suspect_unless_zero(attempt, report->status);
		scheduler_begin_grace(&scope->scheduler, &entry->scheduled, scope->now);
	}
}

bool
attempt_wants_trace(struct attempt *attempt)
{
	const struct evidence *evidence = &attempt->evidence;

	if (attempt->was_asked || attempt->scope->settings->trace_wait == 0)
		return false;
	attempt->was_asked = true;
	return evidence->is_function && evidence->stopped_by == WEFT_CAUSE_TIMEOUT;
}

/* The scope vets it because it has the modules that the worker began with, and runs no task. */
void
attempt_take_trace(const struct attempt *attempt, const struct trace *trace)
{
	struct vetted_trace *vetted = (struct vetted_trace *)attempt->scope->scratch;

	_Static_assert(sizeof(*vetted) <= FRAME_MAX, "it must fit the scratch space");
	if (!trace_explains(trace, verdict_from(&attempt->evidence, attempt->scope->settings)))
		return;
	send_frame(attempt, FRAME_TRACE, (weft_bytes){ vetted, trace_vet(vetted, trace) });
	wipe_stack_and_registers();
}

struct conclusion
attempt_sum_up(const struct attempt *attempt, bool is_worker_reused)
{
	const struct scope *scope = attempt->scope;
	const struct evidence *evidence = &attempt->evidence;
	struct conclusion conclusion = { .verdict = verdict_from(evidence, scope->settings) };

	conclusion.wall = scope->now - attempt->started_at;
	conclusion.usage = evidence->report.usage;
	if (conclusion.verdict.cause != WEFT_CAUSE_QUOTA)
		conclusion.usage.quota_limit = conclusion.usage.quota_reached = 0;
	/* Such a worker times each task itself, and the kernel's figures are for all of them. */
	if (is_worker_reused) {
		conclusion.usage.cpu = 0;
		conclusion.usage.peak_rss = conclusion.usage.peak_memory = 0;
		if (evidence->returned && attempt->parser.record.wall > 0 &&
		    packed_turn(attempt->entry->packed) == NULL)
			conclusion.wall = attempt->parser.record.wall;
	}
	conclusion.started = scope->epoch + scope->now - conclusion.wall;
	if (conclusion.verdict.cause == WEFT_CAUSE_RETURNED && evidence->report.cut_short &&
	    !attempt->entry->scheduled.has_outstayed)
		conclusion.cut_short = evidence->stopped_by;
	return conclusion;
}
