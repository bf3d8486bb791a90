/* All that weft prints during a run, to stdout and stderr, in one queue that never blocks long. */
#ifndef CMD_WRITER_H
#define CMD_WRITER_H

#include "log/undo.h"

/* What becomes of jobs' output on a once-only stream. */
enum write_mode {
	WRITE_ALL,
	WRITE_PREVIEW, /* it is written; what goes to a file is handed back as well */
	WRITE_NONE     /* it is handed back instead */
};

void writer_open(void);
/*
 * For a run that can be resumed: what cannot be written is handed back, and not dropped.  With
 * whole_jobs, files and pipes are also once-only: they are to get each job's output just once.
 */
void writer_prepare_resume(struct undo *undo, bool whole_jobs);
bool writer_is_once_only(enum std_stream stream);
bool writer_is_pipe(enum std_stream stream);
bool writer_can_withdraw(enum std_stream stream); /* what it writes to a once-only stream? */
void writer_restrict(enum write_mode mode); /* it never widens again; a write error closes it */
enum write_mode writer_mode(void);

/* The owner is told of what is not written, until a later mark has passed.  NULL is weft itself. */
void writer_write(enum std_stream stream, struct span bytes, struct unwritten *owner);
void writer_move(enum std_stream stream, struct spool *spool, struct unwritten *owner);
bool writer_is_mid_line(void);
void writer_end_line(void); /* where stderr leads, if a job has left one open */
void writer_write_line(enum std_stream stream, struct span line); /* after ending an open one */
/* For a line that the caller writes ahead of the queue.  Must it first end an open one? */
bool writer_yield_line(enum std_stream stream);
/* A line of weft's own on stderr, with its name in front. */
#define writer_say(...) writer_remark(NULL, __VA_ARGS__)
/* The same, about a job, with whose output it belongs. */
void writer_remark(struct unwritten *owner, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/* Shows a line on the terminal until the next output, unless that would disturb any. */
void writer_show_status(const char *line);
bool writer_status_shown(void);
void writer_hide_status(void);

void writer_flush(uint64_t mark); /* up to there, and for a few milliseconds at most */
int writer_waiting_fd(void);      /* to poll for POLLOUT; -1 when the queue is empty */
bool writer_awaits_reader(void);  /* and not just a file */
uint64_t writer_backlog(void);    /* bytes */
/* Breaks the stream at the head of the queue, with ECANCELED. */
void writer_give_up(void);
int writer_error(enum std_stream stream); /* the errno that broke it, or 0 */
bool writer_reader_has_left(void);

/* Positions in the queue: of its end, and of the next byte to be dealt with. */
uint64_t writer_mark(void);
uint64_t writer_reached(void);

#endif
