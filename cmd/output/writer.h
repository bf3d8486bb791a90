/* All that weft prints during a run, to stdout and stderr, in one queue that never blocks long. */
#ifndef CMD_WRITER_H
#define CMD_WRITER_H

#include "log/undo.h"

/* What becomes of jobs' output on a once-only stream; see writer_prepare_resume. */
enum write_mode {
	WRITE_ALL,
	WRITE_PREVIEW, /* it is written; what goes to a file is handed back as well */
	WRITE_NONE     /* it is handed back instead */
};

void writer_open(void);
/*
 * For a run that can be resumed: output that cannot be written is handed back to its job, to be
 * kept, instead of being dropped.  With whole_jobs, files and pipes also become once-only streams,
 * which must get each job's output exactly once over all the runs of a batch.
 */
void writer_prepare_resume(struct undo *undo, bool whole_jobs);
void writer_use_undo(struct undo *undo); /* another log's from here on, or none */
/* For a node: all the output of jobs is handed back, and weft's own lines are forwarded. */
void writer_serve_node(void (*forward)(struct span line));
bool writer_is_once_only(enum std_stream stream);
bool writer_is_pipe(enum std_stream stream);
bool writer_can_withdraw(enum std_stream stream); /* can written output be cut off again? */
void writer_restrict(enum write_mode mode);       /* for good; a write error sets WRITE_NONE */
enum write_mode writer_mode(void);

/* What cannot be written goes to owner, which must outlive these bytes.  NULL is weft itself. */
void writer_write(enum std_stream stream, struct span bytes, struct unwritten *owner);
void writer_move(enum std_stream stream, struct spool *spool, struct unwritten *owner);
bool writer_is_mid_line(void);
void writer_end_line(void); /* ends a line that a job has left open where stderr leads */
void writer_write_line(enum std_stream stream, struct span line); /* ends an open line first */
/* For a caller that writes a line directly, ahead of the queue: must it first end an open line? */
bool writer_yield_line(enum std_stream stream);
/* A line of weft's own on stderr, with its name in front. */
#define writer_say(...) writer_remark(NULL, __VA_ARGS__)
/* The same for a line about a job, which is written or handed back with that job's output. */
void writer_remark(struct unwritten *owner, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/* Shows a line on the terminal until the next output, unless that would disturb any. */
void writer_show_status(const char *line);
bool writer_status_shown(void);
void writer_hide_status(void);

void writer_flush(uint64_t position); /* writes up to position, for a few milliseconds at most */
int writer_waiting_fd(void);          /* to poll for POLLOUT; -1 when the queue is empty */
bool writer_awaits_reader(void);      /* the next bytes are for a pipe or a terminal */
uint64_t writer_backlog(void);        /* bytes */
/* Stops waiting for the reader of the next bytes, whose stream then has the error ECANCELED. */
void writer_give_up(void);
void writer_break(enum std_stream stream, int error); /* nothing more is written to it */
int writer_error(enum std_stream stream);             /* the errno that broke it, or 0 */
bool writer_reader_has_left(void);

/* Positions in the queue: of its end, and of the next byte to be dealt with. */
uint64_t writer_queued(void);
uint64_t writer_retired(void);

#endif
