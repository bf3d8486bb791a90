/* LOG.undo: how to take out of the output files what a resume will print again. */
#ifndef CMD_UNDO_H
#define CMD_UNDO_H

#include "common/hash.h"
#include "log/joblog.h"
#include "log/sidecar.h"

enum { UNDO_MAX_PIECE = 128 << 10 }; /* in one write */

/* The kinds of bytes that are written.  A tail has the last kind of which it holds any. */
enum writing {
	WRITING_MESSAGE, /* weft's own, which a resume cuts off if it can */
	WRITING_OUTPUT,  /* a job's, which stays once that job has its row */
	WRITING_PREVIEW  /* output that is also kept, and so always cut off */
};

/*
 * The end of an output file that no row of the log accounts for yet, and how to recognise it later.
 * All zeros is none.  This struct is stored in the file as it is.
 */
struct tail {
	uint64_t inode, offset;
	struct digest before; /* of the bytes just ahead of it */
	struct digest bytes;
	uint64_t has_output; /* of a job, and not only weft's messages */
};

struct undo {
	struct sidecar file;
	const struct joblog *log;
	struct {
		bool is_file;
		enum std_stream tail; /* stderr shares stdout's tail if they are one file */
		int reader;
		struct text path;
	} streams[STREAMS];
	struct tail tails[STREAMS];
	enum writing most_lasting; /* the last kind that the tails hold */
	struct text record;
	int error; /* the errno that kept output from being written */
};

/* Repairs what the last run left, or exits with a message.  Records nothing unless it is wanted. */
void undo_open(struct undo *undo, const struct joblog *log, bool is_wanted);
/* Call these before and after each write.  After -1 with errno, the write must not be made. */
int undo_prepare(
    struct undo *undo, enum std_stream stream, struct span bytes, enum writing writing);
void undo_confirm(struct undo *undo, enum std_stream stream, struct span written);

bool undo_awaits_row(const struct undo *undo); /* has a job's output been written without one? */
/* Accepts the tails as a part of the output, and copies them out for undo_reopen. */
void undo_commit(struct undo *undo, struct tail tails[STREAMS]);
/* Makes committed tails current again.  Call it before the log is cut back to the position. */
void undo_reopen(struct undo *undo, const struct tail tails[STREAMS], struct log_position position);
/*
 * Cuts the tails off, and puts their bytes in front of what is unwritten, unless that is NULL.
 * Returns the name of a file in which output has to stay, or NULL.
 */
const char *undo_withdraw(struct undo *undo, struct unwritten *unwritten);
/* The same, but a file that has only had messages keeps them. */
const char *undo_withdraw_output(struct undo *undo, struct unwritten *unwritten);
void undo_close(struct undo *undo, bool will_resume);

#endif
