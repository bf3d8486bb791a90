/* Reads a table for --csv, as a spreadsheet saves it.  It is given lines, and gives back rows. */
#ifndef CMD_SHEET_H
#define CMD_SHEET_H

#include "input/reader.h"

struct sheet_rules {
	char separator;      /* or NUL, if it is to be found */
	bool has_header;     /* if so, the header is the first row to come back */
	bool keeps_blanks;   /* around a field that is not quoted */
	const char *command; /* its words, which may hold names from the header; or NULL */
};

struct sheet;

struct sheet *sheet_new(struct sheet_rules rules);
/* After PULL_WAIT, give it one line, which has no NUL, or the end. */
void sheet_add_line(struct sheet *sheet, struct span line);
void sheet_end(struct sheet *sheet);
/* The row is valid until the next call.  PULL_ERROR is final, and adds its reason to error. */
enum pull sheet_next(struct sheet *sheet, struct row *row, struct text *error);
bool sheet_has_sections(const struct sheet *sheet); /* the header is in a section such as [Data] */
void sheet_free(struct sheet *sheet);

#endif
