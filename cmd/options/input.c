#include "options/input.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/quote.h"
#include "options/values.h"

enum { DEFAULT_BLOCK = 1 << 20 };

/* As in GNU parallel, a small letter is a power of 1000. */
static uint64_t
parse_block_size(const char *option, const char *value, uint64_t most)
{
	static const char units[] = "kmgtpe";
	uint64_t size = parse_size(option, value, UINT64_MAX);
	const char *unit = strchr(units, value[strlen(value) - 1]);

	for (const char *power = units; unit != NULL && power <= unit; power++)
		size = size / 1024 * 1000;
	return check_size(option, value, size, most);
}

static void
parse_separator(const char *option, const char *value, struct text *separator)
{
	text_resize(separator, 0);
	for (const char *at = value; *at != '\0';) {
		char byte = *at;
		size_t length = unescape(at, &byte);

		if (length == 0 && at[0] == '\\' && at[1] != '\0')
			bad_value(option, value,
			    "a literal string; its escapes are \\a \\b \\f \\n \\r \\t \\v \\\\ \\ooo \\xHH");
		text_putc(separator, byte);
		at += MAX(length, 1);
	}
	if (separator->size == 0)
		bad_value(option, value, "at least one character");
}

static void
parse_shard(const char *option, const char *value, uint64_t *shard, uint64_t *shards)
{
	const char *slash = strchr(value, '/');

	*shard = (uint64_t)leading_number(value, "/", INT_MAX);
	*shards = slash != NULL ? (uint64_t)leading_number(slash + 1, "", INT_MAX) : 0;
	if (*shard == 0 || *shard > *shards)
		bad_value(option, value, "K/N, with K from 1 to N");
}

static struct source *
add_source(struct input_options *o, struct source source)
{
	o->sources = grow(o->sources, o->source_count, sizeof(source));
	o->sources[o->source_count] = source;
	return &o->sources[o->source_count++];
}

static void
add_file(struct option_use use)
{
	struct input_options *o = use.target;

	add_source(o, (struct source){ .path = use.value });
}

static void
set_delimiter(struct option_use use)
{
	struct input_options *o = use.target;

	parse_separator(use.name, use.value != NULL ? use.value : "\\0", &o->delimiter);
	o->format.delimiter = text_span(&o->delimiter);
}

static void
set_columns(struct option_use use)
{
	struct input_options *o = use.target;
	const char *expected;

	text_free(&o->columns.bytes);
	o->columns = (struct separator){ 0 };
	if ((expected = separator_parse(&o->columns, use.value)) != NULL)
		bad_value(use.name, use.value, expected);
	o->format.columns = &o->columns;
	text_resize(&o->column_separator, 0);
	text_puts(&o->column_separator, o->columns.any ? use.value : o->columns.bytes.data);
}

static void
set_max_items(struct option_use use)
{
	struct input_options *o = use.target;

	if (strcmp(use.value, "0") == 0)
		usage_error(
		    "%s '0': expected 1 or more; to leave the item out, write --shell ': {}; COMMAND'",
		    use.name);
	o->max_items = (size_t)parse_count(use.name, use.value);
}

static void
set_block(struct option_use use)
{
	struct input_options *o = use.target;

	o->format.block = parse_block_size(use.name, use.value, MAX_BLOCK_BYTES);
}

static void
set_shard(struct option_use use)
{
	struct input_options *o = use.target;

	parse_shard(use.name, use.value, &o->shard, &o->shards);
}

/* clang-format off */
#define GROUP struct input_options

const struct option_row INPUT_ROWS[] = {
	{ .help = "Input:" },
	{ "-a --arg-file", "FILE", CALL(add_file), "read items from FILE" },
	{ "-0 --null", NULL, CALL(set_delimiter), "items end in NUL" },
	{ "-d --delimiter", "STR", CALL(set_delimiter), "items end in STR" },
	{ "-C --colsep", "STR", CALL(set_columns),
	    "split items into {1}, {2}... at STR, such as , \\t or \\s+" },
	{ "-n --max-args", "N", CALL(set_max_items), "N items to a job" },
	{ "-X", NULL, SWITCH(fill), "as many items to a job as fit" },
	{ "--pipe", NULL, SWITCH(pipe), "give each job a block of the input on its stdin" },
	{ "--block", "SIZE", CALL(set_block), "the size of a block (1M)" },
	{ "--shard", "K/N", CALL(set_shard), "take only share K of N of the items" },
	{ .spellings = "-r --no-run-if-empty" }, /* from xargs; it always holds */

	{ "-m --xargs", REFUSE, "-X gives a job as many items as fit" },
	{ "-s --max-chars", REFUSE, "-X fills up to 128 KiB, and -n bounds the items" },
	{ "-L -l -N --max-lines --max-replace-args", REFUSE, "-n N gives a job N lines" },
	{ 0 }
};
/* clang-format on */

static size_t
words_before_list(char **words)
{
	size_t count = 0;

	for (; words[count] != NULL && !is_one_of(words[count], "::: ::::"); count++)
		if (is_one_of(words[count], ":::+ ::::+"))
			usage_error(
			    "%s is not supported; join the lists with paste(1) and use --colsep",
			    words[count]);
	return count;
}

size_t
input_options_take_lists(struct input_options *o, char **words)
{
	size_t before = words_before_list(words);

	for (words += before; *words != NULL;) {
		bool files = strcmp(*words++, "::::") == 0;
		size_t count = words_before_list(words);

		if (!files || count == 0)
			add_source(o, (struct source){ .arguments = words, .count = count });
		for (size_t i = 0; files && i < count; i++)
			add_source(o, (struct source){ .path = words[i] });
		words += count;
	}
	return before;
}

void
input_options_finish(struct input_options *o)
{
	if (o->source_count == 0)
		add_source(o, (struct source){ .path = "-" });
	if (o->format.block > 0 && !o->pipe)
		usage_error("--block needs --pipe");
	if (o->pipe && (o->max_items > 0 || o->fill || o->format.columns != NULL))
		usage_error("--pipe cannot go with -n, -X or --colsep");
	if (o->pipe && (o->source_count > 1 || o->sources[0].path == NULL))
		usage_error("--pipe reads stdin, or one file given with -a");
	if (o->pipe && o->format.block == 0)
		o->format.block = DEFAULT_BLOCK;
}

size_t
input_options_most_values(const struct input_options *o)
{
	if (o->column_separator.size > 0 || (o->fill && o->max_items == 0))
		return SIZE_MAX;
	return o->source_count * MAX(o->max_items, 1);
}

void
input_options_free(struct input_options *o)
{
	free(o->sources);
	text_free(&o->delimiter);
	text_free(&o->columns.bytes);
	text_free(&o->column_separator);
}
