/* One list of the command line, read once from start to end as rows. */
#ifndef CMD_LIST_H
#define CMD_LIST_H

#include <sys/types.h>

#include "input/sheet.h"

struct list_origin {
	const char *path; /* "-" for stdin; NULL for arguments */
	char *const *arguments;
	size_t count;
	bool is_linked; /* it is paired with the list before it */
	int copy;       /* a file that is read in place of the path, or 0 */
};

/* How every list is read. */
struct list_rules {
	struct format format;
	bool csv;
	struct sheet_rules sheet;
	bool has_header;
	bool joins_lines;    /* a line that ends in a blank goes on in the next */
	const char *end_row; /* the row that ends a list, or NULL */
	struct trim {
		bool left, right;
	} trim;
};

struct reading {
	const struct list_origin *origin;
	const struct list_rules *rules;
	int fd;
	off_t file_size;
	struct reader reader;     /* which also has any error */
	struct sheet *sheet;      /* under --csv */
	struct separator tab;     /* the separator, if only the header shows it to be a tab */
	struct text names;        /* from the header; each ends in a NUL */
	size_t width;             /* the number of names */
	struct text header;       /* as it was written */
	struct text next_section; /* the heading that has ended the table, if one has */
	bool follows_gap, has_rows, has_lone_cells;
	struct text joined, values, trimmed, refusal;
	bool ended;
};

const char *list_name(const struct list_origin *origin); /* for a message, valid until the next */

/* These two exit with a message if it cannot be opened.  The first is for a list with a path. */
int list_open(const struct list_origin *origin);
void reading_open(
    struct reading *reading, const struct list_origin *origin, const struct list_rules *rules);
/* Takes the first row for the names.  After PULL_WAIT from either, poll fd and fill the reader. */
enum pull reading_header(struct reading *reading);
/* The row is valid until the next call. */
enum pull reading_next(struct reading *reading, struct row *row);
double reading_progress(const struct reading *reading); /* from 0 to 1, and 0 if unknown */
void reading_close(struct reading *reading);

#endif
