/* Makes jobs out of the input: splits columns, groups, and leaves out what is not to be run. */
#ifndef CMD_JOB_MAKER_H
#define CMD_JOB_MAKER_H

#include "common/hash.h"
#include "job/job.h"
#include "log/history.h"
#include "options/options.h"
#include "output/target.h"
#include "run/packer.h"

struct job_maker {
	const struct options *options;
	const struct template *template;
	struct history *history; /* or NULL */
	struct targets targets;
	bool has_targets; /* false while jobs are only being counted */
	struct lists *lists;
	enum pull state; /* what the lists last answered */
	bool cut, unread;

	struct text values;  /* of the item that is being gathered */
	size_t rows;         /* that the item has so far */
	struct text refusal; /* why its job cannot be started */
	struct block block;
	uint64_t items_seen;
	uint64_t items_dealt;        /* those that make a job, in any share */
	struct hash_map occurrences; /* how often each item has been seen */
	uint64_t padded; /* the number of a short last job of -N, whose missing values are empty */
	uint64_t old_failures; /* items that failed in an earlier run and are not run again */
	bool is_out_of_order;  /* -k was asked for, and an item is run after its turn */
	struct job_queue ready;

	struct item **unshuffled; /* under --shuf, the items that have yet to be drawn */
	size_t unshuffled_count;
	struct packer packer;
	size_t share; /* how many items each job gets once the input has ended */
	uint64_t groups, last_number;
};

/* Under --header it waits for the header, and gives the template its names.  It exits on error. */
void job_maker_open(
    struct job_maker *maker, const struct options *options, struct template *template);
/* Skips the items that the history shows as finished, except for kept output.  It may be NULL. */
void job_maker_resume(struct job_maker *maker, struct history *history);
/* After PULL_WAIT, call lists_wait. */
enum pull job_maker_next(struct job_maker *maker, struct job **next);
/* Reads no more input.  The field unread then tells whether any may have been left. */
void job_maker_cut(struct job_maker *maker);

#endif
