/* All the parts of a run.  Only batch.c and report.c look inside. */
#ifndef CMD_BATCH_FIELDS_H
#define CMD_BATCH_FIELDS_H

#include "output/live.h"
#include "run/committer.h"
#include "run/job_maker.h"
#include "run/pace.h"

struct batch {
	const struct options *options;
	struct job_maker maker;
	struct run_state state;
	struct runner runner;
	struct pace pace;
	struct ordering ordering;
	struct summary summary;
	struct joblog log;
	struct records records;
	struct drafts drafts;
	struct live live;
	struct committer committer;
	struct bar bar;

	struct job_queue waiting;
	size_t count, item_bytes; /* of the waiting jobs */
	uint64_t jobs_made;
	enum pull supply; /* what the job maker last said */
	bool warned_of_order;
	bool is_summed_up;
	bool lost_records;       /* their reader was too slow, and was given up */
	bool broken;             /* weft has had an error of its own */
	unsigned shutdown_signs; /* those of enum shutdown_sign that have been seen lately */
	int64_t first_sign_ms;
	int signal_fd;
	int launcher_fd; /* on which a node gets its launcher's signals; or -1 */
	int interrupt;   /* the first signal that stopped the run, or 0 */
	int64_t interrupted_ms, drain_ends_ms;
	uint64_t last_retired; /* the bytes written when limit_drain last ran */
};

#endif
