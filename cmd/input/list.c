#include "input/list.h"

#include <ctype.h>
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fd.h"
#include "common/quote.h"
#include "input/layout.h"

static const char WHITE_SPACE[] = " \t\n\v\f\r";

/* Adds the values of a record, each with a NUL.  Returns NULL, or why its job cannot be started. */
static const char *
columns_add(struct text *values, struct span record, const struct separator *separator)
{
	struct field field = { record, FIELD_PLAIN, true };
	const char *refusal = NULL;
	size_t count = 0;

	do {
		if (separator != NULL)
			field = separator_take_field(separator, &record);
		if (field.kind == FIELD_QUOTED_SEPARATOR)
			refusal = "a quoted field holds the separator" NOT_CSV;
		if (field.kind == FIELD_OPEN_QUOTE)
			refusal = "a quoted field is not closed" NOT_CSV;
		text_add(values, field.bytes.data, field.bytes.size);
		text_putc(values, '\0');
		if (++count > MAX_FIELDS)
			return TOO_MANY_FIELDS;
	} while (!field.last);
	return refusal;
}

static void
columns_add_trimmed(struct text *out, struct span values, struct trim trim)
{
	for (const char *value = NULL; next_string(values, &value);) {
		struct span rest = span_of(value + (trim.left ? strspn(value, WHITE_SPACE) : 0));

		while (trim.right && rest.size > 0 && is_in(rest.data[rest.size - 1], WHITE_SPACE))
			rest.size--;
		text_add(out, rest.data, rest.size);
		text_putc(out, '\0');
	}
}

const char *
list_name(const struct list_origin *origin)
{
	if (origin->path == NULL)
		return "the list on the command line";
	return strcmp(origin->path, "-") == 0 ? "standard input" : quoted(origin->path);
}

int
list_open(const struct list_origin *origin)
{
	char link[FD_LINK_SIZE];
	int fd;

	if (origin->copy == 0 && strcmp(origin->path, "-") == 0)
		return STDIN_FILENO;
	fd = open(origin->copy != 0 ? fd_link(link, origin->copy) : origin->path,
	    O_RDONLY | O_CLOEXEC | O_NOCTTY);
	if (fd == -1)
		err(EXIT_TROUBLE, "%s", list_name(origin));
	return fd;
}

void
reading_open(
    struct reading *reading, const struct list_origin *origin, const struct list_rules *rules)
{
	struct stat status;

	*reading = (struct reading){ .origin = origin, .rules = rules, .fd = -1 };
	reading->reader = (struct reader){ .format = rules->format };
	if (rules->csv)
		reading->sheet = sheet_new(rules->sheet);
	if (origin->path == NULL)
		return;
	reading->fd = list_open(origin);
	if (fstat(reading->fd, &status) == 0 && S_ISREG(status.st_mode))
		reading->file_size = status.st_size;
}

static enum pull
next_record(struct reading *reading, struct span *record)
{
	const struct list_origin *origin = reading->origin;

	if (origin->path != NULL)
		return reader_next(&reading->reader, record);
	if (reading->reader.records == origin->count)
		return PULL_END;
	*record = span_of(origin->arguments[reading->reader.records++]);
	return PULL_READY;
}

static bool
is_blank(const struct reading *reading, struct span record)
{
	return reading->origin->path != NULL && reader_is_blank(&reading->reader, record);
}

static bool
goes_on(const struct reading *reading, struct span record)
{
	return reading->rules->joins_lines && record.size > 0 && !is_blank(reading, record) &&
	    is_blank(reading, (struct span){ record.data + record.size - 1, 1 });
}

/* Empties joined again before it returns PULL_READY, but leaves the bytes where they are. */
static enum pull
next_joined_record(struct reading *reading, struct span *record)
{
	struct text *joined = &reading->joined;
	enum pull pull;

	while ((pull = next_record(reading, record)) == PULL_READY && goes_on(reading, *record)) {
		text_add(joined, record->data, record->size);
		if (joined->size > MAX_RECORD_BYTES)
			return reader_refuse(&reading->reader, RECORD_TOO_LONG);
	}
	if (joined->size == 0 || pull == PULL_WAIT || pull == PULL_ERROR)
		return pull;
	if (pull == PULL_READY)
		text_add(joined, record->data, record->size);
	*record = text_span(joined);
	joined->size = 0;
	return PULL_READY;
}

