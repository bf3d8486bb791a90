/* Makes jobs out of the input: splits columns, groups, and leaves out what is not to be run. */
#ifndef CMD_FEED_H
#define CMD_FEED_H

#include "input/regroup.h"
#include "options.h"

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
	uint64_t items_seen, last_number;
	uint64_t standing_failures; /* items that failed in an earlier run and are not run again */

	struct regroup *regroup; /* while a resume with -n may have to hold jobs back */
	struct job_queue regrouped;

	struct item_queue pool; /* for -X */
	size_t pool_count, pool_cost, cost_limit;
	size_t share; /* items to a job, once the input has ended */
};

void feed_open(struct feed *feed, const struct options *options, const struct template *template);
/* Leaves out what the history, which may be NULL, shows as finished. */
void feed_resume(struct feed *feed, struct history *history);
/* After PULL_WAIT, poll product_fd and call product_fill. */
enum pull feed_next(struct feed *feed, struct job **job);
/* From now on, only what has been read counts.  unread then tells if there may be more. */
void feed_cut(struct feed *feed);
void feed_close(struct feed *feed);

#endif
