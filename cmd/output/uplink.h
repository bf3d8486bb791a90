/*
 * What a node sends its launcher, through the standard output of srun.  srun cuts each task's
 * output into lines wherever it likes, mixes those of all tasks, and labels each with its task's
 * number. So newlines mean nothing here, and the launcher joins each node's lines into frames
 * again.
 */
#ifndef CMD_UPLINK_H
#define CMD_UPLINK_H

#include "job/job.h"

enum uplink_part {
	UPLINK_OUT = STREAM_OUT,
	UPLINK_ERR = STREAM_ERR,
	UPLINK_ROW,      /* of the job whose output came before it; empty if that job runs on */
	UPLINK_MESSAGE,  /* a line for stderr that is of no job */
	UPLINK_SNAPSHOT, /* what output/live.c would write */
	UPLINK_END,      /* the exit status, a space, and how many old failures stand */
	UPLINK_PARTS
};

struct frame {
	enum uplink_part part;
	struct text bytes;
	enum { FRAME_NONE, FRAME_BEGUN, FRAME_WHOLE } state;
};

void frame_put(struct text *to, enum uplink_part part, struct span bytes);
/* Adds a node's next line, without label and newline.  FRAME_NONE means that it is of no frame. */
void frame_add_line(struct frame *frame, struct span line);
/* Takes srun's label off a line, and returns the task's number; or UINT64_MAX if it has none. */
uint64_t take_label(struct span *line);

void uplink_open(void);
bool uplink_is_open(void);
void uplink_send(enum uplink_part part, struct span bytes);
/* Sends and empties the job's unwritten output.  A row must follow. */
void uplink_send_output(struct job *job);

#endif
