/* Makes jobs out of the input: splits columns, groups, and leaves out what is not to be run. */
#ifndef CMD_FEED_H
#define CMD_FEED_H

#include "job/job.h"
#include "log/history.h"
#include "options/options.h"

struct feed {
	const struct options *options;
	const struct template *template;
	struct history *history; /* or NULL */
	struct product *product;
	enum pull state; /* of the product */
	bool cut, unread;

	struct text values;  /* of the item that is being gathered */
	size_t rows;         /* in it */
	const char *refusal; /* why its job cannot be started */
	struct span block;
	uint64_t items_seen;
	uint64_t standing_failures; /* items that failed in an earlier run and are not run again */
	bool is_out_of_order;       /* -k was asked for, and an item is run after its turn */
	struct job_queue ready;

	struct item_queue pool; /* for -X */
	size_t pool_count, pool_cost, cost_limit;
	size_t share; /* items to a job, once the input has ended */
	uint64_t groups, last_number;
};

void feed_open(struct feed *feed, const struct options *options, const struct template *template);
/* Leaves out what the history, which may be NULL, shows as finished, but for kept output. */
void feed_resume(struct feed *feed, struct history *history);
/* After PULL_WAIT, poll product_fd and call product_fill. */
enum pull feed_next(struct feed *feed, struct job **next);
/* From now on, only what has been read counts.  unread then tells if there may be more. */
void feed_cut(struct feed *feed);
void feed_close(struct feed *feed);

#endif
