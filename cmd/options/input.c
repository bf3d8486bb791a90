#include "options/input.h"

#include <limits.h>
#include <string.h>
#include <sys/param.h>

#include "common/quote.h"
#include "options/values.h"

enum { DEFAULT_BLOCK = 1 << 20, DEFAULT_PARTS_PER_SLOT = 10 };

static void
parse_escapes(const char *option, const char *value, struct text *separator)
{
	text_resize(separator, 0);
	if (!unescape_all(separator, value))
		bad_value(option, value,
		    "a literal string; its escapes are \\a \\b \\f \\n \\r \\t \\v \\\\ \\ooo \\xHH");
}

static void
add_list(struct input_options *o, struct list_origin origin)
{
	APPEND(o->origins, o->list_count, origin);
}

static void
add_file(struct option_use use)
{
	struct input_options *o = use.target;

	add_list(o, (struct list_origin){ .path = use.value });
}

static void
set_delimiter(struct option_use use)
{
	struct input_options *o = use.target;

	parse_escapes(use.name, use.value != NULL ? use.value : "\\0", &o->delimiter);
	if (o->delimiter.size == 0)
		bad_value(use.name, use.value, "at least one character");
	o->rules.each.format.delimiter = text_span(&o->delimiter);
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
	o->rules.each.format.columns = &o->columns;
	text_resize(&o->column_separator, 0);
	text_puts(&o->column_separator, o->columns.any ? use.value : o->columns.bytes.data);
}

static void
set_header(struct option_use use)
{
	struct input_options *o = use.target;

	o->header_lines =
	    strcmp(use.value, ":") == 0 ? 1 : (size_t)leading_number(use.value, "", INT_MAX);
	if (o->header_lines == 0)
		bad_value(
		    use.name, use.value, ": for the first line, or with --pipe a number of lines");
}

static void
set_trim(struct option_use use)
{
	struct list_rules *rules = &((struct input_options *)use.target)->rules.each;

	if (!is_one_of(use.value, "n l r lr rl"))
		bad_value(use.name, use.value, "l, r, lr or n");
	rules->trim = (struct trim){ is_in('l', use.value), is_in('r', use.value) };
	rules->sheet.keeps_blanks = true;
}

static void
set_end_row(struct option_use use)
{
	struct input_options *o = use.target;

	o->rules.each.end_row = *use.value != '\0' ? use.value : NULL;
}

/* 0 takes one item for each job, and leaves it out of the command. */
static size_t
parse_item_count(struct option_use use)
{
	struct input_options *o = use.target;

	o->hides_items = strcmp(use.value, "0") == 0;
	if (o->hides_items)
		return 1;
	if (use.value[strspn(use.value, DIGITS)] != '\0' && is_in(*use.value, "123456789"))
		return parse_block_size(use.name, use.value, INT_MAX);
	return (size_t)parse_count(use.name, use.value);
}

static void
set_max_items(struct option_use use)
{
	((struct input_options *)use.target)->max_items = parse_item_count(use);
}

static void
set_padded_items(struct option_use use)
{
	set_max_items(use);
	((struct input_options *)use.target)->pads = true;
}

static void
set_lines(struct option_use use)
{
	((struct input_options *)use.target)->lines = parse_item_count(use);
}

static void
set_fill(struct option_use use)
{
	struct input_options *o = use.target;

	o->fill = true;
	o->lacks_context = strcmp(use.name, "-X") != 0;
	o->packs_tight = strcmp(use.name, "--xargs") == 0;
}

static void
set_max_chars(struct option_use use)
{
	struct input_options *o = use.target;

	o->max_chars = parse_block_size(use.name, use.value, INT_MAX);
	o->fill = true;
}

static void
set_block(struct option_use use)
{
	struct input_options *o = use.target;
	bool is_count = *use.value == '-';

	o->parts_per_slot = is_count ? (size_t)leading_number(use.value + 1, "", INT_MAX) : 0;
	o->rules.blocks.size =
	    o->parts_per_slot > 0 ? 0 : parse_block_size(use.name, use.value, SSIZE_MAX);
	o->block_as_typed = use.value;
}

static void
set_record_end(struct option_use use)
{
	struct input_options *o = use.target;

	parse_escapes(use.name, use.value, &o->record_end);
	o->has_record_end = true;
}

static void
set_record_start(struct option_use use)
{
	parse_escapes(use.name, use.value, &((struct input_options *)use.target)->record_start);
}

static void
set_shard(struct option_use use)
{
	struct input_options *o = use.target;
	const char *slash = strchr(use.value, '/');

	o->shard = (uint64_t)leading_number(use.value, "/", INT_MAX);
	o->shards = slash != NULL ? (uint64_t)leading_number(slash + 1, "", INT_MAX) : 0;
	if (o->shard == 0 || o->shard > o->shards)
		bad_value(use.name, use.value, "K/N, with K from 1 to N");
}

/* clang-format off */
#define GROUP struct input_options

