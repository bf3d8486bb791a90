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
	bool is_stream;   /* it names a pipe that may carry an item, as <(echo {}) does */
};

/*
 * What is known of a whole command.  All but the first two are zeros at first.  A carrier is a
 * variable, the arguments of a function, or a file.
 */
struct hazards {
	struct guard *guard;
	const char *weft_options;   /* as in struct syntax */
	const char *refusal;        /* a place where no item is safe has a placeholder */
	struct text tainted, mixed; /* lists of carriers: with an item, and with more as well */
	struct text defined;        /* functions */
	struct text functions;      /* from the environment, that have been looked at */
	struct text definition;     /* of the last of those */
	char scope[64];             /* the function that is being read, if any, or ANY_FUNCTION */
	size_t echoes;              /* how many commands that print an item have gone by */
	bool declares, has_arrays, has_subscripts;
};

#define ANY_FUNCTION "*"
#define ANY_STREAM "|" /* a carrier: whatever comes to the stdin of a command */

/* All zeros at the start of a command. */
struct simple_command {
	const struct builtin *builtin;
	char name[64];     /* of the command; cut short, and empty until it has come */
	char previous[64]; /* the word before, likewise */
	char variable[64]; /* of a loop, or of printf -v */
	struct text reads; /* the variables of read and its like */
	size_t arguments;  /* so far, of set or of an inner shell's script */
	size_t operands;   /* so far */
	struct word previous_items;
	bool previous_expands;
	bool has_list; /* the loop has an "in" */
	bool typed;    /* a declaration has options such as -i, under which values are evaluated */
	bool settled;  /* the remaining operands are data */
	bool has_script, reads_other_file;
	bool quotes; /* as printf %q does */
	struct script_finder shell;
};

/* Returns code that the word makes the shell run, which needs following too, or NULL. */
const char *hazard_add_word(
    struct simple_command *command, struct hazards *hazards, const struct operand *word);
void hazard_end_command(struct simple_command *command, struct hazards *hazards);
bool hazard_before_name(const struct simple_command *command);
bool hazard_in_condition(const struct simple_command *command); /* between [[ and ]] */

bool hazard_runs_its_input(const struct simple_command *command);

bool hazard_is_tainted(const struct hazards *hazards, const char *name); /* an item */
bool hazard_is_mixed(const struct hazards *hazards, const char *name);
/* The name ends at the first byte that no name has. */
void hazard_assign(struct hazards *hazards, const char *name, const struct operand *value);
void hazard_assign_word(struct hazards *hazards, const struct operand *word); /* if NAME=VALUE */
/* The word becomes $0 if position is 0, and so on. */
void hazard_pass(struct hazards *hazards, size_t position, const struct operand *word);
void hazard_define(struct hazards *hazards, const char *function);
void hazard_taint(struct hazards *hazards, const char *carrier);
/* A file that is redirected to or from.  is_fed says that an item may be written. */
void hazard_write(struct hazards *hazards, const struct operand *file, bool is_fed);
void hazard_read(
    struct simple_command *command, struct hazards *hazards, const struct operand *file);
/* Grows with each thing that is learnt, which may bear on what was read before. */
size_t hazard_knowledge(const struct hazards *hazards);
/* Draws the conclusions that depend on the whole command, and frees the lists. */
void hazard_finish(struct hazards *hazards);

#endif
