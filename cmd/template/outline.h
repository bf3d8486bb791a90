/*
 * An outline is a flat list of the simple commands of a script, in no particular order, for working
 * out where an item can end up.  The words have lost their quotes, and are then called bare.
 *
 * A carrier is anything that brings text into a word at run time: a variable, the arguments of a
 * function, or the output of a function or of a substitution.  A bare word has the carrier's name
 * in that place, between CARRIER_START and CARRIER_END. Carriers other than variables get made-up
 * names, which begin with a digit.
 */
#ifndef CMD_OUTLINE_H
#define CMD_OUTLINE_H

#include "template/word.h"

#define CARRIER_START "\002"
#define CARRIER_END "\003"
#define ITEM_CARRIER "weft_"

/* In place of a function's name: the script outside functions, and code that may run in any. */
#define WHOLE_SCRIPT ""
#define ANY_FUNCTION "*"

#define DECLARERS "declare typeset local export readonly private integer float nameref compound"

struct carrier {
	char name[24];
};

struct function_carriers {
	struct carrier one, all; /* for $1 and its like, and for $@ */
	struct carrier output;
};

struct operand {
	struct word bare; /* it has a hole for each placeholder that gives text */
	bool splits;      /* it may become several words */
};

struct command {
	struct operand *words;
	size_t count;
	struct text input;                 /* from here-documents, here-strings and <(...) */
	struct text place;                 /* its beginning as it was typed, for a message */
	struct function_carriers carriers; /* of the function that it is in */
	struct carrier output; /* of the substitution or function that it is in, or empty */
	unsigned depth;
	/* A paste is no real command, but a carrier that is pasted into code, within quote. */
	bool is_paste;
	char quote;
	bool is_whole_code; /* the code consists of that carrier alone */
};

/* All zeros at first. */
struct outline {
	struct command **commands;
	size_t count;
	bool has_arrays, has_subscripts;
	bool keeps_output; /* a command writes to a pipe or a file, where another could read it */
};

struct function_carriers carriers_of(const char *function);
struct command *outline_add(struct outline *outline, const char *place);
struct operand *command_add_word(struct command *command); /* valid until the next is added */
const char *command_word(const struct command *command, size_t i); /* empty beyond the ends */
/* The index of its name, after assignments and words such as exec; or its count of words. */
size_t command_name(const struct command *command);
/* Is the word NAME=VALUE, in a place where that sets a variable?  name is from command_name. */
bool command_assigns(const struct command *command, size_t name, size_t i);
/* Finds the definition, as "name () {...}", if bash has exported a function of that name. */
bool command_import(const struct command *command, struct text *seen, struct text *definition);
void bare_add_carrier(struct word *bare, const char *name);
bool bare_expands(const char *bare);
bool bare_is_assignment(const char *bare);
void outline_free(struct outline *outline);

#endif
