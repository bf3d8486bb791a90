/* Tells whether a job's values stay data in a script that evaluates text. */
#ifndef CMD_GUARD_H
#define CMD_GUARD_H

#include "template/word.h"

/* What a script may do to a value.  Each includes the one before. */
enum exposure {
	EXPOSED_TO_NOTHING,
	EXPOSED_TO_ARITHMETIC, /* or taken as a name: either way, a subscript in it is expanded */
	EXPOSED_TO_EXPANSION   /* all of it is expanded once more */
};

/* All zeros lets every value pass. */
struct guard {
	enum exposure exposure;
	const char *syntax;  /* bytes that would act in code that is built from a value, or NULL */
	struct word numbers; /* its holes are the placeholders that stand for a number */
	struct word edits;   /* and these are the ones that can make a value into another */
	char place[48];      /* the start of the command that is being read */
	struct text bad_number, bad_syntax, bad_expansion, bad_subscript; /* refusals */
};

/* Notes where the script has got to, so that a refusal can name its cause. */
void guard_reach(struct guard *guard, const char *command);
/* The holes of the word stand for numbers. */
void guard_add_numbers(struct guard *guard, const struct word *word);
void guard_expose(struct guard *guard, enum exposure exposure);
/* A value is parsed as code, after the given quote or, if that is NUL, outside quotes. */
void guard_parse(struct guard *guard, char quote);
/* Why the job must not run, or NULL. */
const char *guard_refusal(const struct guard *guard, const char *const *values, size_t count);
void guard_free(struct guard *guard);

#endif
