/* Finds where the rows of CSV end in the bytes of --pipe, by the survey and the parser of --csv. */
#ifndef CMD_ROW_ENDS_H
#define CMD_ROW_ENDS_H

#include "input/layout.h"
#include "input/reader.h"

/* How far the search has come, from the first byte that the reader has not handed out. */
struct row_search {
	size_t row;            /* where the next row begins */
	size_t line, searched; /* where the next line begins, and how far it is known to reach */
	bool is_open;          /* it begins between quotes */
};

struct row_ends {
	struct span delimiter; /* of lines; if it is empty, they end in LF, CRLF or CR */
	struct survey survey;
	uint64_t surveyed;       /* how far into the stream the survey has got */
	struct row_search ahead; /* the search for the survey's next line */
	uint64_t hint_end; /* of a first line such as sep=;, which goes with the row after it */
	bool is_surveyed, has_parser;
	struct cells cells;
};

/* The separator is NUL if it is to be found. */
void row_ends_init(struct row_ends *ends, char separator, struct span delimiter);
/*
 * The end of the next row, or 0 if that has not come, or the reader has been given an error.
 * A search may start again, from all zeros, at the end of any row.
 */
size_t row_ends_next(struct row_ends *ends, struct row_search *search, struct reader *reader);
void row_ends_free(struct row_ends *ends);

#endif
