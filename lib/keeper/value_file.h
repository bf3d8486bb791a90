/*
 * The file into which a function writes a large value.  The keeper makes it, as large as the output
 * quota but without any pages, and its workers inherit it until one of them touches it.  Once that
 * task's processes are dead, the keeper seals the file, and it goes to the caller to be mapped.
 *
 * Since the keeper holds the file too, the memory limit does not count it.  A cgroup would, so in a
 * run with cgroups there is none, and values go through the pipe for records whatever their size.
 */
#ifndef KEEPER_VALUE_FILE_H
#define KEEPER_VALUE_FILE_H

#include "worker/parent.h"

/* Before a function's worker is forked.  If it fails, that worker does without. */
void value_file_open(struct parent *parent);
/*
 * After a function.  If its value is in the file, sends its last report with the file and returns
 * true.  Otherwise the report is still to be sent, and may have gained a value_error.
 */
bool value_file_report(struct parent *parent, struct report *report, size_t tail_size);

#endif
