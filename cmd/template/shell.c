/*
 * A shell's name counts wherever it stands, because the programs that run another one (env, nice,
 * sudo, timeout, docker) are too many to list, and missing one would let an item run as code.
 */
#include "template/shell.h"

#include <bsd/string.h>
#include <string.h>

#include "common/text.h"

static const char POSIX_SHELLS[] = "sh ash bash dash hush ksh lksh mksh oksh posh rbash yash zsh";
static const char FOREIGN_SHELLS[] = "csh tcsh fish rc nu elvish xonsh pwsh";
/* "grep bash -c file" has no script in it. */
static const char INERT_PROGRAMS[] = "echo printf grep egrep fgrep zgrep pgrep rg";

/* Within a script, as in "$SHELL" -c or ${BASH:-sh} -c. */
static bool
is_shell_variable(const char *word)
{
	return strncmp(word, "$SHELL", strlen("$SHELL")) == 0 ||
	    strncmp(word, "$BASH", strlen("$BASH")) == 0;
}

/* A version may follow the name, as in ksh93 and zsh-5.9. */
static enum script_kind
shell_named(const char *path)
{
	char name[16];
	size_t length = strlcpy(name, basename(path), sizeof(name));

	while (length > 0 && length < sizeof(name) && is_in(name[length - 1], "0123456789.-"))
		name[--length] = '\0';
	if (is_one_of(name, POSIX_SHELLS) || is_shell_variable(path))
		return POSIX_SCRIPT;
	return is_one_of(name, FOREIGN_SHELLS) ? FOREIGN_SCRIPT : NO_SCRIPT;
}

static void
note_option(struct shell_watch *watch, const char *word)
{
	if (is_one_of(word, "- --")) {
		watch->options_ended = true;
	} else if (word[1] == '-') {
		watch->values = is_one_of(word, "--rcfile --init-file --emulate");
		watch->saw_c |= strcmp(word, "--command") == 0;
	} else {
		for (word++; *word != '\0'; word++) {
			watch->saw_c |= *word == 'c';
			watch->values += *word == 'o' || *word == 'O';
		}
	}
}

enum script_kind
shell_watch_word(struct shell_watch *watch, const char *word)
{
	enum script_kind found;

	watch->inert |= !watch->begun && is_one_of(basename(word), INERT_PROGRAMS);
	watch->begun = true;
	if (watch->inert)
		return NO_SCRIPT;
	if (watch->values > 0) {
		watch->values--;
		return NO_SCRIPT;
	}
	if (watch->shell != NO_SCRIPT && !watch->options_ended && is_in(*word, "-+")) {
		note_option(watch, word);
		return NO_SCRIPT;
	}
	found = watch->saw_c ? watch->shell : NO_SCRIPT;
	/* What looks like a script may be an outer one's argument, and itself name a shell. */
	*watch = (struct shell_watch){ .begun = true, .shell = shell_named(word) };
	return found;
}
