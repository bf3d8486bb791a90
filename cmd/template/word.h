/* A word of the command: fixed text, with holes where its placeholders stood. */
#ifndef CMD_WORD_H
#define CMD_WORD_H

#include "template/edit.h"
#include "template/placeholder.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"
#define NAME_BYTES LETTERS DIGITS

/* How a hole in a script was typed.  It is compiled to stand between double quotes. */
struct hole_quotes {
	char quote;                  /* that was open, or NUL */
	unsigned char before, after; /* how many bytes of quotes were added on each side */
	bool is_uncertain;           /* some shell may see other quotes there than weft does */
};

struct hole {
	size_t at;
	struct placeholder placeholder;
	struct edit *edit; /* or NULL */
	bool repeats;      /* the text around it is written once for every value */
	size_t from, to;   /* the offsets of that text */
	struct hole_quotes quotes;
};

struct word {
	struct text text;
	struct hole *holes;
	size_t count;
};

/* Adds what a hole for an item makes of a value. */
void hole_fill(const struct hole *hole, const char *value, struct text *out);

void word_parse(struct word *word, const char *string, struct syntax syntax);
void word_add_hole(struct word *word, struct placeholder placeholder);
/* Makes the text from an offset on repeat, with the holes from the given one on. */
void word_repeat(struct word *word, size_t from, size_t first_hole);
void word_free(struct word *word);

#endif
