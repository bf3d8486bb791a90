#include "log/format.h"

#include <inttypes.h>

#include "common/clock.h"
#include "job/reason.h"

static void
put_seconds(struct text *row, int64_t ns)
{
	text_printf(
	    row, "%" PRId64 ".%03" PRId64, ns / MILLISECOND / 1000, ns / MILLISECOND % 1000);
}

static void
put_items(struct text *row, const struct job *job)
{
	const struct item *item;

	STAILQ_FOREACH(item, &job->items, link) {
		text_puts(row, item != STAILQ_FIRST(&job->items) ? LOG_NEXT_ITEM : "");
		for (const char *value = NULL; next_string(item_values(item), &value);) {
			text_puts(row, value != item->values ? LOG_NEXT_VALUE : "");
			escape(row, span_of(value));
		}
	}
}

void
log_put_figures(struct text *row, const struct job *job, char separator)
{
	const struct result *result = &job->result;
	bool has_status = result->cause == WEFT_CAUSE_RETURNED &&
	    (result->kind == WEFT_COMPLETED || result->code != 0);

	text_printf(row, "%" PRIu64 "%c:%c", job->number, separator, separator);
	put_seconds(row, result->started_ns);
	text_putc(row, separator);
	put_seconds(row, result->wall_ns);
	text_printf(row, "%c%" PRIu64 "%c%" PRIu64 "%c%d%c%d%c", separator, job->input_size,
	    separator, job->streams[STREAM_OUT].received, separator, has_status ? result->code : -1,
	    separator, result->cause == WEFT_CAUSE_SIGNAL ? result->code : 0, separator);
}

static void
put_occurrences(struct text *row, const struct job *job)
{
	const struct item *item;

	STAILQ_FOREACH(item, &job->items, link)
		text_printf(row, "%s%" PRIu64, item != STAILQ_FIRST(&job->items) ? "," : "",
		    item->occurrence);
}

void
log_put_row(struct text *row, const struct job *job, const struct options *o,
    struct template *template, bool is_kept)
{
	const struct result *result = &job->result;
	struct text command = { 0 }, reason = { 0 };

	job_show(job, template, QUOTE_PORTABLE, &command);
	reason_put(&reason, job, o, template);
	log_put_figures(row, job, '\t');
	escape(row, text_span(&command));
	text_printf(
	    row, "\t%s\t%s\t", weft_kind_name(result->kind), weft_cause_name(result->cause));
	put_items(row, job);
	text_printf(row, "\t%d\t", job->tries);
	put_seconds(row, result->cpu_ns);
	text_printf(row, "\t%" PRIu64 "\t%d\t", result->peak_bytes, is_kept);
	put_occurrences(row, job);
	text_printf(row, "\t%s\t", reason_limit(result));
	escape(row, text_span(&reason));
	text_free(&command);
	text_free(&reason);
}

uint64_t
log_key_of_job(const struct job *job)
{
	struct text start = { 0 };
	uint64_t key;

	put_seconds(&start, job->result.started_ns);
	key = log_key(job->number, start.data);
	text_free(&start);
	return key;
}
