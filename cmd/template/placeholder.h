/* The spellings of placeholders. */
#ifndef CMD_PLACEHOLDER_H
#define CMD_PLACEHOLDER_H

#include "common/text.h"

#define OUTPUT_PLACEHOLDER "{out}"

enum part {
	PART_WHOLE,     /* {} */
	PART_STEM,      /* {.} */
	PART_BASE,      /* {/} */
	PART_DIRECTORY, /* {//} */
	PART_BASE_STEM, /* {/.} */
	PART_NUMBER,    /* {#} */
	PART_SLOT,      /* {%} */
	USUAL_PARTS,
	PART_OUTPUT = USUAL_PARTS, /* {out}; the rest are those of --plus */
	PART_TOTAL,
	PART_PADDED_NUMBER,
	PART_PADDED_SLOT,
	PART_UNIQUE,    /* {uniq} */
	PART_ASCENDING, /* {choose_k} */
	PART_EDIT
};

struct placeholder {
	enum part part;
	size_t column;        /* from 1; 0 for every value in turn */
	bool from_end;        /* the column is counted from the last value */
	struct span spelling; /* of an edit; it is borrowed */
};

/* The names that a header gives to values, as in {sample}. */
struct names {
	bool expected;         /* there is a header; until it is read, any name is column 1 */
	const char *const *at; /* one for each value; it may be empty */
	size_t count;
	bool is_sheet, is_table; /* --csv and --colsep, which suggest a header */
};

/* How to read a command's words. */
struct syntax {
	/* New spellings, as from -I. The usual one is then plain text, even with a number. */
	const char *renamed[USUAL_PARTS];
	bool plus;
	bool has_output;          /* --output was given, so {out} is a placeholder */
	bool none;                /* all is plain text */
	bool lacks_context;       /* several values are put side by side, with no text repeated */
	const char *weft_options; /* weft's options that take a value, or NULL */
	struct names names;
};

/* The length of the placeholder at the start of a string, or 0 if there is none. */
size_t placeholder_at(const char *string, struct syntax syntax, struct placeholder *placeholder);
/* Puts a message in error if the string begins with a placeholder that cannot be filled. */
void placeholder_check(const char *string, struct syntax syntax, struct text *error);
bool placeholder_within(const char *string, struct syntax syntax);
bool placeholder_item_within(const char *string, struct syntax syntax);
bool placeholder_slot_within(const char *string, struct syntax syntax);
bool placeholder_is_slot(struct placeholder placeholder);
bool placeholder_is_item(struct placeholder placeholder); /* and not a number or {out} */
bool placeholder_is_text(struct placeholder placeholder); /* an item, or {out}, which has one */
bool placeholder_is_every_value(struct placeholder placeholder);
/* Which of a job's values it takes, from 0, in the given turn.  Not below count if none. */
size_t placeholder_position(struct placeholder placeholder, size_t count, size_t turn);

#endif
