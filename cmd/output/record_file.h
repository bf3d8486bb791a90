/* A file that gets a record of each job ahead of its row in the log: the JSON, or the table. */
#ifndef CMD_RECORD_FILE_H
#define CMD_RECORD_FILE_H

#include "common/outlet.h"
#include "log/joblog.h"
#include "log/sidecar.h"

/* Where a record was put, and how to recognise it.  All zeros is none.  It is stored as it is. */
struct appended {
	uint64_t progress; /* log_progress before the job's row */
	uint64_t offset, size;
	char start[64];
};

struct record_file {
	const char *path; /* NULL for none */
	const struct options *options;
	struct template *template;
	const char *const *names; /* of the columns, or NULL */
	size_t name_count;
	struct outlet outlet;
	bool is_shared;         /* it is weft's own stdout or stderr */
	enum std_stream stream; /* which of the two, if it is shared */
	const struct joblog *log;
	struct sidecar pending; /* holds the latest struct appended, for a resume */
};

/* These exit if it cannot be used.  A path of NULL is none, and "-" is standard output. */
void record_file_open(struct record_file *file, const char *option, const char *path,
    const struct options *options, struct template *template, const struct lists *lists);
/*
 * Call it once nothing can refuse the run any more, and before joblog_renew.  It empties the file,
 * or else takes out the record of a job that the last run did not get to log.
 */
void record_file_start(
    struct record_file *file, const struct joblog *log, enum sidecar_kind kind, bool empties);
/* Takes the bytes, which are safe once the outlet's queue is empty and it has no error. */
struct appended record_file_add(struct record_file *file, struct spool *record);
/* To take a record out again, call the first before the log is cut back, and the second after. */
void record_file_reopen(struct record_file *file, const struct appended *record);
void record_file_withdraw(struct record_file *file, const struct appended *record);

#endif
