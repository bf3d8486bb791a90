/* The file of --json: a line for each job. */
#ifndef CMD_JSON_H
#define CMD_JSON_H

#include "input/lists.h"
#include "output/record_file.h"

struct json_lines {
	struct record_file file;
	const struct options *options;
	struct template *template;
	const char *const *names; /* of the columns, or NULL */
	size_t name_count;
};

/* Exits if the file cannot be used. */
void json_lines_open(struct json_lines *lines, const struct options *options,
    struct template *template, const struct lists *lists);
void json_lines_start(
    struct json_lines *lines, const struct joblog *log); /* as record_file_start */
struct appended json_lines_add(struct json_lines *lines, const struct job *job);

#endif
