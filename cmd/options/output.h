/* The options that say how jobs' output is printed, and those of the job log. */
#ifndef CMD_OUTPUT_H
#define CMD_OUTPUT_H

#include "options/table.h"

enum grouping { GROUP_BY_JOB, GROUP_BY_LINE, GROUP_NOT };
enum resume { RESUME_NOT, RESUME_UNFINISHED, RESUME_FAILED };

struct output_options {
	enum grouping grouping;
	bool keep_order, tag, bar, progress;
	bool prints_commands, traces; /* -v and -t */
	struct text tag_string;
	const char *results, *json, *joblog;
	const char *output; /* the path of --output, or NULL */
	const char *status; /* the log to report on, instead of running anything */
	bool lists_failed;
	bool has_table; /* --results names a .csv or .tsv file */
	enum resume resume;
	bool accepts_changes;
};

extern const struct option_row OUTPUT_ROWS[];

void output_options_finish(const struct output_options *options);
/* Does the jobs' standard output go to weft's? */
bool output_options_print_stdout(const struct output_options *options, bool command_has_out);

#endif
