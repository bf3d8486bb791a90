/* The client's side of make's jobserver.  A token is leave to run one job more than the first. */
#ifndef CMD_JOBSERVER_H
#define CMD_JOBSERVER_H

#include "common/text.h"

struct make_flags {
	struct text auth; /* "R,W" or "fifo:PATH"; empty if there is no server */
	int slots;        /* from -j, or 0 */
	bool is_dry;      /* -n, -q or -t, under which make runs a recipe only if it has a + */
};

struct make_flags make_flags_parse(const char *flags);

/* Joins the server that auth names, if it is in reach, until weft ends. */
bool jobserver_join(const char *auth);
int jobserver_fd(void); /* readable when there may be a token; -1 unless one was joined */
/* Sees that the tokens go back on a fatal signal too.  Call it after the last fork. */
void jobserver_guard(void);
bool jobserver_cover(size_t jobs); /* takes the tokens for so many, if it can without waiting */
void jobserver_keep(size_t jobs);  /* gives back all but those */

#endif
