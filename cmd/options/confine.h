/* The options that say what a job may reach: the sandbox, quotas and the environment. */
#ifndef CMD_CONFINE_H
#define CMD_CONFINE_H

#include "options/table.h"
#include "options/values.h"

struct confine_options {
	bool sandbox, allow_net, explain, contain;
	struct strings readable, writable, variables;
	uint64_t memory, address_space;     /* or 0 */
	int pids;                           /* or 0 */
	const char *cgroup;                 /* or NULL */
	int64_t cpu_ms;                     /* or UNSET */
	const char *memory_word, *cpu_word; /* in place of those two, with placeholders; or NULL */
};

extern const struct option_row CONFINE_ROWS[];

#endif
