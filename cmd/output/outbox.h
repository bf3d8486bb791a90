/* All that weft prints during a run, to stdout and stderr, in one queue that never blocks long. */
#ifndef CMD_OUTBOX_H
#define CMD_OUTBOX_H

#include "output/spool.h"

enum stream { STREAM_OUT, STREAM_ERR, STREAMS };

void outbox_open(void);
void outbox_write(enum stream stream, struct span bytes);
void outbox_move(enum stream stream, struct spool *spool);
void outbox_end_line(void); /* where stderr leads, if a job has left one open */
/* A line of weft's own on stderr, with its name in front. */
void outbox_say(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Shows a line on the terminal until the next output, unless that would disturb any. */
void outbox_show_status(const char *line);
bool outbox_status_shown(void);
void outbox_hide_status(void);

void outbox_flush(void);       /* for a few milliseconds at most */
int outbox_waiting_fd(void);   /* to poll for POLLOUT; -1 when the queue is empty */
uint64_t outbox_backlog(void); /* bytes */
/* Drops what the stream at the head of the queue has yet to write, now and later. */
void outbox_give_up(void);
int outbox_error(enum stream stream); /* the errno that broke it, or 0 */

/* A position in the queue, and what became of the bytes before it. */
uint64_t outbox_mark(void);
bool outbox_passed(uint64_t mark);
bool outbox_lost(enum stream stream, uint64_t mark);

#endif
