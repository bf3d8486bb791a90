/* Follows the words of a command, to tell which of them a shell would take as its -c script. */
#ifndef CMD_SHELL_H
#define CMD_SHELL_H

#include <stdbool.h>

enum script_kind { NO_SCRIPT, POSIX_SCRIPT, FOREIGN_SCRIPT };

/* All zeros before the first word. */
struct shell_watch {
	enum script_kind shell; /* whose options are going by */
	unsigned values;        /* words that belong to an option such as -o */
	bool begun, inert, saw_c, options_ended;
};

enum script_kind shell_watch_word(struct shell_watch *watch, const char *word);

#endif
