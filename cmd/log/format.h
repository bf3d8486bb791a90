/* Writes the lines of a job log, and takes apart those of any version.  See weft-joblog(7). */
#ifndef CMD_FORMAT_H
#define CMD_FORMAT_H

#include "common/hash.h"
#include "job/job.h"
#include "options/options.h"

#define LOG_COLUMNS_1                                                                              \
	"Seq\tHost\tStarttime\tJobRuntime\tSend\tReceive\tExitval\tSignal\tCommand\tKind\tCause\tItem"
#define LOG_COLUMNS_2 LOG_COLUMNS_1 "\tTries\tCPUTime\tPeakMemory\tKept"
#define LOG_COLUMNS LOG_COLUMNS_2 "\tOccurrence\tLimit\tReason"
#define LOG_FORMAT "\tweft-joblog/"
#define LOG_MARK LOG_FORMAT "3 " /* followed by the signature */
#define LOG_HEADER LOG_COLUMNS LOG_MARK
#define LOG_NEXT_VALUE "\\,"
#define LOG_NEXT_ITEM "\\;"

enum { LOG_VERSION = 3 };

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
	const char *columns[COLUMN_COUNT]; /* empty if its version lacks them, but Kept is "0" */
	uint64_t number;
	weft_outcome result; /* only the kind, the cause and the start */
	bool is_kept;
	const char *next_item; /* NULL after the last */
};

/* A row whose job's output waits in LOG.kept. */
struct kept_row {
	uint64_t key;
	uint64_t flag_offset; /* of its Kept column in the log */
};

/* How far a log has come. */
struct log_position {
	uint64_t bytes, kept_rows;
};

/* Grows with each row that is added, and with each whose kept output is written at last. */
static inline uint64_t
log_progress(struct log_position position)
{
	return position.bytes - position.kept_rows;
}

static inline uint64_t
log_key(uint64_t number, const char *start_time)
{
	return span_hash(span_of(start_time)) + number;
}

/* Adds the row of a job, without its newline. */
void log_put_row(struct text *row, const struct job *job, const struct options *options,
    struct template *template, bool is_kept);
/* The columns ahead of Command, each followed by the separator.  host may be NULL. */
void log_put_figures(struct text *row, const struct job *job, const char *host, char separator);
/* Makes it the job of a row from another weft, which log_put_row repeats.  False if damaged. */
bool log_give_row(struct job *job, const char *row);
uint64_t log_key_of_job(const struct job *job); /* the key under which its output is kept */

/* Parsing changes the line.  These return NULL or why it is no log; start may be incomplete. */
const char *log_parse_start(struct span start);
const char *log_parse_header(char *line, int *version, struct text *signature);
/* These return false if the row is damaged. */
bool log_parse_row(char *line, int version, struct log_row *row);
bool log_parse_item(struct log_row *row, struct text *values); /* each then ends in a NUL */

#endif
