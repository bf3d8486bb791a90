/* Turns the command's words and a job's values into an argument vector. */
#ifndef CMD_TEMPLATE_H
#define CMD_TEMPLATE_H

#include "common/quote.h"
#include "template/template_types.h"

struct substitution {
	const char *const *values; /* at least highest_column of them */
	size_t count;
	uint64_t number;
	int slot;
	const char *output; /* for {out}; NULL leaves it as it was typed */
};

struct template;

/* Returns NULL with the reason in error, which must be empty. */
struct template *template_compile(
    char *const *words, size_t count, struct template_options options, struct text *error);
/*
 * Compiles it again once a header has named the values; syntax.names.expected was set at first.
 * The names, like the words, must outlast the template.  After false it can only be freed.
 */
bool template_name_columns(
    struct template *template, const char *const *names, size_t count, struct text *error);
/*
 * Adds an option's word, which must outlast the template, and whose placeholders then count in the
 * facts.  After false the template can only be freed.
 */
bool template_add_word(struct template *template, const char *option, const char *word,
    enum word_use use, struct text *error);
void template_set_total(struct template *template, uint64_t jobs);
const struct template_facts *template_facts(const struct template *template);
/* Why a job with these values must not run, or NULL.  The string is the template's. */
const char *template_refusal(
    const struct template *template, const char *const *values, size_t count);
/* Do {uniq} or {choose_k} leave out an item with these values, which each end in a NUL? */
bool template_skips(const struct template *template, struct span values);
bool template_calls(const struct template *template, struct span function);
/* What -s counts: the bytes of a job's arguments with their NULs, less the checks of pipelines. */
size_t template_command_size(const struct template *template, const struct substitution *with);
/* The vector ends in NULL and is valid until the next call. */
const char *const *template_expand(struct template *template, const struct substitution *with);
/*
 * Adds to out the command as it was typed, with the values filled in and quoted.  A POSIX shell
 * that reads it runs no value as code.  It has several lines if the script or a value has.
 */
void template_show(const struct template *template, const struct substitution *with,
    enum quoting quoting, struct text *out);
/*
 * Adds to out what an added word gives for a job, with spaces between several values.  Unless it
 * is NULL, from_item gets as many bytes: 1 for each that a value brought, and 0 for the others.
 */
void template_expand_word(const struct template *template, const char *word,
    const struct substitution *with, struct text *out, struct text *from_item);
/* How many paths an added word gives: one for each value if it has {} or its like, or else one. */
size_t template_path_count(
    const struct template *template, const char *word, const struct substitution *with);
/* Adds one of those paths.  Returns false if a value is empty or ".", which would widen it. */
bool template_expand_path(const struct template *template, const char *word,
    const struct substitution *with, size_t turn, struct text *out);
/* Upper bounds on the bytes that exec needs for the fixed words, and for one more value. */
size_t template_base_cost(const struct template *template);
size_t template_value_cost(const struct template *template, size_t size);
void template_free(struct template *template);

#endif
