#include "run/batch.h"

#include <bsd/sys/time.h>
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/file.h"
#include "common/quote.h"
#include "job/reason.h"
#include "log/shares.h"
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
	struct share_logs shares; /* none for a plain log */
	struct snapshot *runs;    /* one for each log */
	size_t run_count;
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

static size_t
count_runs(const struct report *report, enum run_status state)
{
	size_t count = 0;

	for (size_t i = 0; i < report->run_count; i++)
		count += report->runs[i].state == state;
	return count;
}

/* The time left is reckoned from the share that has run the longest. */
static void
print_progress(struct report *report)
{
	size_t live = count_runs(report, RUN_LIVE);
	const struct snapshot *longest = NULL;
	struct progress all = { 0 };

	for (const struct snapshot *at = report->runs; at < report->runs + report->run_count;
	     at++) {
		if (at->state != RUN_LIVE)
			continue;
		progress_add(&all, at->progress, live);
		if (longest == NULL || at->elapsed_ms > longest->elapsed_ms)
			longest = at;
	}
	if (longest == NULL)
		return;
	if (report->shares.count > 0)
		text_printf(
		    &report->line, "%zu %s live: ", live, live == 1 ? "share is" : "shares are");
	else
		text_puts(&report->line, "the run is live: ");
	bar_put_counts(&report->line, all, longest->elapsed_ms, longest->age_ms);
	end_line(report, span_of("\n"));
}

/* The counts say nothing of a task that is still pending, so the latest array is checked. */
static void
print_absent_tasks(struct share_logs logs)
{
	struct hash_map seen = { 0 };
	struct stat status, latest = { 0 };
	uint64_t tasks = 0;

	for (const struct share_log *at = logs.at; at < logs.at + logs.count; at++)
		if (stat(at->path, &status) == 0 &&
		    timespeccmp(&status.st_mtim, &latest.st_mtim, >=)) {
			latest = status;
			tasks = at->share.in_array.count;
		}
	for (const struct share_log *at = logs.at; at < logs.at + logs.count; at++)
		if (at->share.in_array.count == tasks)
			*hash_map_at(&seen, at->share.in_array.index + 1) = true;
	if (seen.count < tasks)
		printf("%" PRIu64 " of the array's %" PRIu64 " tasks %s not begun\n",
		    tasks - seen.count, tasks, tasks - seen.count == 1 ? "has" : "have");
	hash_map_free(&seen);
}

static void
print_report(struct report *report)
{
	for (size_t i = 0; i < report->failure_count; i++)
		print_failure(report, report->failures[i]);
	for (size_t i = 0; i < report->run_count; i++)
		if (report->runs[i].state == RUN_LIVE)
			print_running(report, &report->runs[i]);
	reason_put_counts(&report->line, report->log->has_groups ? "item" : "job", report->by_kind);
	end_line(report, span_of("\n"));
	print_progress(report);
	if (count_runs(report, RUN_KILLED) > 0)
		printf("%s was killed; jobs that it had not finished may have no rows\n",
		    report->shares.count > 0 ? "a share" : "the last run");
	print_absent_tasks(report->shares);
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

static void
read_logs(struct report *report, const char *path)
{
	static struct joblog log;
	struct share_logs shares = report->shares = shares_find(path);

	if (shares.count == 0)
		joblog_inspect(&log, path, report->options, NULL);
	report->log = shares.count == 0 ? log.history : shares_read(shares, report->options, NULL);
	report->run_count = MAX(shares.count, 1);
	report->runs = allocate(report->run_count * sizeof(*report->runs));
	for (size_t i = 0; i < report->run_count; i++)
		live_read(&report->runs[i], shares.count == 0 ? path : shares.at[i].path);
}

int
status_print(const struct options *o)
{
	static struct report report;
	int code = EXIT_SUCCESS;

	report.options = o;
	read_logs(&report, o->output.status);
	gather(&report);
	if (!o->output.lists_failed)
		print_report(&report);
	else if (can_print_items(&report))
		print_items(&report);
	else
		code = EXIT_TROUBLE;
	flush_stdout();
	return code;
}
