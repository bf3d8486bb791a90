/* LOG.live: what a run is doing now, for --status in another terminal or on another host. */
#ifndef CMD_LIVE_H
#define CMD_LIVE_H

#include "log/joblog.h"
#include "log/sidecar.h"
#include "output/bar.h"

struct live {
	struct sidecar file;
	bool is_sent; /* it is sent to the launcher, which has the file */
	int64_t started_ms;
	int64_t due_ms;   /* when it may next be written */
	uint64_t changes; /* the caller's count of changes at the last write */
};

enum run_status { RUN_NONE, RUN_LIVE, RUN_KILLED };

/* What --status finds in the file. */
struct snapshot {
	enum run_status state;
	struct progress progress;
	int64_t elapsed_ms; /* how long the run had lasted when this was written */
	int64_t age_ms;     /* how long ago that was */
	struct text jobs;   /* for each, how long it had run in ms, a space, its name and a NUL */
};

void live_open(struct live *live, const struct joblog *log);
/* Writes it, unless nothing has changed or it is too soon.  Returns when to call again. */
int64_t live_update(
    struct live *live, uint64_t changes, struct progress progress, const struct job_queue *running);
void live_write(struct live *live, struct span bytes); /* what a node has sent */

bool live_is_locked(const char *log);                          /* is its run known to be live? */
void live_read(struct snapshot *snapshot, const char *log);    /* jobs is the caller's to free */
bool live_parse(struct snapshot *snapshot, struct span bytes); /* false if it is half written */

#endif
