/* Decides when the user's keys go to the job, and notices when they have stopped it. */
#ifndef CMD_KEYBOARD_H
#define CMD_KEYBOARD_H

#include <sys/types.h>

#include "once/relay.h"

struct keyboard {
	int64_t interval_ms, due_ms; /* of the checks that are made while all is quiet */
};

/* What weft has to do about the job. */
enum keyboard_news {
	KEYBOARD_NOTHING,
	KEYBOARD_JOB_STOPPED,  /* by Ctrl-Z, or by a command that was typed to it */
	KEYBOARD_NEEDED,       /* the job waits for keys, and weft is in the background */
	KEYBOARD_GONE_FOR_GOOD /* it waits for keys, and the terminal has hung up */
};

/* Call it before each relay_write while the command runs, and by due_ms at the latest. */
enum keyboard_news keyboard_tend(
    struct keyboard *keyboard, struct relay *relay, pid_t command, bool had_traffic);

#endif
