/*
 * What a node sends its launcher, through the standard output of srun.  srun mixes the output of
 * its tasks, but never splits a line of less than 1,024 bytes.  So a message is cut into frames,
 * which are such lines, and the launcher puts each node's together again.
 */
#ifndef CMD_UPLINK_H
#define CMD_UPLINK_H

#include "job/job.h"

enum { MAX_FRAME_BYTES = 1000 }; /* with its newline */

enum uplink_part {
	UPLINK_OUT = STREAM_OUT,
	UPLINK_ERR = STREAM_ERR,
	UPLINK_ROW,      /* of the job whose output came before it; empty if that job runs on */
	UPLINK_SNAPSHOT, /* what output/live.c would write */
	UPLINK_END,      /* the exit status, a space, and how many old failures stand */
	UPLINK_PARTS
};

struct frame {
	uint64_t node;
	enum uplink_part part;
	bool is_last; /* of its message */
	struct span bytes;
};

/* Adds a line with as many of the frame's bytes as fit, and takes those off the frame. */
void frame_put(struct text *lines, struct frame *frame);
/* Finds the frame in a line without its newline, if there is one.  Its bytes replace the line's. */
bool frame_parse(struct text *line, struct frame *frame);

void uplink_open(uint64_t node);
bool uplink_is_open(void);
void uplink_send(enum uplink_part part, struct span bytes); /* the last part of a message */
/* Sends and empties the job's unwritten output.  A row must follow. */
void uplink_send_output(struct job *job);

#endif
