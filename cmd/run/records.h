/* All that is written about each job, apart from its output and its row in the log. */
#ifndef CMD_RECORDS_H
#define CMD_RECORDS_H

#include "output/json.h"
#include "output/results.h"
#include "output/results_table.h"

enum { RECORD_FILES = 2 };

struct records {
	struct results results;
	struct results_table table;
	struct record_file json;
	struct joblog *log;
};

/* What was added for one job.  All zeros is nothing. */
struct job_records {
	struct appended in[RECORD_FILES];
};

/* These two exit if a file cannot be used.  See record_file_start for when to call the second. */
void records_open(struct records *records, const struct options *options, struct template *template,
    const struct lists *lists);
/* For a committer whose jobs ran elsewhere, and have had their records there. */
void records_open_none(
    struct records *records, const struct options *options, struct template *template);
void records_start(struct records *records, struct joblog *log);
void records_end(struct records *records); /* removes their files beside the log */

/* The records are safely written once no reader is awaited, and records_error gives 0. */
struct job_records records_add(struct records *records, struct job *job);
int records_error(const struct records *records); /* of the JSON or the table, or 0 */
/* As record_file_reopen and record_file_withdraw. */
void records_reopen(struct records *records, const struct job_records *added);
void records_withdraw(struct records *records, const struct job_records *added);

/* These also cover the log, which can be a pipe too. */
void records_flush(struct records *records);
struct outlet *records_awaiting_reader(struct records *records); /* or NULL */
uint64_t records_written(const struct records *records);

int records_tidy(struct records *records); /* drops replaced rows from the table; -1 with errno */

#endif
