/*
 * Slurm and systemd stop a run by signalling all its processes, in no set order.  A job that
 * answers by exiting 0 then looks complete.  What gives such a shutdown away is that weft is
 * signalled and loses its supervisors at about the same time.  After either sign, the run is in
 * doubt for a moment.
 */
#ifndef CMD_SHUTDOWN_H
#define CMD_SHUTDOWN_H

#include <stdbool.h>
#include <stdint.h>

/* How far apart the signals of one shutdown may be. */
enum { SHUTDOWN_WINDOW_MS = 250 };

/*
 * How long weft stays after the last job has ended, in case its own signal is still on the way.
 * It never stays for longer than that job ran.
 */
enum { SHUTDOWN_LAST_WAIT_MS = 30 };

enum shutdown_sign { SIGN_SIGNAL = 1, SIGN_LOST_SUPERVISOR = 2 };

/* All zeros is no doubt. */
struct shutdown {
	unsigned signs;
	int64_t since_ms; /* when the first came */
};

/* Returns true if that makes it certain, which ends the doubt. */
bool shutdown_hear(struct shutdown *shutdown, enum shutdown_sign sign);
/* Drops a doubt that has run out.  Returns when to call again, or NEVER if there is none. */
int64_t shutdown_review(struct shutdown *shutdown, bool jobs_are_running);

#endif
