/*
 * The file into which a function writes a large value.  The keeper makes it, as large as the output
 * quota but without any pages, and its workers inherit it until one of them touches it.  Once that
 * task's processes are dead, the keeper seals the file, and it goes to the caller to be mapped.
 *
 * A kept worker lives on, so its file is collected after the task and it is sent a new one.
 *
 * Since the keeper holds the file too, the memory limit does not count it.  A cgroup would count
 * the pages that the task touches first, so there the keeper allocates them beforehand.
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

/* These two answer ORDER_ALLOCATE and ORDER_COLLECT. */
void value_file_allocate(const struct parent *parent);
void value_file_collect(struct parent *parent);

#endif
