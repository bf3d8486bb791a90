/*
 * Some scripts evaluate text, as arithmetic or as code.  A guard records what such a script may do
 * to a value, and refuses a job whose values could then run a command.
 */
#ifndef CMD_GUARD_H
#define CMD_GUARD_H

#include "template/outline.h"

/* What a script may do to a value.  Each includes the one before. */
enum exposure {
	EXPOSED_TO_NOTHING,
	EXPOSED_TO_ARITHMETIC, /* or used as a name; either way a subscript in it is expanded */
	EXPOSED_TO_EXPANSION   /* all of it is expanded once more */
};

/* All zeros lets every value pass. */
struct guard {
	enum exposure exposure;
	const char *syntax;  /* bytes that would act in code that is built from a value, or NULL */
	struct word numbers; /* its holes are the placeholders that stand for a number */
	struct word edits;   /* its holes are the placeholders that change a value */
	struct text bad_number, bad_syntax, bad_expansion, bad_subscript; /* the messages */
};

/*
 * These record what a command of the script does, which a refusal will name.  They ignore a guard
 * that is NULL.  guard_parse is for a value that is parsed as code, within quote or outside quotes.
 */
void guard_expose(struct guard *guard, enum exposure exposure, const struct command *command);
void guard_take_number(struct guard *guard, const struct word *bare, const struct command *command);
void guard_parse(struct guard *guard, char quote, const struct command *command);
/* Why the job must not run, or NULL. */
const char *guard_refusal(const struct guard *guard, const char *const *values, size_t count);
void guard_free(struct guard *guard);

#endif