const struct option_row INPUT_ROWS[] = {
	{ .help = "Input:" },
	{ "-a --arg-file", "FILE", CALL(add_file), "read items from FILE" },
	{ "-0 --null", NULL, CALL(set_delimiter), "items end in NUL" },
	{ "-d --delimiter", "STR", CALL(set_delimiter), "items end in STR" },
	{ "-C --colsep", "STR", CALL(set_columns),
	    "split items into {1}, {2}... at STR, such as , or \\t" },
	{ "--csv", NULL, SWITCH(rules.each.csv), "items are rows of a spreadsheet" },
	{ "--header", ":", CALL(set_header), "the first line names the columns, as in {name}" },
	{ "--link --xapply", NULL, SWITCH(rules.wraps), "pair the lists item by item" },
	{ "--drop-unpaired", NULL, SWITCH(rules.drops_unpaired), "end lists that :::+ pairs with the shortest" },
	{ "--trim", "SIDES", CALL(set_trim), "drop white space at the l, r or lr of values" },
	{ "-E --eof", "STR", CALL(set_end_row), "a list ends at the item STR" },
	{ "--arg-sep", "STR", STRING(items_mark), "write STR in place of :::" },
	{ "--arg-file-sep", "STR", STRING(files_mark), "write STR in place of ::::" },
	{ "--shuf", NULL, SWITCH(shuffle), "run the jobs in a random order" },
	{ "-n --max-args", "N", CALL(set_max_items), "N items to a job" },
	{ "-N --max-replace-args", "N", CALL(set_padded_items),
	    "N items to a job, or N records to a block" },
	{ "-L -l --max-lines", "N", CALL(set_lines), "N lines to a job, or to a record of --pipe" },
	{ "-X", NULL, CALL(set_fill), "as many items to a job as fit" },
	{ "-m", NULL, CALL(set_fill), "like -X, but repeat no text around {}" },
	{ "--xargs", NULL, CALL(set_fill), "like -m, in as few jobs as can be" },
	{ "-s --max-chars", "SIZE", CALL(set_max_chars), "fill command lines up to SIZE" },
	{ "--pipe --spreadstdin", NULL, SWITCH(pipe), "give each job a block of the input on its stdin" },
	{ "--pipe-part", NULL, SWITCH(has_parts), "like --pipe, but faster, for a file" },
	{ "--block --block-size", "SIZE", CALL(set_block), "the size of a block (1M)" },
	{ "--recstart", "STR", CALL(set_record_start), "cut blocks only before STR" },
	{ "--recend", "STR", CALL(set_record_end), "cut blocks only after STR" },
	{ "--shard", "K/N", CALL(set_shard), "take only share K of N of the items" },
	{ .spellings = "-r --no-run-if-empty" }, /* from xargs; it always holds */
	{ 0 }
};
/* clang-format on */

static bool
is_mark(const char *word, const char *mark)
{
	size_t size = strlen(mark);

	return strncmp(word, mark, size) == 0 &&
	    (word[size] == '\0' || strcmp(word + size, "+") == 0);
}

static size_t
words_before_list(const struct input_options *o, char **words)
{
	size_t count = 0;

	while (words[count] != NULL && !is_mark(words[count], o->items_mark) &&
	    !is_mark(words[count], o->files_mark))
		count++;
	return count;
}

static void
add_lists(struct input_options *o, const char *mark, char **words, size_t count)
{
	bool files = is_mark(mark, o->files_mark);
	bool is_linked = strcmp(mark, files ? o->files_mark : o->items_mark) != 0;

	if (is_linked && o->list_count == 0 && (!files || count < 2))
		usage_error("%s has no list before it to be linked to", quoted(mark));
	if (!files || count == 0)
		add_list(o, (struct list_origin){ NULL, words, count, is_linked, 0 });
	for (size_t i = 0; files && i < count; i++)
		add_list(o,
		    (struct list_origin){
		        .path = words[i], .is_linked = is_linked && o->list_count > 0 });
}

size_t
input_options_take_lists(struct input_options *o, char **words)
{
	size_t before, count;

	o->items_mark = o->items_mark != NULL ? o->items_mark : ":::";
	o->files_mark = o->files_mark != NULL ? o->files_mark : "::::";
	if (*o->items_mark == '\0' || *o->files_mark == '\0' ||
	    strcmp(o->items_mark, o->files_mark) == 0)
		usage_error("--arg-sep and --arg-file-sep must differ, and cannot be empty");
	before = words_before_list(o, words);
	for (size_t i = 0; o->rules.each.csv && i < before; i++)
		text_printf(&o->command, "%s ", words[i]);
	for (words += before; *words != NULL; words += 1 + count) {
		count = words_before_list(o, words + 1);
		add_lists(o, *words, words + 1, count);
	}
	return before;
}

static void
finish_csv(struct input_options *o)
{
	struct list_rules *rules = &o->rules.each;
	const struct text *bytes = &o->columns.bytes;

	if (bytes->size > 1 || o->columns.repeats || is_in(*text_string(bytes), "\"\r\n"))
		usage_error("with --csv, --colsep is a single ASCII character, and not a quote");
	rules->sheet.separator = *text_string(bytes);
	rules->sheet.has_header = rules->has_header;
	rules->sheet.command = o->command.data;
	rules->format.columns = NULL;
	rules->format.cr_ends_line = true;
}

