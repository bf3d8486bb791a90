/*
 * The columns are those of GNU parallel.  The header goes out with the first row, since without
 * names only a job tells how many values there are.
 */
#include "output/results_table.h"

#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/file.h"
#include "output/cell.h"

static const char *const FIRST_NAMES[] = { "Seq", "Host", "Starttime", "JobRuntime", "Send",
	"Receive", "Exitval", "Signal", "Command" };

static size_t
expected_width(const struct results_table *table)
{
	const struct input_options *o = &table->file.options->input;
	size_t rows = o->fill ? 1 : MAX(o->max_items, 1);

	if (o->pipe)
		return 0;
	if (table->file.names != NULL)
		return rows * table->file.name_count;
	return o->rules.each.csv || o->column_separator.size > 0 ? SIZE_MAX : rows * o->list_count;
}

void
results_table_open(struct results_table *table, const struct options *o, struct template *template,
    const struct lists *lists)
{
	const char *path = o->output.has_table ? o->output.results : NULL;

	*table = (struct results_table){ 0 };
	record_file_open(&table->file, "--results", path, o, template, lists);
	if (path == NULL)
		return;
	table->separator = strcasecmp(strrchr(path, '.'), ".tsv") == 0 ? '\t' : ',';
	table->width = expected_width(table);
}

/* Copies the rest of a row, unless to is NULL.  Returns how many separators that has. */
static size_t
pass_row(FILE *from, FILE *to, char separator)
{
	bool in_quotes = false;
	size_t separators = 0;

	for (int byte; (byte = getc_unlocked(from)) != EOF;) {
		if (to != NULL)
			putc_unlocked(byte, to);
		in_quotes ^= byte == '"';
		separators += !in_quotes && byte == separator;
		if (!in_quotes && byte == '\n')
			break;
	}
	return separators;
}

static bool
lacks_header(const struct results_table *table)
{
	const struct outlet *outlet = &table->file.outlet;

	return outlet->is_file ? lseek(outlet->fd, 0, SEEK_END) == 0 : !table->has_header;
}

void
results_table_start(struct results_table *table, const struct joblog *log)
{
	size_t fixed = LENGTH(FIRST_NAMES) + STREAMS, cells;
	FILE *file;

	record_file_start(
	    &table->file, log, SIDECAR_TABLE_UNDO, log->history == NULL || log->is_new);
	if (!table->file.outlet.is_file || lacks_header(table))
		return;
	if ((file = fopen(table->file.path, "re")) == NULL)
		err(EXIT_TROUBLE, "%s", quoted(table->file.path));
	cells = pass_row(file, NULL, table->separator) + 1;
	fclose(file);
	if (cells < fixed)
		errx(EXIT_TROUBLE, "%s is not a table of weft's results", quoted(table->file.path));
	table->width = cells - fixed;
}

static void
put_cell(const struct results_table *table, struct text *row, struct span cell)
{
	cell_put(row, cell);
	text_putc(row, table->separator);
}

static void
put_header(const struct results_table *table, struct text *row)
{
	for (size_t i = 0; i < LENGTH(FIRST_NAMES); i++)
		put_cell(table, row, span_of(FIRST_NAMES[i]));
	for (size_t i = 0; i < table->width; i++)
		if (table->file.names != NULL && i < table->file.name_count)
			put_cell(table, row, span_of(table->file.names[i]));
		else
			text_printf(row, "V%zu%c", i + 1, table->separator);
	text_printf(row, "Stdout%cStderr\n", table->separator);
}

/* The last cell takes all the values that are left, so that the output keeps its columns. */
static void
put_values(const struct results_table *table, struct text *row, const struct job *job)
{
	const char *const *values = job_values(job);
	struct text cell = { 0 };

	for (size_t i = 0; i < table->width; i++) {
		size_t end = i + 1 < table->width ? MIN(i + 1, job->value_count) : job->value_count;

		text_resize(&cell, 0);
		for (size_t at = i; at < end; at++)
			text_printf(&cell, "%s%s", at > i ? " " : "", values[at]);
		put_cell(table, row, text_span(&cell));
	}
	text_free(&cell);
}

static int
make_row(struct results_table *table, struct job *job, struct spool *row)
{
	struct text start = { 0 }, command = { 0 };
	int result;

	if (table->width == SIZE_MAX)
		table->width = job->value_count;
	if (lacks_header(table))
		put_header(table, &start);
	table->has_header = true;
	log_put_figures(&start, job, NULL, table->separator);
	job_show(job, table->file.template, QUOTE_PORTABLE, &command);
	put_cell(table, &start, text_span(&command));
	put_values(table, &start, job);
	result = spool_add(row, text_span(&start), SPOOL_FOR_NOW);
	text_free(&start);
	text_free(&command);
	for (int i = 0; i < STREAMS && result == 0; i++)
		if ((result = cell_put_spool(row, &job->streams[i].for_table)) == 0)
			result = spool_add(row,
			    (struct span){ i == STREAM_OUT ? &table->separator : "\n", 1 },
			    SPOOL_FOR_NOW);
	return result;
}

struct appended
results_table_add(struct results_table *table, struct job *job)
{
	struct spool row = { 0 };

	if (table->file.path == NULL)
		return (struct appended){ 0 };
	if (make_row(table, job, &row) == -1)
		outlet_break(&table->file.outlet, errno);
	return record_file_add(&table->file, &row);
}

/* A row is known by its number and its start, which are in its first and third cells. */
static bool
copy_standing_rows(FILE *old, FILE *new, char separator, const struct history *history)
{
	char number[32], start[32];
	bool has_dropped = false;

	pass_row(old, new, separator);
	while (fscanf(old, "%31[0-9]%*c:%*c%31[0-9.]", number, start) == 2) {
		bool is_replaced =
		    history_is_replaced(history, log_key(strtoull(number, NULL, 10), start));

		if (!is_replaced)
			fprintf(new, "%s%c:%c%s", number, separator, separator, start);
		pass_row(old, is_replaced ? NULL : new, separator);
		has_dropped |= is_replaced;
	}
	return has_dropped && feof(old);
}

/* A table that has been edited into another shape is left as it is. */
static int
rewrite(const struct results_table *table, const char *path, struct sidecar *copy,
    const struct history *history)
{
	FILE *old = fopen(path, "re"), *new = old != NULL ? fdopen(dup(copy->fd), "w") : NULL;
	bool is_better = new != NULL &&copy_standing_rows(old, new, table->separator, history);
	bool is_whole = new != NULL && !ferror(new) && !ferror(old);

	is_whole &= new != NULL &&fclose(new) == 0;
	if (old != NULL)
		fclose(old);
	if (!is_whole || !is_better)
		return is_whole ? 0 : -1;
	return copy_access(table->file.outlet.fd, copy->fd) == -1 ? -1 :
	                                                            rename(copy->path.data, path);
}

int
results_table_drop_replaced(struct results_table *table, const struct history *history)
{
	char *path = realpath(table->file.path, NULL);
	struct sidecar copy;
	int result, error;

	if (path == NULL)
		return -1;
	sidecar_find(&copy, path, SIDECAR_NEW_TABLE);
	sidecar_remove(&copy);
	result = sidecar_create(&copy) == -1 ? -1 : rewrite(table, path, &copy, history);
	error = errno;
	sidecar_close(&copy, false);
	free(path);
	errno = error;
	return result;
}
