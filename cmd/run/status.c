#include "run/batch.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/file.h"
#include "common/quote.h"
#include "job/reason.h"
#include "log/signature.h"
#include "output/cell.h"
#include "output/live.h"

struct report {
	const struct options *options;
	const struct history *log;
	uint64_t by_kind[KINDS];
	const struct logged_item **failures; /* in the order of their numbers */
	size_t failure_count;
	struct text line;
};

static int
compare_numbers(const void *left, const void *right)
{
	const struct logged_item *a = *(const struct logged_item *const *)left;
	const struct logged_item *b = *(const struct logged_item *const *)right;

	return (a->number > b->number) - (a->number < b->number);
}

static void
gather(struct report *report)
{
	for (const struct logged_item *at = report->log->items; at != NULL; at = at->next) {
		report->by_kind[at->kind]++;
		if (!went_wrong(at->kind, at->cause))
			continue;
		APPEND(report->failures, report->failure_count, at);
	}
	if (report->failure_count > 0)
		qsort(report->failures, report->failure_count, sizeof(const struct logged_item *),
		    compare_numbers);
}

static void
end_line(struct report *report, struct span end)
{
	text_add(&report->line, end.data, end.size);
	fwrite(report->line.data, 1, report->line.size, stdout);
	text_resize(&report->line, 0);
}

/* Escapes the text again, since the log may come from another locale or have been edited. */
static void
put_visible(struct text *line, const char *text)
{
	for (size_t size; *text != '\0'; text += size) {
		size = strcspn(text, "\\");
		escape(line, (struct span){ text, size });
		if (text[size] == '\\')
			text_putc(line, text[size++]);
	}
}

/* The reason was already fit for a terminal before the log escaped it, so that is undone. */
static void
put_reason(struct text *line, const char *logged)
{
	struct text reason = { 0 };

	unescape_all(&reason, logged);
	put_visible(line, text_string(&reason));
	text_free(&reason);
}

static void
print_failure(struct report *report, const struct logged_item *logged)
{
	struct job *job = job_new(logged->number);

	job_add_item(job, item_new(logged_values(logged), NULL));
	job->input_size = signature_has_blocks(text_string(&report->log->signature));
	text_printf(&report->line, "%s: %s: ", job_name(job), reason_kind(logged->kind));
	put_reason(&report->line, logged->reason);
	end_line(report, span_of("\n"));
	job_free(job);
}

static void
print_running(struct report *report, const struct snapshot *now)
{
	for (const char *job = NULL; next_string(text_span(&now->jobs), &job);) {
		char *name;
		double ms = strtod(job, &name) + (double)now->age_ms;

		put_visible(&report->line, name + (*name == ' '));
		text_printf(&report->line, ": running for %.1fs", ms / 1000);
		end_line(report, span_of("\n"));
	}
}

static void
print_report(struct report *report, const struct snapshot *now)
{
	for (size_t i = 0; i < report->failure_count; i++)
		print_failure(report, report->failures[i]);
	if (now->state == RUN_LIVE)
		print_running(report, now);
	reason_put_counts(&report->line, report->log->has_groups ? "item" : "job", report->by_kind);
	end_line(report, span_of("\n"));
	if (now->state == RUN_LIVE) {
		text_puts(&report->line, "the run is live: ");
		bar_put_counts(&report->line, now->progress, now->elapsed_ms, now->age_ms);
		end_line(report, span_of("\n"));
	} else if (now->state == RUN_KILLED) {
		puts("the last run was killed; jobs that it had not finished may have no rows");
	}
}

static void
put_quoted(struct text *line, const char *value)
{
	text_putc(line, '"');
	cell_double_quotes(line, span_of(value));
	text_putc(line, '"');
}

static void
put_values(struct report *report, struct span values)
{
	bool is_csv = report->options->input.rules.each.csv;

	for (const char *value = NULL; next_string(values, &value);) {
		text_puts(&report->line, value == values.data ? "" : is_csv ? "," : "\t");
		(is_csv ? put_quoted : text_puts)(&report->line, value);
	}
}

static bool
has_byte(struct span bytes, char byte)
{
	return memchr(bytes.data, byte, bytes.size) != NULL;
}

/* Returns the option without which weft would read something else back, or NULL. */
static const char *
option_needed(const struct report *report, struct span values)
{
	struct span end = text_span(&report->options->input.delimiter);
	size_t first = strlen(values.data);

	if (report->options->input.rules.each.csv)
		return NULL;
	if (first + 1 < values.size && has_byte(values, '\t'))
		return "--csv";
	if (end.size > 0)
		return memmem(values.data, values.size - 1, end.data, end.size) != NULL &&
		        !has_byte(end, '\0') ?
		    "-0" :
		    NULL;
	if (has_byte(values, '\n') || has_byte(values, '\r') ||
	    strspn(values.data, " \t") + 1 == values.size ||
	    has_prefix(values.data, "\xef\xbb\xbf"))
		return "-0";
	return NULL;
}

/* No item is printed unless all can be, since a pipe to another weft would hide the failure. */
static bool
can_print_items(const struct report *report)
{
	if (signature_has_blocks(text_string(&report->log->signature))) {
		warnx("the log does not hold the blocks of --pipe; use --resume-failed");
		return false;
	}
	for (size_t i = 0; i < report->failure_count; i++) {
		struct span values = logged_values(report->failures[i]);
		const char *option = option_needed(report, values);

		if (option != NULL) {
			warnx("%s would not be read back as it is; add %s, here and to the reader",
			    quoted(values.data), option);
			return false;
		}
	}
	return true;
}

static void
print_items(struct report *report)
{
	const struct text *delimiter = &report->options->input.delimiter;
	bool is_terminal = isatty(STDOUT_FILENO);

	for (size_t i = 0; i < report->failure_count; i++) {
		struct text raw;

		put_values(report, logged_values(report->failures[i]));
		if (is_terminal) {
			raw = report->line;
			report->line = (struct text){ 0 };
			put_visible(&report->line, text_string(&raw));
			text_free(&raw);
		}
		end_line(report,
		    delimiter->size > 0 && !is_terminal ? text_span(delimiter) : span_of("\n"));
	}
}

int
status_print(const struct options *o)
{
	static struct report report;
	static struct snapshot now;
	static struct joblog log;
	int code = EXIT_SUCCESS;

	report.options = o;
	joblog_inspect(&log, o);
	live_read(&now, o->output.status);
	report.log = log.history;
	gather(&report);
	if (!o->output.lists_failed)
		print_report(&report, &now);
	else if (can_print_items(&report))
		print_items(&report);
	else
		code = EXIT_TROUBLE;
	flush_stdout();
	return code;
}
