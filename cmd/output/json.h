/* The file of --json: a line for each job. */
#ifndef CMD_JSON_H
#define CMD_JSON_H

#include "job/job.h"
#include "options/options.h"

struct json_lines {
	const struct options *options;
	struct template *template;
	const char *const *names; /* of the columns, or NULL */
	size_t name_count;
	int fd;                 /* -1 without --json */
	int error;              /* after which nothing more is written */
	bool is_shared;         /* with the jobs' output, so that the lines go through the writer */
	enum std_stream stream; /* in which they then go */
};

/* Exits if the file cannot be used. */
void json_lines_open(struct json_lines *lines, const struct options *options,
    struct template *template, const struct lists *lists);
/* Once nothing can refuse the run: empties the file, unless this is a resume.  -1 with errno. */
int json_lines_start(struct json_lines *lines, const struct options *options);
void json_lines_write(struct json_lines *lines, const struct job *job);
void json_lines_close(struct json_lines *lines);

#endif
