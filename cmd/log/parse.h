/* Takes apart the lines of a job log of any version.  A line is changed in the process. */
#ifndef CMD_PARSE_H
#define CMD_PARSE_H

#include "job/result.h"
#include "log/format.h"

enum {
	COLUMN_SEQ = 0,
	COLUMN_START = 2,
	COLUMN_RECEIVE = 5,
	COLUMN_EXIT,
	COLUMN_SIGNAL,
	COLUMN_KIND = 9,
	COLUMN_CAUSE,
	COLUMN_ITEM,
	COLUMN_KEPT = 15,
	COLUMN_OCCURRENCE,
	COLUMN_LIMIT,
	COLUMN_REASON,
	COLUMN_COUNT
};

struct log_row {
	const char *columns[COLUMN_COUNT]; /* empty where its version has none, but Kept is 0 */
	uint64_t number;
	struct result result; /* only the kind and the cause */
	bool is_kept;
	const char *next_item; /* NULL after the last */
};

/* These return NULL, or why it is no log.  The first takes as much of a header as there is. */
const char *log_parse_start(struct span start);
const char *log_parse_header(char *line, int *version, struct text *signature);
/* These return false if the row is damaged. */
bool log_parse_row(char *line, int version, struct log_row *row);
bool log_parse_item(struct log_row *row, struct text *values); /* each then ends in a NUL */

#endif
