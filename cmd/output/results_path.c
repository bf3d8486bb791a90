#include "output/results_path.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "job/path.h"

/* This leaves room in NAME_MAX for a hash, and for a job's number. */
enum { LONGEST_NAME = 230, KEPT_OF_LONG_NAME = 200 };

static bool
is_pattern(const struct options *o)
{
	return placeholder_within(o->output.results, o->command.syntax);
}

void
results_root(struct text *root, const struct options *o)
{
	const char *word = o->output.results;

	if (is_pattern(o))
		text_add(root, word, path_fixed_size(word, o->command.syntax));
	else
		text_printf(root, "%s/", word);
}

/* Where to cut a string without splitting a character.  In UTF-8, 10xxxxxx continues one. */
static size_t
whole_characters(const char *string, size_t most)
{
	size_t size = most;

	while (size > most - 3 && (string[size] & 0xc0) == 0x80)
		size--;
	return size;
}

/* The number that the job had at first, even if a changed list now gives it another. */
static uint64_t
lasting_number(const struct job *job)
{
	uint64_t first = STAILQ_FIRST(&job->items)->first_number;

	return first != 0 ? first : job->number;
}

/* The first three escapes are GNU parallel's.  No other text gives the same name. */
static void
put_name(struct text *path, const char *text)
{
	size_t start = path->size;

	if (*text == '\0' || is_one_of(text, ". .."))
		text_putc(path, '\\');
	for (const char *at = text; *at != '\0'; at++)
		if (is_in(*at, "\\\t/"))
			text_puts(path, *at == '\\' ? "\\\\" : *at == '\t' ? "\\t" : "\\_");
		else
			text_putc(path, *at);
	if (path->size - start > LONGEST_NAME) {
		text_resize(path, start + whole_characters(path->data + start, KEPT_OF_LONG_NAME));
		text_printf(path, "\\+%016" PRIx64, span_hash(span_of(text)));
	}
	text_putc(path, '/');
}

struct column {
	const char *name, *value;
};

/* GNU parallel's order: names by their bytes, and after them numbers by their value. */
static int
compare_columns(const void *left, const void *right)
{
	const char *a = ((const struct column *)left)->name,
	           *b = ((const struct column *)right)->name;
	size_t a_digits = a[strspn(a, DIGITS)] == '\0' ? strlen(a) : 0;
	size_t b_digits = b[strspn(b, DIGITS)] == '\0' ? strlen(b) : 0;

	return a_digits != b_digits ? (a_digits > b_digits) - (a_digits < b_digits) : strcmp(a, b);
}

static void
put_named(struct text *path, const char *const *values, const char *const *names, size_t count)
{
	struct column *columns = allocate(count * sizeof(*columns));

	for (size_t i = 0; i < count; i++)
		columns[i] = (struct column){ names[i], values[i] };
	qsort(columns, count, sizeof(*columns), compare_columns);
	for (size_t i = 0; i < count; i++) {
		put_name(path, columns[i].name);
		put_name(path, columns[i].value);
	}
	free(columns);
}

/* Each row of a job, as under -n, counts its columns from 1 again. */
static void
put_tree(struct text *path, const struct options *o, const struct job *job,
    const char *const *names, size_t name_count)
{
	const char *const *values = job_values(job);
	size_t rows = o->input.max_items > 1 ? o->input.max_items : 1;
	size_t width = o->input.rules.each.csv || o->input.column_separator.size > 0 ?
	    (job->value_count + rows - 1) / rows :
	    o->input.list_count;

	if (o->input.pipe) {
		text_printf(path, "%" PRIu64 "/", lasting_number(job));
	} else if (names != NULL && name_count > 0 && job->value_count % name_count == 0) {
		for (size_t i = 0; i < job->value_count; i += name_count)
			put_named(path, values + i, names, name_count);
	} else {
		for (size_t i = 0; i < job->value_count; i++) {
			text_printf(path, "%zu/", i % width + 1);
			put_name(path, values[i]);
		}
	}
}

static const char *
put_plain(struct text *path, const char *rest, const char *from_item)
{
	if (*rest == '/' && *from_item)
		return "an absolute item cannot begin the path of --results";
	return path_put_plain(path, rest) ?
	    NULL :
	    "the path of --results cannot have .. after a placeholder";
}

const char *
results_path(struct text *path, const struct options *o, const struct template *template,
    const struct job *job, const char *const *names, size_t name_count)
{
	struct text root = { 0 }, whole = { 0 }, from_item = { 0 };
	const char *refusal;

	if (job->refusal != NULL)
		return NULL;
	if (!is_pattern(o)) {
		put_tree(path, o, job, names, name_count);
		return NULL;
	}
	results_root(&root, o);
	job_word(job, template, o->output.results, &whole, &from_item);
	refusal = put_plain(
	    path, text_string(&whole) + root.size, root.size > 0 ? "" : text_string(&from_item));
	text_free(&root);
	text_free(&whole);
	text_free(&from_item);
	return refusal;
}

bool
results_path_is_directory(struct span path)
{
	return path.size == 0 || path.data[path.size - 1] == '/';
}

void
results_path_set_apart(struct text *path, const struct job *job)
{
	bool is_directory = results_path_is_directory(text_span(path));

	text_resize(path, path->size - (is_directory && path->size > 0));
	text_printf(path, "\\#%" PRIu64 "%s", lasting_number(job), is_directory ? "/" : "");
}