/* Linked lists that both read standard input would each get random stretches of it. */
static void
check_stdin_is_read_once(const struct input_options *o)
{
	size_t readers = 0;

	for (size_t i = 0; i < o->list_count; i++) {
		if (i > 0 && !o->origins[i].is_linked && !o->rules.wraps)
			return;
		readers += o->origins[i].path != NULL && strcmp(o->origins[i].path, "-") == 0;
		if (readers > 1)
			usage_error(
			    "standard input cannot be linked to itself; -n 2 takes two lines");
	}
}

static void
finish_items(struct input_options *o)
{
	struct list_rules *rules = &o->rules.each;

	if (o->block_as_typed != NULL)
		usage_error("--block needs --pipe");
	if (o->has_record_end || o->record_start.size > 0)
		usage_error("--recstart and --recend need --pipe; -d ends items");
	if (o->header_lines > 1)
		usage_error("a --header of several lines needs --pipe");
	if (o->hides_items && o->fill)
		usage_error("0 items to a job cannot go with -X, -m, --xargs or -s");
	check_stdin_is_read_once(o);
	rules->has_header = o->header_lines > 0;
	rules->joins_lines = o->lines > 0 && !rules->csv && !rules->has_header;
	if (o->max_items == 0)
		o->max_items = o->lines;
	if (rules->csv)
		finish_csv(o);
}

static void
check_pipe(const struct input_options *o)
{
	const struct list_rules *rules = &o->rules.each;

	if (!o->has_parts && o->block_as_typed != NULL)
		check_size("--block", o->block_as_typed, o->rules.blocks.size, MAX_BLOCK_BYTES);
	if (o->fill || o->hides_items || o->shuffle || rules->format.columns != NULL ||
	    rules->end_row != NULL || rules->trim.left || rules->trim.right)
		usage_error(
		    "--pipe cannot go with -X, -m, -s, -E, -N0, --xargs, --colsep, --trim or --shuf");
	if (o->list_count > 1 || o->origins[0].path == NULL)
		usage_error("--pipe reads stdin, or one file given with -a");
	if (o->has_parts && (o->max_items > 0 || o->lines > 0 || rules->csv))
		usage_error(
		    "--pipe-part cannot go with -N, -L or --csv, which must read all; use --pipe");
	if (rules->csv && (o->has_record_end || o->record_start.size > 0))
		usage_error(
		    "--csv cuts between rows, so it cannot go with --recstart or --recend; -d ends lines");
	if (o->parts_per_slot > 0 && !o->has_parts)
		usage_error("a negative --block needs --pipe-part");
	if (o->parts_per_slot > 0 && o->shards > 0)
		usage_error(
		    "a negative --block cannot go with --shard, as shards may differ in slots");
}

/* A record ends in a newline unless --recend or --recstart says otherwise. */
static void
finish_blocks(struct input_options *o)
{
	struct block_rules *rules = &o->rules.blocks;

	if (o->rules.each.csv)
		finish_csv(o);
	check_pipe(o);
	rules->line_end = o->delimiter.size > 0 ? text_span(&o->delimiter) : span_of("\n");
	if (!o->has_record_end && (o->record_start.size == 0 || o->delimiter.size > 0))
		text_add(&o->record_end, rules->line_end.data, rules->line_end.size);
	text_add(&o->boundary, o->record_end.data, o->record_end.size);
	text_add(&o->boundary, o->record_start.data, o->record_start.size);
	rules->boundary = text_span(&o->boundary);
	rules->cut_at = o->record_end.size;
	rules->lines = o->lines;
	rules->records = o->max_items;
	rules->header_lines = o->header_lines;
	rules->csv = o->rules.each.csv;
	rules->separator = o->rules.each.sheet.separator;
	rules->delimiter = text_span(&o->delimiter);
	if (rules->size == 0)
		rules->size = DEFAULT_BLOCK;
	if (rules->boundary.size == 0 && (rules->lines > 0 || rules->records > 0))
		usage_error("an empty --recend leaves no records for -N or -L");
	o->max_items = 0;
}

void
input_options_finish(struct input_options *o, bool needs_fixed_cuts)
{
	if (o->list_count == 0)
		add_list(o, (struct list_origin){ .path = "-" });
	o->pipe |= o->has_parts;
	/*
	 * GNU parallel's default depends on the slots, so it will not do for a resume or for
	 * shards.
	 */
	if (o->has_parts && o->block_as_typed == NULL && !needs_fixed_cuts && o->shards == 0)
		o->parts_per_slot = DEFAULT_PARTS_PER_SLOT;
	(o->pipe ? finish_blocks : finish_items)(o);
}

size_t
input_options_most_values(const struct input_options *o)
{
	const struct list_rules *rules = &o->rules.each;

	if (o->column_separator.size > 0 || rules->csv || rules->has_header ||
	    (o->fill && o->max_items == 0))
		return SIZE_MAX;
	return o->list_count * MAX(o->max_items, 1);
}
