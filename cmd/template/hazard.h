/* Follows a simple command in a script, to find the words that the shell evaluates as code. */
#ifndef CMD_HAZARD_H
#define CMD_HAZARD_H

#include "template/shell.h"

/* In the text of a word, this byte stands where an item goes. */
#define ITEM_MARK '\001'

/* All zeros at the start of a command. */
struct hazard_watch {
	char name[16];    /* of the command; cut short, and empty until it has come */
	char previous[8]; /* the word before, cut short */
	bool previous_item;
	bool typed; /* a declaration has options such as -i, under which values are evaluated */
	struct shell_watch shell;
};

/* Takes a word without its quotes.  Returns the name of the context if it is unsafe, or NULL. */
const char *hazard_watch_word(struct hazard_watch *watch, const char *word);
bool hazard_before_name(const struct hazard_watch *watch);
bool hazard_in_condition(const struct hazard_watch *watch); /* between [[ and ]] */

#endif
