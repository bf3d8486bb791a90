/* The progress line of --bar and --progress. */
#ifndef CMD_BAR_H
#define CMD_BAR_H

#include "common/text.h"

struct progress {
	uint64_t done, failed, running;
	uint64_t total; /* the jobs that are known of */
	double part;    /* their share of the whole input: 1 if all, 0 if unknown */
	bool over;
};

struct bar {
	bool enabled;
	bool is_plain;              /* print whole lines, and do not redraw one */
	int64_t started_ms, due_ms; /* NEVER unless it is enabled */
};

/* Adds the progress of one of so many shares to that of all. */
void progress_add(struct progress *all, struct progress one, size_t shares);
void bar_init(struct bar *bar, bool on_terminal, bool anywhere);
/* Adds the counts and the time left, for progress that was made in a time that ended age_ms ago. */
void bar_put_counts(
    struct text *line, struct progress progress, int64_t elapsed_ms, int64_t age_ms);
void bar_update(struct bar *bar, struct progress progress);
void bar_finish(struct bar *bar, struct progress progress); /* leaves the last state in view */

#endif
