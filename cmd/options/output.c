#include "options/output.h"

#include <string.h>

#include "options/values.h"

static void
set_grouping(struct option_use use)
{
	struct output_options *o = use.target;

	o->grouping = is_one_of(use.name, "-u --ungroup") ? GROUP_NOT : GROUP_BY_LINE;
}

static void
set_resume(struct option_use use)
{
	struct output_options *o = use.target;

	if (strcmp(use.name, "--resume") != 0)
		o->resume = RESUME_FAILED;
	else if (o->resume == RESUME_NOT)
		o->resume = RESUME_UNFINISHED;
}

/* clang-format off */
#define GROUP struct output_options

const struct option_row OUTPUT_ROWS[] = {
	{ .help = "Output (by default each job's is printed whole when it ends):" },
	{ "-k --keep-order", NULL, SWITCH(keep_order), "in the order of the input" },
	{ "--line-buffer", NULL, CALL(set_grouping), "line by line, as it comes" },
	{ "-u --ungroup", NULL, CALL(set_grouping), "as it comes" },
	{ "--tag", NULL, SWITCH(tag), "begin each line with the item and a tab" },
	{ "--bar", NULL, SWITCH(bar), "show progress on the terminal" },

	{ .help = "Job log:" },
	{ "--joblog", "FILE", STRING(joblog), "write a row for each job" },
	{ "--resume", NULL, CALL(set_resume), "run only what the log shows as unfinished" },
	{ "--resume-failed", NULL, CALL(set_resume), "and what failed" },

	{ "--results --result --res", REFUSE, "redirect, as in --shell 'COMMAND {} >DIR/{#}'" },
	{ "--tagstring --tag-string", REFUSE, "--tag begins each line with the item" },
	{ "-t --verbose", REFUSE, "--dry-run prints the commands, and --joblog records them" },
	{ 0 }
};
/* clang-format on */

void
output_options_finish(const struct output_options *o)
{
	if (o->resume != RESUME_NOT && o->joblog == NULL)
		usage_error("resuming needs a --joblog");
	if (o->joblog != NULL && (strcmp(o->joblog, "-") == 0 || o->joblog[0] == '+'))
		usage_error("--joblog takes the name of a file, and only a resume adds to it");
	if (o->keep_order && o->grouping == GROUP_NOT)
		usage_error("-k cannot go with -u");
}