/* Under a header, a row with a value too many or too few would put others under wrong names. */
static void
check_width(struct reading *reading, struct row *row)
{
	size_t count = count_strings(row->values);

	if (count > 1 && count == row->values.size)
		row->is_blank = true;
	if (count == reading->width || row->refusal != NULL)
		return;
	text_resize(&reading->refusal, 0);
	text_printf(&reading->refusal, "%s %" PRIu64 " has %zu field%s, and the header has %zu",
	    reading->origin->path != NULL ? reader_unit(&reading->reader) : "item",
	    reading->reader.records, count, count == 1 ? "" : "s", reading->width);
	row->refusal = reading->refusal.data;
}

static enum pull
next_split_row(struct reading *reading, struct row *row)
{
	struct span record;
	enum pull pull = next_joined_record(reading, &record);

	if (pull != PULL_READY)
		return pull;
	text_resize(&reading->values, 0);
	row->refusal = columns_add(&reading->values, record, reading->reader.format.columns);
	row->values = text_span(&reading->values);
	row->is_blank = is_blank(reading, record);
	if (reading->width > 0)
		check_width(reading, row);
	return PULL_READY;
}

static enum pull
next_sheet_row(struct reading *reading, struct row *row)
{
	struct span line;
	enum pull pull;

	while ((pull = sheet_next(reading->sheet, row, &reading->reader.error)) == PULL_WAIT) {
		if ((pull = next_record(reading, &line)) == PULL_READY)
			sheet_add_line(reading->sheet, line);
		else if (pull == PULL_END)
			sheet_end(reading->sheet);
		else
			break;
	}
	return pull;
}

/* Is the cell text?  A sum may have a currency sign or an exponent, but then it has digits. */
static bool
is_word(const char *cell)
{
	bool has_digit = strpbrk(cell, DIGITS) != NULL;
	char *end;

	(void)strtod(cell, &end);
	if (has_digit && *end == '\0')
		return false;
	for (; *cell != '\0'; cell++)
		if (isalpha((unsigned char)*cell) || (!has_digit && (unsigned char)*cell >= 0x80))
			return true;
	return false;
}

/* The sums that a spreadsheet has under some of its columns.  A row with other words is data. */
static bool
is_total(struct span values)
{
	if (strcasecmp(values.data, "total") != 0 && strcasecmp(values.data, "grand total") != 0)
		return false;
	for (const char *cell = values.data; next_string(values, &cell);)
		if (is_word(cell))
			return false;
	return memmem(values.data, values.size, "\0\0", 2) != NULL;
}

/* In a table, the cell that -E names may be followed by empty cells, or by sums. */
static bool
is_end_row(struct span values, const char *end_row)
{
	return strcmp(values.data, end_row) == 0 &&
	    (values.size == strlen(end_row) + count_strings(values) || is_total(values));
}

static void
trim_row(struct reading *reading, struct row *row)
{
	text_resize(&reading->trimmed, 0);
	columns_add_trimmed(&reading->trimmed, row->values, reading->rules->trim);
	row->values = text_span(&reading->trimmed);
}

static enum pull
next_row(struct reading *reading, struct row *row)
{
	const struct list_rules *rules = reading->rules;
	enum pull pull;

	if (reading->ended)
		return PULL_END;
	if (reading->reader.error.size > 0)
		return PULL_ERROR;
	if ((pull = (rules->csv ? next_sheet_row : next_split_row)(reading, row)) != PULL_READY)
		return pull;
	if (rules->end_row != NULL && is_end_row(row->values, rules->end_row)) {
		reading->ended = true;
		return PULL_END;
	}
	if (rules->trim.left || rules->trim.right)
		trim_row(reading, row);
	return PULL_READY;
}

/* Where several files were joined, the header of each is repeated among the rows. */
static bool
repeats_header(const struct reading *reading, const struct row *row)
{
	return reading->width > 1 && row->values.size == reading->header.size &&
	    memcmp(row->values.data, reading->header.data, row->values.size) == 0;
}

/* A heading, a title or a note fills only its first cell. */
static bool
is_lone_cell(const struct row *row)
{
	return row->values.size == strlen(row->values.data) + count_strings(row->values);
}

