#include "output/cell.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* How much of a cell is examined, to tell what a spreadsheet would make of it. */
enum { START_BYTES = 64 };

/* The last four are full-width forms of the others, which East Asian spreadsheets accept. */
static const char *const FORMULA_SIGNS[] = { "=", "+", "-", "@", "\xef\xbc\x9d", "\xef\xbc\x8b",
	"\xef\xbc\x8d", "\xef\xbc\xa0" };

static bool
is_number(const char *string)
{
	char *end;

	(void)strtod(string, &end);
	return end != string && end == string + strspn(string, "0123456789+-.eE") &&
	    end[strspn(end, " \r\n")] == '\0';
}

/* Spreadsheets pass over blanks and control characters.  A negative number is to stay a number. */
static bool
could_be_formula(struct span start, uint64_t size)
{
	char copy[START_BYTES + 1] = "";
	size_t seen = MIN(start.size, START_BYTES), at = 0;

	memcpy(copy, start.data, seen);
	while (at < seen && (unsigned char)copy[at] <= ' ')
		at++;
	if (seen < size && at + strlen(FORMULA_SIGNS[LENGTH(FORMULA_SIGNS) - 1]) > seen)
		return true;
	for (size_t i = 0; i < LENGTH(FORMULA_SIGNS); i++)
		if (has_prefix(copy + at, FORMULA_SIGNS[i]))
			return at + strlen(copy + at) < size || !is_number(copy + at);
	return false;
}

void
cell_double_quotes(struct text *row, struct span bytes)
{
	for (size_t at = 0, size; at < bytes.size; at += size) {
		const char *quote = memchr(bytes.data + at, '"', bytes.size - at);

		size = quote != NULL ? (size_t)(quote + 1 - bytes.data) - at : bytes.size - at;
		text_add(row, bytes.data + at, size);
		text_puts(row, quote != NULL ? "\"" : "");
	}
}

/* Any of the usual separators is quoted, since a spreadsheet may be set to split at all of them. */
static bool
needs_quotes(struct span cell)
{
	for (size_t i = 0; i < cell.size; i++)
		if ((unsigned char)cell.data[i] <= ' ' || is_in(cell.data[i], "\",;"))
			return true;
	return false;
}

void
cell_put(struct text *row, struct span cell)
{
	const char *quote = needs_quotes(cell) ? "\"" : "";

	text_puts(row, quote);
	text_puts(row, could_be_formula(cell, cell.size) ? "'" : "");
	cell_double_quotes(row, cell);
	text_puts(row, quote);
}

int
cell_put_spool(struct spool *row, struct spool *cell)
{
	struct spool passed = { 0 };
	struct text piece = { 0 };
	struct span bytes;
	char start[START_BYTES] = "";
	int result = spool_copy_start(cell, start, sizeof(start));
	bool is_guarded = could_be_formula(
	    (struct span){ start, (size_t)MIN(cell->size, sizeof(start)) }, cell->size);

	text_puts(&piece, is_guarded ? "\"'" : "\"");
	while (result == 0 && cell->size > 0 && (result = spool_peek(cell, &bytes)) == 0) {
		cell_double_quotes(&piece, bytes);
		spool_pass(cell, bytes.size, &passed);
		text_puts(&piece, cell->size == 0 ? "\"" : "");
		result = spool_add(row, text_span(&piece), SPOOL_FOR_NOW);
		text_resize(&piece, 0);
	}
	spool_rewind(cell, &passed);
	text_free(&piece);
	return result;
}
