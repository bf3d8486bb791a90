/*
 * The reader has already found the lines, so libcsv is told that a NUL ends them.  One that comes
 * back inside a field was a line break, however the file spelled it.
 */
#include "input/cells.h"

#include <string.h>

#include "input/reader.h"

enum { OPTIONS = CSV_STRICT | CSV_REPALL_NL, GROWTH_BYTES = 64 << 10 };

static int
is_nul(unsigned char byte)
{
	return byte == '\0';
}

static int
is_never(unsigned char byte)
{
	(void)byte;
	return false;
}

void
cells_init(struct cells *cells, char separator, bool keeps_blanks)
{
	*cells = (struct cells){ 0 };
	csv_init(&cells->parser, OPTIONS);
	csv_set_delim(&cells->parser, (unsigned char)separator);
	csv_set_term_func(&cells->parser, is_nul);
	csv_set_blk_size(&cells->parser, GROWTH_BYTES);
	if (keeps_blanks)
		csv_set_space_func(&cells->parser, is_never);
}

static void
add_field(void *data, size_t size, void *context)
{
	struct cells *cells = context;
	char *bytes = data;

	for (size_t i = 0; i < size; i++)
		if (bytes[i] == '\0')
			bytes[i] = '\n';
	if (cells->shape.fields++ <= MAX_FIELDS) {
		text_add(&cells->values, bytes, size);
		text_putc(&cells->values, '\0');
	}
	if (size > 0) {
		cells->shape.filled++;
		cells->shape.extent = cells->shape.fields;
	}
}

static void
end_row(int byte, void *context)
{
	(void)byte;
	((struct cells *)context)->state = ROW_WHOLE;
}

/* Returns how many bytes libcsv took. */
static size_t
parse(struct cells *cells, const char *bytes, size_t size, unsigned char options)
{
	size_t taken;

	csv_set_opts(&cells->parser, options);
	taken = csv_parse(&cells->parser, bytes, size, add_field, end_row, cells);
	if (taken < size && csv_error(&cells->parser) != CSV_EPARSE)
		checked(NULL);
	return taken;
}

/*
 * A quote in a field that did not begin with one, as in 5" disk, is text.  Only that is let pass,
 * since a lenient libcsv would answer a stray closing quote by swallowing the rows that follow.
 */
static bool
parse_line(struct cells *cells, struct span line)
{
	size_t at = 0;

	while ((at += parse(cells, line.data + at, line.size - at, OPTIONS)) < line.size) {
		if (cells->parser.quoted)
			return false;
		at += parse(cells, line.data + at, 1, OPTIONS & ~CSV_STRICT);
	}
	return parse(cells, "", 1, OPTIONS) == 1;
}

/*
 * A field that is left open has an odd number of quotes.  So in a line with an even number, such a
 * field would have to begin at an even-numbered quote, which would then follow a separator.
 */
bool
cells_is_surely_row(const struct cells *cells, struct span line)
{
	const char *end = line.data + line.size, separator = (char)cells->parser.delim_char;
	bool is_second = false;

	for (const char *at = line.data; (at = memchr(at, '"', (size_t)(end - at))) != NULL; at++) {
		const char *start = at;

		if (is_second) {
			while (start[-1] != separator && (start[-1] == ' ' || start[-1] == '\t'))
				start--;
			if (start[-1] == separator)
				return false;
		}
		is_second = !is_second;
	}
	return !is_second;
}

static bool
has_paired_quotes(struct span line)
{
	size_t quotes = 0;

	for (size_t i = 0; i < line.size; i++)
		quotes += line.data[i] == '"';
	return quotes % 2 == 0;
}

enum row_state
cells_add_line(struct cells *cells, struct span line)
{
	if (cells->state == ROW_LOST)
		return ROW_LOST;
	cells->lines++;
	if (cells->state != ROW_OPEN) {
		cells->shape = (struct shape){ .line = cells->lines };
		cells->bytes = 0;
		text_resize(&cells->values, 0);
	}
	cells->state = ROW_OPEN;
	cells->bytes += line.size + 1;
	if (!parse_line(cells, line)) {
		csv_fini(&cells->parser, NULL, NULL, NULL);
		cells->state = cells->shape.line == cells->lines && has_paired_quotes(line) ?
		    ROW_GARBLED :
		    ROW_LOST;
	} else if (cells->state == ROW_OPEN && cells->bytes > MAX_RECORD_BYTES) {
		cells->state = ROW_LOST;
	}
	return cells->state;
}

void
cells_forget_row(struct cells *cells)
{
	csv_fini(&cells->parser, NULL, NULL, NULL);
	cells->state = ROW_WHOLE;
}

void
cells_free(struct cells *cells)
{
	csv_free(&cells->parser);
	text_free(&cells->values);
}
