/* The options that say how many jobs run, for how long, and when the run ends. */
#ifndef CMD_CONTROL_H
#define CMD_CONTROL_H

#include "common/statuses.h"
#include "options/table.h"
#include "options/values.h"

enum { MAX_SLOTS = 65536 };

struct halt {
	enum { HALT_NEVER, HALT_SOON, HALT_NOW } when;
	enum { HALT_ON_FAIL, HALT_ON_SUCCESS, HALT_ON_DONE } on;
	uint64_t count;
	double percent; /* of all jobs, or 0 */
};

struct control_options {
	int slots;              /* at the start */
	int most_slots;         /* the most that a file of slots can later ask for */
	const char *slots_file; /* or NULL */
	uint64_t weight;
	const char *weight_word, *timeout_word; /* in place of those, with placeholders; or NULL */
	int tries;
	struct statuses ok_statuses, retry_statuses;
	int64_t delay_ms, retry_delay_ms;
	double load;                                          /* or 0 */
	uint64_t memfree, total_memory;                       /* or 0 */
	int64_t timeout_ms, deadline_ms, grace_ms, linger_ms; /* or UNSET */
	int64_t ends_ms; /* the deadline on the clock of now_ms, or NEVER */
	struct halt halt;
};

static inline bool
halts_on_failure(const struct halt *halt)
{
	return halt->when != HALT_NEVER && halt->on == HALT_ON_FAIL;
}

extern const struct option_row CONTROL_ROWS[];

void control_options_init(struct control_options *options);
void control_options_finish(struct control_options *options);
/* Can a start have to wait for more than a fixed number of slots? */
bool control_options_are_paced(const struct control_options *options);
int default_slots(void);
int slots_in_file(const char *path); /* 0 if it holds something else, -1 if nothing */

#endif
