/* Showing arbitrary bytes so that they stay data in a terminal, a shell or a log. */
#ifndef CMD_QUOTE_H
#define CMD_QUOTE_H

#include "common/text.h"

enum quoting {
	QUOTE_PORTABLE, /* any sh reads it back; unprintable bytes stay as they are */
	QUOTE_VISIBLE   /* unprintable and invisible ones are spelled out, in $'...' */
};

/* A backslash is doubled, and what the locale cannot print becomes \t, \n, \r or \ooo. */
void escape(struct text *out, struct span bytes);
/* Reads the escape at the start of a string, \xHH too.  Returns its length, or 0 if it is none. */
size_t unescape(const char *string, char *byte);
/* Adds a string with its escapes read.  Returns false if it had to copy an unknown one. */
bool unescape_all(struct text *out, const char *string);

/* Can each character be printed, and told by eye from the others? */
bool is_visible(struct span bytes);

/* One shell word, always in quotes. */
void quote(struct text *out, struct span bytes, enum quoting quoting);
/* An argument, in quotes only if it needs them. */
void quote_argument(struct text *out, const char *word, enum quoting quoting);
/* A command line, in which only the words that need it are quoted. */
void quote_command(struct text *out, const char *const *argv, enum quoting quoting);
/* For a message: visible, and cut short if it is long.  Valid until the next call. */
const char *quoted(const char *string);

#endif
