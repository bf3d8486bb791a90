#include "log/format.h"

#include <bsd/stdlib.h>
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "common/clock.h"
#include "job/reason.h"

static const char NO_LOG[] = "not a job log of weft";

static const struct {
	const char *names, *mark;
	int columns;
} VERSIONS[LOG_VERSION + 1] = {
	[1] = { LOG_COLUMNS_1 "\t", LOG_FORMAT "1 ", COLUMN_ITEM + 1 },
	[2] = { LOG_COLUMNS_2 "\t", LOG_FORMAT "2 ", COLUMN_KEPT + 1 },
	[3] = { LOG_COLUMNS "\t", LOG_MARK, COLUMN_COUNT },
};

static void
put_seconds(struct text *row, int64_t ns)
{
	text_printf(
	    row, "%" PRId64 ".%03" PRId64, ns / MILLISECOND / 1000, ns / MILLISECOND % 1000);
}

/* The reverse of put_seconds.  What is no such time counts as 0. */
static int64_t
parse_seconds(const char *text)
{
	double ms = strtod(text, NULL) * 1000 + 0.5;

	return ms > 0 && ms < (double)(INT64_MAX / MILLISECOND) ? (int64_t)ms * MILLISECOND : 0;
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
log_put_figures(struct text *row, const struct job *job, const char *host, char separator)
{
	const weft_outcome *result = &job->result;
	bool has_status = result->cause == WEFT_CAUSE_RETURNED &&
	    (result->kind == WEFT_COMPLETED || result->code != 0);

	text_printf(row, "%" PRIu64 "%c", job->number, separator);
	escape(row, span_of(host != NULL ? host : ":"));
	text_putc(row, separator);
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

/* The job's output may have been kept or lost since its node made the row. */
static void
put_given_row(struct text *row, const struct job *job, bool is_kept)
{
	char *line = checked(strdup(job->given_row));
	struct log_row given;

	if (!log_parse_row(line, LOG_VERSION, &given))
		abort(); /* log_give_row has accepted it */
	given.columns[COLUMN_KIND] = weft_kind_name(job->result.kind);
	given.columns[COLUMN_CAUSE] = weft_cause_name(job->result.cause);
	given.columns[COLUMN_KEPT] = is_kept ? "1" : "0";
	if (job->unwritten.error != 0)
		given.columns[COLUMN_REASON] = strerror(job->unwritten.error);
	for (int i = 0; i < COLUMN_COUNT; i++) {
		text_puts(row, i > 0 ? "\t" : "");
		text_puts(row, given.columns[i]);
	}
	free(line);
}

bool
log_give_row(struct job *job, const char *row)
{
	char *line = checked(strdup(row));
	struct log_row given;

	if (log_parse_row(line, LOG_VERSION, &given)) {
		job->number = given.number;
		job->result = given.result;
		job->given_row = checked(strdup(row));
	}
	free(line);
	return job->given_row != NULL;
}

void
log_put_row(struct text *row, const struct job *job, const struct options *o,
    struct template *template, bool is_kept)
{
	const weft_outcome *result = &job->result;
	struct text command = { 0 }, reason = { 0 };

	if (job->given_row != NULL) {
		put_given_row(row, job, is_kept);
		return;
	}
	job_show(job, template, QUOTE_PORTABLE, &command);
	reason_put(&reason, job, o, template);
	log_put_figures(row, job, o->slurm.host, '\t');
	escape(row, text_span(&command));
	text_printf(
	    row, "\t%s\t%s\t", weft_kind_name(result->kind), weft_cause_name(result->cause));
	put_items(row, job);
	text_printf(row, "\t%d\t", job->tries);
	put_seconds(row, result->cpu_ns);
	text_printf(row, "\t%" PRIu64 "\t%d\t", result->peak_memory, is_kept);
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

/* Decodes up to a separator of items or the end, and returns that place; NULL if it is garbled. */
static const char *
decode(const char *at, struct text *out)
{
	text_resize(out, 0);
	while (*at != '\0' && strncmp(at, LOG_NEXT_ITEM, 2) != 0) {
		size_t length = strcspn(at, "\\");
		char byte = '\0';

		if (length > 0)
			text_add(out, at, length);
		else if ((length = strncmp(at, LOG_NEXT_VALUE, 2) == 0 ? 2 : unescape(at, &byte)) >
		    0)
			text_putc(out, byte);
		else
			return NULL;
		at += length;
	}
	return at;
}

static bool
parse_result(const char *kind_name, const char *cause_name, weft_outcome *result)
{
	weft_kind kind = WEFT_COMPLETED;
	weft_cause cause = WEFT_CAUSE_RETURNED;

	while (weft_kind_name(kind) != NULL && strcmp(weft_kind_name(kind), kind_name) != 0)
		kind++;
	while (weft_cause_name(cause) != NULL && strcmp(weft_cause_name(cause), cause_name) != 0)
		cause++;
	*result = (weft_outcome){ .kind = kind, .cause = cause };
	return weft_kind_name(kind) != NULL && weft_cause_name(cause) != NULL;
}

const char *
log_parse_start(struct span start)
{
	size_t size = MIN(start.size, strlen(VERSIONS[1].names));

	if (size == 0)
		return NULL;
	if (memcmp(start.data, VERSIONS[1].names, size) != 0)
		return NO_LOG;
	/* All of such a log would pass for a torn header, and be cut off. */
	return memchr(start.data, '\r', start.size - 1) != NULL ?
	    "its lines end in CR; save it with LF or CRLF" :
	    NULL;
}

const char *
log_parse_header(char *line, int *version, struct text *signature)
{
	char *mark = strstr(line, LOG_FORMAT);
	const char *end;

	if (mark == NULL)
		return NO_LOG;
	for (*version = LOG_VERSION; *version > 0; --*version)
		if (has_prefix(line, VERSIONS[*version].names) &&
		    has_prefix(mark, VERSIONS[*version].mark))
			break;
	if (*version == 0)
		return "this version of weft cannot read the log's format";
	mark += strlen(VERSIONS[*version].mark);
	end = decode(strsep(&mark, "\t"), signature);
	return end != NULL && *end == '\0' ? NULL : NO_LOG;
}

/* From version 2 on, columns after the known ones are passed over. */
bool
log_parse_row(char *line, int version, struct log_row *row)
{
	const char **columns = row->columns;

	for (int i = 0; i < COLUMN_COUNT; i++)
		if (i >= VERSIONS[version].columns)
			columns[i] = i == COLUMN_KEPT ? "0" : "";
		else if ((columns[i] = strsep(&line, "\t")) == NULL)
			return false;
	row->number = (uint64_t)strtonum(columns[COLUMN_SEQ], 1, INT64_MAX, NULL);
	row->is_kept = strcmp(columns[COLUMN_KEPT], "0") != 0;
	row->next_item = columns[COLUMN_ITEM];
	if ((version == 1 && line != NULL) || row->number == 0 ||
	    !parse_result(columns[COLUMN_KIND], columns[COLUMN_CAUSE], &row->result))
		return false;
	row->result.started_ns = parse_seconds(columns[COLUMN_START]);
	return !row->is_kept ||
	    (strcmp(columns[COLUMN_KEPT], "1") == 0 && !is_unfinished(&row->result));
}

bool
log_parse_item(struct log_row *row, struct text *values)
{
	const char *end = decode(row->next_item, values);

	if (end == NULL)
		return false;
	text_putc(values, '\0');
	row->next_item = *end != '\0' ? end + strlen(LOG_NEXT_ITEM) : NULL;
	return true;
}
