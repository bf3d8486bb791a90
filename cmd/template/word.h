/* A word of the command: fixed text, with holes where its placeholders stood. */
#ifndef CMD_WORD_H
#define CMD_WORD_H

#include "template/names.h"

#define NAME_BYTES "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

/* In the order of their spellings: {} {.} {/} {//} {/.} {#} {%} */
enum part {
	PART_WHOLE,
	PART_STEM,
	PART_BASE,
	PART_DIRECTORY,
	PART_BASE_STEM,
	PART_NUMBER,
	PART_SLOT
};

struct placeholder {
	enum part part;
	size_t column; /* from 1; 0 for every value in turn */
	bool from_end; /* the column is counted from the last value */
};

/* How to read a command's words. */
struct syntax {
	const char *whole; /* if set, it stands for the item, and {} and {N} are plain text */
	bool none;         /* all is plain text */
	const char *weft_options; /* those that take a value, with spaces between; or NULL */
	struct names names;
};

struct hole {
	size_t at;
	struct placeholder placeholder;
	bool repeats;    /* the text around it is written once for every value */
	size_t from, to; /* that text */
};

struct word {
	struct text text;
	struct hole *holes;
	size_t count;
};

/* The length of the placeholder at the start of a string, or 0 if there is none. */
size_t placeholder_at(const char *string, struct syntax syntax, struct placeholder *placeholder);
/* Says so in error if the string begins like {name}, and no single value has that name. */
void placeholder_check_name(const char *string, struct syntax syntax, struct text *error);
bool placeholder_within(const char *string, struct syntax syntax);
bool placeholder_is_item(struct placeholder placeholder); /* the others are weft's own numbers */
bool placeholder_is_every_value(struct placeholder placeholder);
/* Which of a job's values it takes, from 0, in the given turn.  Not below count if none. */
size_t placeholder_position(struct placeholder placeholder, size_t count, size_t turn);
/* The part of a path that a placeholder for an item stands for. */
struct span placeholder_cut(enum part part, const char *value);

void word_parse(struct word *word, const char *string, struct syntax syntax);
void word_add_hole(struct word *word, struct placeholder placeholder);
void word_add_holes(struct word *word, const struct word *from);
/* Makes the text from an offset on repeat, with the holes from the given one on. */
void word_repeat(struct word *word, size_t from, size_t first_hole);
void word_free(struct word *word);

#endif
