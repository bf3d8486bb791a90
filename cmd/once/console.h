/* The user's terminal. */
#ifndef CMD_CONSOLE_H
#define CMD_CONSOLE_H

#include <termios.h>

#include "common/text.h"

struct console {
	int fd;          /* -1 if there is none, or once it has hung up */
	unsigned device; /* by which it is known under any name */
	bool is_taken;   /* weft has changed its settings, and reads every key */
	struct termios saved, raw;
};

/* Finds it among the standard streams.  Returns false if none of them is a terminal. */
bool console_open(struct console *console);
bool console_is(const struct console *console, int fd);
bool console_is_foreground(const struct console *console);
/* Is it as a shell leaves it for a command, and so in use by no pager or password prompt? */
bool console_is_plain(const struct console *console, struct termios *settings);
bool console_has_line(const struct console *console); /* it is plain, and a line has been typed */
bool console_adds_returns(const struct console *console); /* it turns LF into CR and LF */

/* Adds to keys what was typed until then.  Output is left alone, unless raw_output is set. */
void console_take(struct console *console, bool raw_output, struct text *keys);
void console_give_back(struct console *console);

#endif
