/* Follows the simple commands of a script, to learn what the shell may do to an item. */
#ifndef CMD_HAZARD_H
#define CMD_HAZARD_H

#include "template/guard.h"
#include "template/shell.h"

/* In an operand's text: where an item goes, and where an expansion may bring one. */
#define ITEM_MARK '\001'
#define TAINT_MARK '\002'

/* A shell word. */
struct operand {
	struct word bare; /* without its quotes, and with a hole for each ITEM_MARK */
	bool has_text;    /* some of it is spelled out */
	bool expands;     /* some of it is an item, a variable or a command's output */
	bool splits;      /* it may become several words */
	bool is_tainted;  /* an item may be in it, or have gone into it */
	bool is_mixed;    /* by way of a variable that has other text too */
};

/* What is known of a whole script.  All but the first two are zeros at first. */
struct hazards {
	struct guard *guard;
	const char *weft_options;   /* as in struct syntax */
	const char *refusal;        /* a place where no item is safe has a placeholder */
	struct text tainted, mixed; /* lists of variables: with an item, and with more as well */
	struct text functions;      /* from the environment, that have been looked at */
	bool declares, has_arrays, has_subscripts;
};

/* All zeros at the start of a command. */
struct simple_command {
	const struct builtin *builtin;
	char name[64];     /* of the command; cut short, and empty until it has come */
	char previous[64]; /* the word before, likewise */
	char variable[64]; /* of a loop */
	size_t operands;   /* so far */
	struct word previous_items;
	bool previous_expands;
	bool has_list; /* the loop has an "in" */
	bool typed;    /* a declaration has options such as -i, under which values are evaluated */
	bool settled;  /* the remaining operands are data */
	struct script_finder shell;
};

/* Returns code that the word makes the shell run, which needs following too, or NULL. */
const char *hazard_add_word(
    struct simple_command *command, struct hazards *hazards, const struct operand *word);
void hazard_end_command(struct simple_command *command, struct hazards *hazards);
bool hazard_before_name(const struct simple_command *command);
bool hazard_in_condition(const struct simple_command *command); /* between [[ and ]] */

bool hazard_is_tainted(const struct hazards *hazards, const char *name); /* an item */
/* The name ends at the first byte that no name has. */
void hazard_assign(struct hazards *hazards, const char *name, const struct operand *value);
/* Draws the conclusions that depend on the whole script, and frees the lists. */
void hazard_finish(struct hazards *hazards);

#endif
