/* The options that say where items come from and how they are grouped, and the lists. */
#ifndef CMD_INPUT_H
#define CMD_INPUT_H

#include "input/lists.h"
#include "options/table.h"

struct input_options {
	struct source *sources; /* at least one */
	size_t source_count;
	struct format format;
	struct text delimiter;
	struct separator columns;
	struct text column_separator; /* --colsep as a job log knows it; empty without */
	size_t max_items;             /* -n, or 0 */
	bool fill, pipe;              /* -X, --pipe */
	uint64_t shard, shards;       /* 0 of 0 without --shard */
};

extern const struct option_row INPUT_ROWS[];

/* Takes the lists from the words after the options.  Returns how many words come before them. */
size_t input_options_take_lists(struct input_options *options, char **words);
/* Refuses what cannot go together, and fills in defaults. */
void input_options_finish(struct input_options *options);
size_t input_options_most_values(const struct input_options *options); /* that a job can have */
void input_options_free(struct input_options *options);

#endif
