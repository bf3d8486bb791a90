/* Tells what the words of a command stand for: programs, shells, functions and scripts. */
#ifndef CMD_SHELL_H
#define CMD_SHELL_H

#include "template/placeholder.h"

enum script_kind {
	NO_SCRIPT,
	POSIX_SCRIPT,
	FOREIGN_SCRIPT,
	WEFT_SCRIPT,
	PARSED_WORD /* env -S splits it, or an inner weft looks in it for shell syntax */
};

/* For a message about a placeholder in a WEFT_SCRIPT. */
#define INNER_WEFT "the script of an inner weft"

/* All zeros before the first word. */
struct script_finder {
	enum script_kind shell; /* the shell whose options are being read */
	unsigned values;        /* words that belong to an option such as -o */
	bool saw_c, options_ended;
	bool reads_input; /* a shell has had -s */
	bool splits_next, split_has_script;
	const struct wrapper *wrapper; /* the program, such as env, being read */
	bool wrapper_value;            /* the next word belongs to one of them */
	bool begun, inert;             /* the real program was seen; it runs no other */
	enum { NO_WEFT, WEFT_OPTIONS, WEFT_PROGRAM, WEFT_SHELL_OPTIONS, WEFT_WORDS } weft;
	bool weft_value;
};

enum script_kind shell_named(const char *path);
bool shell_is_common_program(struct span name); /* one that is known to run no other */
/* For --shell: bash if there is one, or else sh. */
void shell_default(struct text *path);
/* Takes the next word, and says what kind of script it is.  weft_options is as in struct syntax. */
enum script_kind shell_find_script(
    struct script_finder *finder, const char *word, const char *weft_options);
/* Does a command with this first word need a shell?  Jobs start in directory, if it is set. */
bool shell_is_needed(const char *string, struct syntax syntax, const char *directory);

bool program_exists(const char *name);
/* The text of a function that bash has exported, or NULL. */
const char *program_function(const char *name);
/* The name of the function that an entry of the environment holds, or nothing. */
struct span program_function_in(const char *variable);

#endif
