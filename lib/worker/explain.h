/* exec gives one errno whether it is the program or its interpreter that cannot be had. */
#ifndef WORKER_EXPLAIN_H
#define WORKER_EXPLAIN_H

#include <stddef.h>

/*
 * After execvp has failed with error, writes a printable reason, or "" if error says it all.  Safe
 * after vfork.
 */
void explain_exec(const char *program, int error, char *why, size_t size);

#endif
