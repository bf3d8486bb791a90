/*
 * The lines are parsed with each separator that spreadsheets use.  The right one occurs in the most
 * rows, and then gives the most rows of one length.  A title is known by filling fewer cells than
 * the rows below, and by lacking the names that the command uses.  The result does not depend on
 * how the lines arrived.
 */
#include "input/layout.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

enum { PLAIN_ROWS = 3, SAMPLE_BYTES = 1 << 20 };

void
survey_init(struct survey *survey, char separator, const char *command)
{
	const char *candidates = separator != '\0' ? &separator : ",;\t";

	*survey =
	    (struct survey){ .command = command, .count = separator != '\0' ? 1 : MOST_TRIALS };
	for (size_t i = 0; i < survey->count; i++)
		cells_init(&survey->trials[i].cells, candidates[i], false);
}

/* Excel reads such a line, and some programs write one. */
bool
survey_take_hint(struct survey *survey, struct span line)
{
	if (survey->bytes > 0 || line.size != strlen("sep=;") ||
	    memcmp(line.data, "sep=", 4) != 0 || !is_in(line.data[4], ",;\t|"))
		return false;
	if (survey->count > 1) {
		survey_free(survey);
		survey_init(survey, line.data[4], survey->command);
	}
	return true;
}

bool
layout_is_heading(const char *cell)
{
	return cell[0] == '[' && isalpha((unsigned char)cell[1]) && strchr(cell, ':') == NULL &&
	    strcmp(cell + strcspn(cell, "]"), "]") == 0;
}

static enum heading
heading_of(const struct cells *cells)
{
	const char *first = text_string(&cells->values);

	if (cells->state != ROW_WHOLE || cells->shape.extent != 1 || !layout_is_heading(first))
		return NO_HEADING;
	return strcasestr(first, "data]") != NULL ? DATA_HEADING : OTHER_HEADING;
}

static bool
is_complete(const struct trial *trial)
{
	return trial->count == SAMPLE_ROWS || trial->cells.state == ROW_LOST;
}

/* Is the cell used as in {name} or {name/.}? {1} and the shell's ${name} do not count. */
static bool
is_used_as_name(const char *command, const char *cell)
{
	size_t size = strlen(cell);

	if (strspn(cell, "-0123456789./#%") == size)
		return false;
	for (const char *at = command; (at = strchr(at, '{')) != NULL; at++)
		if ((at == command || at[-1] != '$') && strncasecmp(at + 1, cell, size) == 0 &&
		    is_in(at[1 + size], "}./%#:,^"))
			return true;
	return false;
}

static bool
has_used_name(const char *command, struct span cells)
{
	for (const char *cell = NULL; command != NULL && next_string(cells, &cell);)
		if (is_used_as_name(command, cell))
			return true;
	return false;
}

static void
try_line(struct trial *trial, struct span line, const char *command)
{
	enum row_state state = cells_add_line(&trial->cells, line);
	struct shape shape = trial->cells.shape;

	trial->headings[trial->count] = heading_of(&trial->cells);
	trial->is_named[trial->count] =
	    state == ROW_WHOLE && has_used_name(command, text_span(&trial->cells.values));
	if (state == ROW_WHOLE && shape.filled == 0)
		trial->follows_gap[trial->count] = true;
	else if (state == ROW_WHOLE)
		trial->rows[trial->count++] = shape;
	else if (state != ROW_OPEN)
		trial->rows[trial->count++] = (struct shape){ .line = shape.line };
}

static size_t
rows_with(const struct trial *trial, size_t least, size_t most)
{
	size_t count = 0;

	for (size_t i = 0; i < trial->count; i++)
		count += trial->rows[i].fields >= least && trial->rows[i].fields <= most;
	return count;
}

static size_t
split_rows(const struct trial *trial)
{
	return rows_with(trial, 2, SIZE_MAX);
}

static size_t
rows_of_length(const struct trial *trial, size_t fields)
{
	return rows_with(trial, fields, fields);
}

/* Once a few full rows can be read in only one way, a slow stream need not be waited for. */
static bool
is_plain(const struct survey *survey)
{
	size_t splitting = 0, regular = 0;

	for (const struct trial *t = survey->trials; t < survey->trials + survey->count; t++) {
		splitting += split_rows(t) > 0;
		regular += t->count == PLAIN_ROWS && t->rows[0].filled > 1 &&
		    rows_of_length(t, t->rows[0].filled) == PLAIN_ROWS;
	}
	return splitting == 1 && regular == 1;
}

bool
survey_add_line(struct survey *survey, struct span line)
{
	bool all_complete = true;

	for (struct trial *t = survey->trials; t < survey->trials + survey->count; t++) {
		if (!is_complete(t))
			try_line(t, line, survey->command);
		all_complete &= is_complete(t);
	}
	survey->bytes += line.size + 1;
	return all_complete || is_plain(survey) ||
	    (survey->bytes > SAMPLE_BYTES && survey->trials[0].count >= PLAIN_ROWS) ||
	    survey->bytes > (size_t)SAMPLE_ROWS * SAMPLE_BYTES;
}

