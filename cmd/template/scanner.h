/*
 * The state of reading a script, with one function for each construct: script.c has those for
 * commands, quoting.c those for words, and document.c those for here-documents.  All of them copy
 * the script to the output as they go.
 */
#ifndef CMD_SCANNER_H
#define CMD_SCANNER_H

#include "template/guard.h"

#define WORD_ENDS " \t\n;&|<>()"

/* The stages of pipelines whose statuses a later stage hides. */
struct pipeline_stages {
	struct text names; /* as they were typed; each ends in a NUL */
	size_t count;
	bool may_be_in_subshell;
	bool in_background; /* pipelines in the background are checked too */
	bool is_traced;     /* the script may turn on set -x */
};

struct script_reading {
	struct syntax syntax;
	bool several_values;
	unsigned depth;                 /* 0, or that of the command which has this code as text */
	struct outline *outline;        /* gets its commands */
	struct guard *guard;            /* learns of what its expansions evaluate; may be NULL */
	struct pipeline_stages *stages; /* if set, its pipelines get checks; see pipeline.c */
};

struct here_document {
	struct command *command;
	struct text delimiter;
	size_t at, size; /* of the delimiter as it was written, in the output */
	bool strips_tabs;
};

/* What a substitution or an expression changes for the text inside it. */
struct context {
	struct command *command; /* that is being read */
	struct operand *operand; /* gets the word without its quotes */
	bool *repeats; /* set if the word is needed once for each value; NULL in a document */
	struct function_carriers carriers;
	struct carrier output;
	bool in_function, in_arithmetic;
	bool in_operand;     /* of ${name...} */
	bool is_bash_syntax; /* another shell would take this word for a command */
};

struct scanner {
	const char *in;
	struct word *out;
	struct script_reading how;
	struct text *error;
	/* For a substitution.  It stops before the closing byte, or at the end if that is NUL. */
	void (*scan_commands)(struct scanner *s, char closing);
	struct context at;
	struct here_document *documents; /* whose bodies follow the next newline */
	size_t document_count;
	unsigned depth, substitutions;
	char quote;           /* that is open around the bytes being copied, or NUL */
	const char *open_end; /* where the last command that could take another word has ended */
	bool has_documents, uses_arguments, needs_its_shell;
	bool is_unclosed;          /* a quote or a substitution was left open */
	bool is_unbalanced;        /* a compound command lacks its end, or its beginning */
	bool quotes_are_uncertain; /* from here on, shells may disagree on which quotes are open */
};

/* Says, unless there is an error already, that a placeholder stands where no item is safe. */
void script_refuse(struct text *error, const char *place);

bool scan_has_more(const struct scanner *s);
bool scan_sees_placeholder(const struct scanner *s, size_t skip);
bool scan_descend(struct scanner *s); /* false if too deep; otherwise lower depth later */
void scan_emit(struct scanner *s, const char *text);
void scan_copy(struct scanner *s, size_t size);
bool scan_copy_if(struct scanner *s, const char *prefix);
struct command *scan_add_command(struct scanner *s);
void scan_drop_documents(struct scanner *s);        /* the here-documents whose bodies never came */
bool scan_sees_background(const struct scanner *s); /* a single & */

#endif
