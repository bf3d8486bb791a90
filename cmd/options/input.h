/* The options that say where items come from and how they are grouped, and the lists. */
#ifndef CMD_INPUT_H
#define CMD_INPUT_H

#include "input/lists.h"
#include "options/table.h"

struct input_options {
	struct list_origin *origins; /* at least one */
	size_t list_count;
	const char *items_mark, *files_mark; /* ::: and :::: */
	struct lists_rules rules;
	struct text delimiter;
	struct separator columns;
	struct text column_separator; /* --colsep as a job log knows it; empty without */
	struct text command;          /* the words of the command, under --csv */
	size_t header_lines;
	bool shuffle;
	uint64_t shard, shards; /* 0 of 0 without --shard */

	size_t max_items;   /* -n, -N or -L; or 0 */
	size_t lines;       /* -L */
	size_t max_chars;   /* -s, or 0 */
	bool pads;          /* -N: a short last job has empty values */
	bool hides_items;   /* -N0 */
	bool fill;          /* -X, -m, --xargs or -s */
	bool lacks_context; /* only the values are repeated, and not the word around them */
	bool packs_tight;   /* the last items are not shared among the slots */

	bool pipe, has_parts; /* --pipe-part sets both */
	const char *block_as_typed;
	size_t parts_per_slot;
	bool has_record_end;
	struct text record_end, record_start, boundary;
};

extern const struct option_row INPUT_ROWS[];

/* Takes the lists from the words after the options.  Returns how many words come before them. */
size_t input_options_take_lists(struct input_options *options, char **words);
/* Refuses what cannot go together, and fills in defaults. */
void input_options_finish(struct input_options *options, bool needs_fixed_cuts);
size_t input_options_most_values(const struct input_options *options); /* that a job can have */

#endif
