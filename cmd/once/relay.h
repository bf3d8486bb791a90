/* The job's pseudo-terminal, and the bytes between it and the user's terminal. */
#ifndef CMD_RELAY_H
#define CMD_RELAY_H

#include <poll.h>

#include "once/console.h"
#include "once/modes.h"

enum { RELAY_POLL_COUNT = 2 };

struct relay {
	struct console console;
	int master;             /* -1 if weft is not at a terminal */
	int slave, probe;       /* the job's side, and the same without blocking */
	struct termios initial; /* the settings with which each try begins */
	struct text keys, output;
	struct modes modes;
	bool is_input;        /* the terminal is weft's standard input */
	bool is_alone;        /* weft is in no pipeline, so no other program should want the keys */
	bool has_passed_keys; /* the caller clears this */
	int typed_signal;     /* SIGINT or SIGQUIT, if its key was passed on in this try; or 0 */
	bool is_mid_line;     /* the output so far does not end in a newline */
};

/* Returns false if weft is not at a terminal.  The other calls are then not to be made. */
bool relay_open(struct relay *relay);
void relay_begin_try(struct relay *relay);
void relay_resize(const struct relay *relay);

/* Does the job wait for keys, or has it prepared for them? */
bool relay_is_asked_for_keys(const struct relay *relay);
void relay_take_keys(struct relay *relay); /* until console_give_back */

void relay_events(const struct relay *relay, struct pollfd events[RELAY_POLL_COUNT]);
/* Neither waits.  The first returns whether there was anything to read on either side. */
bool relay_read(struct relay *relay, const struct pollfd events[RELAY_POLL_COUNT]);
void relay_write(struct relay *relay);
/* Passes on the job's output.  Returns false while the terminal has yet to take some. */
bool relay_drain(struct relay *relay);

#endif