static enum pull
refuse_section(struct reading *reading, const char *heading, const char *advice)
{
	text_printf(&reading->reader.error,
	    "%s seems to begin a total, a note or another section; ", quoted(heading));
	text_printf(
	    &reading->reader.error, "to end the table there, add -E %s%s", quoted(heading), advice);
	return PULL_ERROR;
}

/*
 * In a sheet of sections, the table ends with its section.  Later sections are skipped, unless one
 * has the same first column and so may be more of the table.  In any other sheet a heading might be
 * a row with empty cells, so the user has to say.  Returns PULL_WAIT for a row that is skipped.
 */
static enum pull
check_section(struct reading *reading, const struct row *row)
{
	const char *first = row->values.data;
	bool follows_gap = reading->follows_gap, is_heading;

	reading->follows_gap = row->is_blank;
	if (reading->next_section.size > 0)
		return *first != '\0' && strcasecmp(first, reading->header.data) == 0 ?
		    refuse_section(reading, reading->next_section.data, "") :
		    PULL_WAIT;
	if (repeats_header(reading, row))
		return PULL_WAIT;
	if (is_total(row->values))
		return refuse_section(reading, first, "");
	if (row->is_blank || !is_lone_cell(row))
		return PULL_READY;
	is_heading = layout_is_heading(first);
	if (is_heading && sheet_has_sections(reading->sheet)) {
		text_puts(&reading->next_section, first);
		return PULL_WAIT;
	}
	if (reading->width > 1 && is_heading)
		return refuse_section(reading, first, "");
	if (reading->width > 1 && follows_gap && reading->has_rows && !reading->has_lone_cells)
		return refuse_section(reading, first, ", or else remove the empty row above it");
	reading->has_lone_cells = true;
	return PULL_READY;
}

enum pull
reading_next(struct reading *reading, struct row *row)
{
	enum pull pull;

	while ((pull = next_row(reading, row)) == PULL_READY && reading->width > 0 &&
	    reading->origin->path != NULL && (pull = check_section(reading, row)) == PULL_WAIT)
		continue;
	reading->has_rows |= pull == PULL_READY && reading->width > 0 && !row->is_blank;
	return pull;
}

/* A tab in the header makes the list a table, as in GNU parallel.  Otherwise tabs are text. */
static void
split_at_tabs(struct reading *reading, struct row *header)
{
	struct text *line = &reading->joined;

	if (reading->rules->csv || reading->reader.format.columns != NULL ||
	    strchr(header->values.data, '\t') == NULL)
		return;
	separator_parse(&reading->tab, "\t");
	reading->reader.format.columns = &reading->tab;
	text_puts(line, header->values.data);
	text_resize(&reading->values, 0);
	header->refusal = columns_add(&reading->values, text_span(line), &reading->tab);
	header->values = text_span(&reading->values);
	text_resize(line, 0);
}

enum pull
reading_header(struct reading *reading)
{
	struct row header;
	enum pull pull;

	do
		pull = reading_next(reading, &header);
	while (pull == PULL_READY && header.is_blank);
	if (pull != PULL_READY)
		return pull;
	split_at_tabs(reading, &header);
	if (header.refusal != NULL) {
		text_printf(&reading->reader.error, "in the header: %s", header.refusal);
		return PULL_ERROR;
	}
	columns_add_trimmed(&reading->names, header.values, (struct trim){ true, true });
	text_add(&reading->header, header.values.data, header.values.size);
	reading->width = count_strings(header.values);
	return PULL_READY;
}

double
reading_progress(const struct reading *reading)
{
	if (reading->file_size > 0)
		return (double)reading->reader.bytes / (double)reading->file_size;
	if (reading->origin->count > 0)
		return (double)reading->reader.records / (double)reading->origin->count;
	return 0;
}

void
reading_close(struct reading *reading)
{
	if (reading->fd > STDIN_FILENO)
		close(reading->fd);
	reader_free(&reading->reader);
	sheet_free(reading->sheet);
	text_free(&reading->tab.bytes);
	text_free(&reading->names);
	text_free(&reading->header);
	text_free(&reading->next_section);
	text_free(&reading->joined);
	text_free(&reading->values);
	text_free(&reading->trimmed);
	text_free(&reading->refusal);
}
