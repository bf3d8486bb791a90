/* The caller's stdio and C++ streams, as tasks inherit them. */
#ifndef WORKER_STDIO_H
#define WORKER_STDIO_H

/* Empties the buffers.  Otherwise output would appear twice, and input would be rewound at exit. */
void stdio_purge(void);

/* Has the streams on fd pass on each whole line at once, so that a crash cannot take it along. */
void stdio_pass_lines(int fd);

/*
 * Writes out what a task has left in buffers.  Returns 0, or an errno if some of its output was
 * lost, now or earlier.  Standard error does not count.
 */
int stdio_flush(void);

#endif
