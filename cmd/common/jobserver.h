/* A client of make's jobserver.  Each running job but the first needs one of its tokens. */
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
int jobserver_fd(void); /* readable when there may be a token; -1 without a server */
/* Makes sure that the tokens go back on a fatal signal too.  Call it after the last fork. */
void jobserver_guard(void);
bool jobserver_cover(size_t jobs); /* takes tokens for that many jobs, without waiting */
void jobserver_keep(size_t jobs);  /* gives back the tokens that so many jobs do not need */

#endif
