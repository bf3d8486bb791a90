/*
 * The modes that a program switches by escape sequences, such as the second screen and reports of
 * the mouse.  One that is killed cannot switch them back, and the user's shell does not.
 */
#ifndef CMD_MODES_H
#define CMD_MODES_H

#include "common/text.h"

/* All zeros is a terminal in its usual state. */
struct modes {
	unsigned switched; /* a bit for each mode that is not as usual */
	char sequence[48]; /* what has come since an ESC, while it may be one that counts */
	size_t length;
	bool is_in_sequence;
};

void modes_follow(struct modes *modes, struct span output);
/* Adds the sequences that undo what the output has left switched. */
void modes_undo(struct modes *modes, struct text *output);

#endif
