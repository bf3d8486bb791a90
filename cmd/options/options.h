/* The command line.  Parsing exits on a usage error, and after --help, --version or --features. */
#ifndef CMD_OPTIONS_H
#define CMD_OPTIONS_H

#include "input/lists.h"
#include "options/values.h"

enum { UNSET = -1 };

enum grouping { GROUP_BY_JOB, GROUP_BY_LINE, GROUP_NOT };
enum resume { RESUME_NOT, RESUME_UNFINISHED, RESUME_FAILED };

struct strings {
	const char **at;
	size_t count;
};

struct options {
	char **command;
	size_t command_size;
	const char *replace;       /* -I */
	const char *shell_program; /* --shell=PROGRAM, or NULL */
	bool shell, dry_run;
	bool quote; /* -q */

	struct source *sources; /* at least one */
	size_t source_count;
	struct format format;
	struct text delimiter;
	struct separator columns;
	struct text column_separator; /* --colsep as a job log knows it; empty without */
	size_t max_items;             /* -n, or 0 */
	bool fill, pipe;
	uint64_t shard, shards; /* 0 of 0 without --shard */

	int slots, tries;
	int64_t timeout_ms, deadline_ms, grace_ms, linger_ms, cpu_ms; /* or UNSET */
	struct halt halt;

	enum grouping grouping;
	bool keep_order, tag, bar;

	const char *joblog;
	enum resume resume;

	bool sandbox, allow_net, contain;
	struct strings readable, writable, variables;
	uint64_t memory; /* or 0 */
};

void options_parse(struct options *options, int argc, char **argv);
void options_free(struct options *options);

#endif