/* The most common number of fields, of those from least on; the earlier of equals. */
static size_t
usual_length(const struct trial *trial, size_t least)
{
	size_t usual = least;

	for (size_t i = 0, most = 0; i < trial->count; i++) {
		size_t fields = trial->rows[i].fields, count = rows_of_length(trial, fields);

		if (fields >= least && count > most) {
			usual = fields;
			most = count;
		}
	}
	return usual;
}

/* If it is no table, the separator is only text in a few rows of a single column. */
static bool
is_table(const struct trial *trial)
{
	size_t split = split_rows(trial);

	return trial->rows[0].fields > 1 || (split > 1 && 2 * split >= trial->count);
}

/* Positive if a reads better than b.  They may have seen different numbers of rows. */
static long
compare(const struct trial *a, const struct trial *b)
{
	long by_splits = (long)(split_rows(a) * b->count) - (long)(split_rows(b) * a->count);

	if (by_splits != 0)
		return by_splits;
	return (long)(rows_of_length(a, usual_length(a, 2)) * b->count) -
	    (long)(rows_of_length(b, usual_length(b, 2)) * a->count);
}

static const char *
spelling(const struct trial *trial)
{
	unsigned char separator = trial->cells.parser.delim_char;

	return separator == ',' ? "','" : separator == ';' ? "';'" : "'\\t'";
}

static const struct trial *
best_trial(const struct survey *survey, struct text *error)
{
	const struct trial *best = NULL, *rival = NULL;

	for (const struct trial *t = survey->trials; t < survey->trials + survey->count; t++) {
		long lead = !is_table(t) ? -1 : best == NULL ? 1 : compare(t, best);

		if (lead >= 0)
			rival = lead == 0 ? t : NULL;
		if (lead > 0)
			best = t;
	}
	if (rival == NULL)
		return best != NULL ? best : &survey->trials[0];
	text_printf(error, "the fields could be separated by %s or by %s; say which with --colsep",
	    spelling(best), spelling(rival));
	return NULL;
}

/* The last column that at least half of the rows reach. */
static size_t
usual_extent(const struct trial *trial)
{
	size_t usual = 0;

	for (size_t i = 0; i < trial->count; i++) {
		size_t reaching = 0;

		for (size_t j = 0; j < trial->count; j++)
			reaching += trial->rows[j].extent >= trial->rows[i].extent;
		if (2 * reaching >= trial->count)
			usual = MAX(usual, trial->rows[i].extent);
	}
	return usual;
}

/* The header is the first row of the usual extent, or one just above with a few unnamed columns. */
static size_t
header_by_shape(const struct trial *trial)
{
	size_t extent = is_table(trial) ? usual_extent(trial) : 0, at = 0;
	const struct shape *rows = trial->rows;

	while (rows[at].extent < extent)
		at++;
	while (at > 0 && !trial->follows_gap[at] && 2 * rows[at - 1].filled > extent)
		at--;
	return at;
}

/* The first row under the first heading that meets the conditions, or 0. */
static size_t
header_by_heading(const struct trial *trial, enum heading least, bool must_be_named)
{
	for (size_t i = 1; i < trial->count; i++)
		if (trial->headings[i - 1] >= least && trial->headings[i] == NO_HEADING &&
		    (trial->is_named[i] || !must_be_named))
			return i;
	return 0;
}

static const struct shape *
find_header(const struct trial *trial)
{
	size_t likely = header_by_heading(trial, DATA_HEADING, true);

	if (likely == 0)
		likely = header_by_heading(trial, OTHER_HEADING, true);
	if (likely == 0 && trial->headings[0] != NO_HEADING)
		likely = header_by_heading(trial, DATA_HEADING, false);
	if (likely == 0)
		likely = header_by_shape(trial);
	for (size_t i = 0; !trial->is_named[likely] && i < trial->count; i++)
		if (trial->is_named[i])
			return &trial->rows[i];
	return &trial->rows[likely];
}

/* Spreadsheets save columns at the right that were once used, and are now empty. */
static size_t
used_width(const struct trial *trial, const struct shape *header)
{
	size_t width = 1;

	for (const struct shape *row = header;
	     row < trial->rows + trial->count && trial->headings[row - trial->rows] == NO_HEADING;
	     row++)
		if (row->fields == header->fields)
			width = MAX(width, row->extent);
	return width;
}

bool
survey_conclude(
    const struct survey *survey, bool has_header, struct layout *layout, struct text *error)
{
	const struct trial *trial = best_trial(survey, error);
	const struct shape *header;
	size_t usual;

	if (trial == NULL)
		return false;
	usual = is_table(trial) ? usual_length(trial, 2) : 1;
	*layout =
	    (struct layout){ (char)trial->cells.parser.delim_char, 0, usual, usual, usual, false };
	if (!has_header || trial->count == 0)
		return true;
	header = find_header(trial);
	layout->header_line = header->line;
	layout->has_sections =
	    header > trial->rows && trial->headings[header - trial->rows - 1] != NO_HEADING;
	layout->fields = header->fields;
	layout->width = used_width(trial, header);
	return true;
}

void
survey_free(struct survey *survey)
{
	for (size_t i = 0; i < survey->count; i++)
		cells_free(&survey->trials[i].cells);
	survey->count = 0;
}
