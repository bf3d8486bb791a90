/* All that weft prints during a run, to stdout and stderr, in one queue that never blocks long. */
#ifndef CMD_OUTBOX_H
#define CMD_OUTBOX_H

#include "log/undo.h"

/* What becomes of jobs' output on a guarded stream. */
enum passage {
	PASSAGE_OPEN,
	PASSAGE_PREVIEW, /* it is written; what goes to a file is handed back as well */
	PASSAGE_CLOSED   /* it is handed back instead */
};

void outbox_open(void);
/*
 * For a run that can be resumed: what cannot be written is handed back, and not dropped.  With
 * whole_jobs, files and pipes are also guarded: they are to get each job's output just once.
 */
void outbox_prepare_resume(struct undo *undo, bool whole_jobs);
bool outbox_is_guarded(enum stream stream);
void outbox_restrict(enum passage passage); /* it never widens again; a write error closes it */
enum passage outbox_passage(void);

/* The owner is told of what is not written, until a later mark has passed.  NULL is weft itself. */
void outbox_write(enum stream stream, struct span bytes, struct shortfall *owner);
void outbox_move(enum stream stream, struct spool *spool, struct shortfall *owner);
void outbox_end_line(void); /* where stderr leads, if a job has left one open */
/* A line of weft's own on stderr, with its name in front. */
void outbox_say(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* The same, about a job, with whose output it belongs. */
void outbox_remark(struct shortfall *owner, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/* Shows a line on the terminal until the next output, unless that would disturb any. */
void outbox_show_status(const char *line);
bool outbox_status_shown(void);
void outbox_hide_status(void);

void outbox_flush(uint64_t mark); /* up to there, and for a few milliseconds at most */
int outbox_waiting_fd(void);      /* to poll for POLLOUT; -1 when the queue is empty */
bool outbox_awaits_reader(void);  /* and not just a file */
uint64_t outbox_backlog(void);    /* bytes */
/* Breaks the stream at the head of the queue, with ECANCELED. */
void outbox_give_up(void);
int outbox_error(enum stream stream); /* the errno that broke it, or 0 */
bool outbox_reader_has_left(void);

/* Positions in the queue: of its end, and of the next byte to be dealt with. */
uint64_t outbox_mark(void);
uint64_t outbox_reached(void);

#endif
