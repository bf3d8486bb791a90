/* The end of each job: sees its output written or kept, and then logs and counts it. */
#ifndef CMD_DELIVERY_H
#define CMD_DELIVERY_H

#include "log/kept.h"
#include "log/undo.h"
#include "output/summary.h"

struct delivery {
	const struct options *options;
	struct account *account;
	struct joblog *log;
	bool is_resumable; /* otherwise the next two are unused */
	struct undo undo;
	struct kept kept;

	struct job_queue leaving;                  /* their output is in the outbox */
	size_t count, weight;                      /* of those */
	TAILQ_HEAD(receipt_queue, receipt) recent; /* of the logged that may yet be taken back */
	int64_t void_from_ms;                      /* no job that ended since then counts */
	int keep_error;
};

/* Repairs the output of the last run.  Exits with a message if it cannot be continued. */
void delivery_open(struct delivery *delivery, const struct options *options, struct joblog *log,
    struct account *account);
/* Fetches the output of a job that finished in an earlier run. */
void delivery_fetch(struct delivery *delivery, struct job *job);
void delivery_add(struct delivery *delivery, struct job *job); /* from the relay */
void delivery_work(struct delivery *delivery);         /* writes and settles, for a short while */
bool delivery_is_due(const struct delivery *delivery); /* can a job be settled without waiting? */
/* Puts the jobs that ended from then on down as interrupted, even if they have been logged. */
void delivery_take_back(struct delivery *delivery, int64_t from_ms);
void delivery_close(struct delivery *delivery, bool will_resume);

#endif
