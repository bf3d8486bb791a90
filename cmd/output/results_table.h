/* --results FILE.csv or FILE.tsv: a row for each job, with its values, status and output. */
#ifndef CMD_RESULTS_TABLE_H
#define CMD_RESULTS_TABLE_H

#include "output/record_file.h"

struct results_table {
	struct record_file file;
	char separator;
	size_t width;    /* how many cells hold values; SIZE_MAX until the first job tells */
	bool has_header; /* used only if it is no regular file */
};

/* These two exit if the file cannot be used.  The second is called as record_file_start is. */
void results_table_open(struct results_table *table, const struct options *options,
    struct template *template, const struct lists *lists);
void results_table_start(struct results_table *table, const struct joblog *log);
struct appended results_table_add(struct results_table *table, struct job *job);
/* After a resume, drops the rows of jobs that have run again.  Returns -1 with errno. */
int results_table_drop_replaced(struct results_table *table, const struct history *history);

#endif
