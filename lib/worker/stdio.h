/* The caller's stdio and C++ streams, as tasks inherit them. */
#ifndef WORKER_STDIO_H
#define WORKER_STDIO_H

/* Output would appear twice, and input would be rewound under the caller. */
void streams_purge(void);

/* Has the streams on fd pass on each whole line at once, so that a crash cannot take it along. */
void streams_pass_lines(int fd);

/*
 * Writes out what a task has left in buffers.  Returns 0, or an errno if some of its output was
 * lost, now or earlier.  Standard error does not count.
 */
int streams_flush(void);

#endif
