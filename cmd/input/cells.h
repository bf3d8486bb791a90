/* Turns lines of CSV into rows of cells, through libcsv. */
#ifndef CMD_CELLS_H
#define CMD_CELLS_H

#include <csv.h>

#include "common/text.h"

#define QUOTE_NOT_CLOSED "a quoted field is not closed, or has a quote that is not doubled"

/* Where a row is, and what it looks like. */
struct shape {
	uint64_t line; /* the number of its first line, from 1 */
	size_t fields;
	size_t filled; /* those that are not empty */
	size_t extent; /* the number of the last field that is not empty */
};

enum row_state {
	ROW_WHOLE,
	ROW_OPEN,    /* a quoted field goes on in the next line */
	ROW_GARBLED, /* text follows a closing quote, but the row has ended with its line */
	ROW_LOST     /* its end cannot be found, so no more can be read */
};

struct cells {
	struct csv_parser parser;
	enum row_state state;
	uint64_t lines;
	size_t bytes; /* of the row, as it was written */
	struct shape shape;
	/* Each ends in a NUL.  Past MAX_FIELDS one is kept, so that a copy is refused as well. */
	struct text values;
};

void cells_init(struct cells *cells, char separator, bool keeps_blanks);
/* The line has no NUL.  It begins a new row unless the state is ROW_OPEN. */
enum row_state cells_add_line(struct cells *cells, struct span line);
/* Tests quickly that the line is a whole row.  After false it still may be, and must be parsed. */
bool cells_is_surely_row(const struct cells *cells, struct span line);
void cells_forget_row(struct cells *cells); /* the next line begins a new one, whatever the state */
void cells_free(struct cells *cells);

#endif
