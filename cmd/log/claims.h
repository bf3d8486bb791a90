/*
 * LOG.claims: the places under --results that go by a job's number, and were given to jobs that
 * the log did not know.  If such a job is killed before it has a row, a changed list may give it
 * another number, and nothing else would tell whose files those were.
 */
#ifndef CMD_CLAIMS_H
#define CMD_CLAIMS_H

#include "log/joblog.h"
#include "log/sidecar.h"

struct claims {
	struct sidecar file;
	uint64_t end; /* 0 unless the log can be resumed */
};

/* Calls clear for each place of the last run whose job has no row. */
void claims_open(struct claims *claims, const struct joblog *log,
    void (*clear)(void *context, const char *place, struct span values), void *context);
int claims_add(struct claims *claims, const struct job *job, const char *place); /* -1 with errno */

#endif
