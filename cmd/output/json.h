/* The file of --json: a line for each job. */
#ifndef CMD_JSON_H
#define CMD_JSON_H

#include "output/record_file.h"

struct appended json_add(struct record_file *file, const struct job *job);

#endif
