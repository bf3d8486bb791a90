/*
 * Only a quote can make a row go on in the next line.  So other lines are not parsed, and need not
 * wait until the survey knows the separator, which decides whether a quote begins a field.
 */
#include "input/row_ends.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

void
row_ends_init(struct row_ends *ends, char separator, struct span delimiter)
{
	*ends = (struct row_ends){ .delimiter = delimiter };
	survey_init(&ends->survey, separator, NULL);
}

/* Returns where the line after it begins, or 0 if its end has not come. */
static size_t
find_line(const struct row_ends *ends, const struct reader *reader, struct row_search *search,
    struct span *line)
{
	struct span bytes = reader_unread(reader), delimiter = ends->delimiter;
	size_t end = MAX(search->line, search->searched), size = delimiter.size;

	if (size > 0) {
		const char *found =
		    memmem(bytes.data + end, bytes.size - end, delimiter.data, size);

		end = found != NULL ? (size_t)(found - bytes.data) : bytes.size;
	} else if ((end = reader_find_line_end(bytes, end)) < bytes.size) {
		size = bytes.data[end] == '\r' &&
		        (end + 1 == bytes.size || bytes.data[end + 1] == '\n') ?
		    2 :
		    1;
	}
	if (search->line == bytes.size || (end + MAX(size, 1) > bytes.size && !reader->ended)) {
		search->searched = bytes.size - MIN(bytes.size, MAX(delimiter.size, 1));
		return 0;
	}
	*line = (struct span){ bytes.data + search->line, end - search->line };
	if (delimiter.size == 0)
		*line = reader_trim_line(*line);
	return MIN(end + size, bytes.size);
}

/* Shows the survey the lines up to an offset.  Returns true once it has seen enough. */
static bool
survey_up_to(struct row_ends *ends, const struct reader *reader, size_t end)
{
	while (!ends->is_surveyed && ends->surveyed - reader->bytes < end) {
		struct row_search *ahead = &ends->ahead;
		struct span line;
		size_t next;

		if (ahead->line != ends->surveyed - reader->bytes)
			*ahead =
			    (struct row_search){ .line = (size_t)(ends->surveyed - reader->bytes) };
		if ((next = find_line(ends, reader, ahead, &line)) == 0)
			return ends->is_surveyed = reader->ended;
		if (survey_take_hint(&ends->survey, line))
			ends->hint_end = next;
		if (reader->bytes + next == ends->hint_end ||
		    memchr(line.data, '\0', line.size) != NULL)
			line.size = 0;
		ends->is_surveyed = survey_add_line(&ends->survey, line);
		ends->surveyed = reader->bytes + next;
	}
	return ends->is_surveyed;
}

static bool
make_parser(struct row_ends *ends, struct reader *reader)
{
	struct layout layout;

	if (!survey_up_to(ends, reader, SIZE_MAX) ||
	    !survey_conclude(&ends->survey, false, &layout, &reader->error))
		return false;
	cells_init(&ends->cells, layout.separator, false);
	return ends->has_parser = true;
}

/* Returns false if the line cannot be parsed yet, or if there is an error. */
static bool
parse_line(
    struct row_ends *ends, struct row_search *search, struct reader *reader, struct span line)
{
	enum row_state state;

	if (memchr(line.data, '\0', line.size) != NULL) {
		text_puts(&reader->error,
		    "CSV cannot hold a NUL byte; if it is UTF-16, convert it with iconv");
		return false;
	}
	if (!ends->has_parser && !make_parser(ends, reader))
		return false;
	if (!search->is_open && cells_is_surely_row(&ends->cells, line))
		return true;
	if (!search->is_open)
		cells_forget_row(&ends->cells);
	state = cells_add_line(&ends->cells, line);
	search->is_open = state == ROW_OPEN || state == ROW_LOST;
	return true;
}

size_t
row_ends_next(struct row_ends *ends, struct row_search *search, struct reader *reader)
{
	struct span line;
	size_t next;

	while (!(search->is_open && ends->cells.state == ROW_LOST) &&
	    (next = find_line(ends, reader, search, &line)) != 0) {
		survey_up_to(ends, reader, next);
		if ((search->is_open || memchr(line.data, '"', line.size) != NULL) &&
		    !parse_line(ends, search, reader, line))
			return 0;
		search->line = next;
		if (!search->is_open && reader->bytes + next != ends->hint_end)
			return search->row = next;
	}
	if (search->is_open && (reader->ended || ends->cells.state == ROW_LOST))
		text_printf(&reader->error, "the row at byte %" PRIu64 ": " QUOTE_NOT_CLOSED,
		    reader->bytes + search->row + 1);
	return 0;
}

void
row_ends_free(struct row_ends *ends)
{
	survey_free(&ends->survey);
	if (ends->has_parser)
		cells_free(&ends->cells);
}
