/* Turns the command's words and a job's values into an argument vector. */
#ifndef CMD_TEMPLATE_H
#define CMD_TEMPLATE_H

#include "template/facts.h"
#include "template/template_options.h"

struct substitution {
	const char *const *values; /* at least highest_column of them */
	size_t count;
	uint64_t number;
	int slot;
};

struct template;

/* There is at least one word.  Returns NULL with the reason in error, which must be empty. */
struct template *template_compile(
    char *const *words, size_t count, struct template_options options, struct text *error);
/*
 * Compiles it again once a header has named the values; syntax.names.expected was set at first.
 * The names, like the words, must outlast the template.  After false it can only be freed.
 */
bool template_name_columns(
    struct template *template, const char *const *names, size_t count, struct text *error);
const struct template_facts *template_facts(const struct template *template);
/* Why a job with these values must not run, or NULL.  The string is the template's. */
const char *template_refusal(
    const struct template *template, const char *const *values, size_t count);
/* The vector ends in NULL and is valid until the next call. */
const char *const *template_expand(struct template *template, const struct substitution *with);
/* No fewer bytes than exec needs for the fixed words, and than one more value adds to that. */
size_t template_base_cost(const struct template *template);
size_t template_value_cost(const struct template *template, size_t size);
void template_free(struct template *template);

#endif
