/*
 * Slurm and systemd stop a run by signalling all its processes, in no set order.  A job that
 * answers by exiting 0 then looks complete.  Such a shutdown has two signs, which come at about the
 * same time: weft gets a signal, and the library loses its supervising processes.  After either
 * sign, batch.c waits a moment for the other before it writes or logs any more.
 */
#ifndef CMD_SHUTDOWN_H
#define CMD_SHUTDOWN_H

/* How far apart the signals of one shutdown may be. */
enum { SHUTDOWN_WINDOW_MS = 250 };

/*
 * How long weft stays after the last job has ended, in case its own signal is still on the way.
 * It never stays for longer than that job ran.
 */
enum { SHUTDOWN_LAST_WAIT_MS = 30 };

/* How long a killed supervisor may take to end its job, which it does before it is seen to go. */
enum { SHUTDOWN_SWEEP_MS = 1000 };

enum shutdown_sign { SIGN_SIGNAL = 1, SIGN_LOST_SUPERVISOR = 2 };

#endif
