#include "options/output.h"

#include <string.h>

#include "common/quote.h"
#include "options/values.h"

static void
set_grouping(struct option_use use)
{
	struct output_options *o = use.target;

	o->grouping = is_one_of(use.name, "-u --ungroup") ? GROUP_NOT : GROUP_BY_LINE;
	if (strcmp(use.name, "--group") == 0)
		o->grouping = GROUP_BY_JOB;
}

static void
set_tag_string(struct option_use use)
{
	struct output_options *o = use.target;

	o->tag = true;
	text_resize(&o->tag_string, 0);
	unescape_all(&o->tag_string, use.value);
	if (strlen(text_string(&o->tag_string)) < o->tag_string.size)
		usage_error("%s cannot hold a NUL", use.name);
}

static void
set_results(struct option_use use)
{
	struct output_options *o = use.target;
	const char *extension = strrchr(use.value, '.');

	if (*use.value == '\0')
		usage_error("%s needs the name of a directory", use.name);
	if (extension == NULL || strchr(use.value, '{') != NULL)
		extension = "";
	if (strcmp(extension, ".json") == 0)
		usage_error("%s writes a directory or a table; for JSON, use --json", use.name);
	o->has_table = strcasecmp(extension, ".csv") == 0 || strcasecmp(extension, ".tsv") == 0;
	o->results = use.value;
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
	{ "-k --keep-order", NULL, SWITCH(keep_order), "print output in the order of the input" },
	{ "--line-buffer --line-buffered --lb", NULL, CALL(set_grouping), "print it line by line, as it comes" },
	{ "-u --ungroup", NULL, CALL(set_grouping), "print it as it comes" },
	{ "--group", NULL, CALL(set_grouping), NULL },
	{ "--tag", NULL, SWITCH(tag), "begin each line with the item and a tab" },
	{ "--tagstring", "STR", CALL(set_tag_string), "begin each line with STR and a tab" },
	{ "-v", NULL, SWITCH(prints_commands), "print each command ahead of its output" },
	{ "-t --verbose", NULL, SWITCH(traces), "print each command on stderr as it starts" },
	{ "--bar", NULL, SWITCH(bar), "show progress on the terminal" },
	{ "--progress --eta", NULL, SWITCH(progress), "show progress, in a log too" },
	{ "--results --result --res", "DIR", CALL(set_results), "keep output under DIR, or in a .csv or .tsv" },
	{ "--output", "PATH", STRING(output), "the file that a job makes, as {out} or stdout" },
	{ "--json", "FILE", STRING(json), "write a line of JSON for each job" },

	{ .help = "Job log:" },
	{ "--joblog --jl", "FILE", STRING(joblog), "write a row for each job" },
	{ "--resume", NULL, CALL(set_resume), "run only what the log shows as unfinished" },
	{ "--resume-failed", NULL, CALL(set_resume), "and what failed" },
	{ "--accept-changes", NULL, SWITCH(accepts_changes), "resume although the command has changed" },
	{ "--status", "FILE", STRING(status), "show how the jobs of that log stand" },
	{ "--failed", NULL, SWITCH(lists_failed), "with --status, print just the failed items" },
	{ 0 }
};
/* clang-format on */

void
output_options_finish(const struct output_options *o)
{
	if (o->resume != RESUME_NOT && o->joblog == NULL && (o->output == NULL || o->has_table))
		usage_error(o->has_table ? "resuming a table needs a --joblog" :
		                           "resuming needs a --joblog or an --output");
	if (o->output != NULL && (*basename(o->output) == '\0' || strcmp(o->output, "-") == 0))
		usage_error("--output needs the name of a file, as in out/{/.}.txt");
	if (o->lists_failed && o->status == NULL)
		usage_error("--failed goes with --status");
	if (o->accepts_changes && (o->resume == RESUME_NOT || o->joblog == NULL))
		usage_error("--accept-changes needs a --joblog, and --resume or --resume-failed");
	if (o->joblog != NULL && (strcmp(o->joblog, "-") == 0 || o->joblog[0] == '+'))
		usage_error("--joblog takes the name of a file, and only a resume adds to it");
	if (o->keep_order && o->grouping == GROUP_NOT)
		usage_error("-k cannot go with -u");
}

bool
output_options_print_stdout(const struct output_options *o, bool command_has_out)
{
	return o->results == NULL && (o->output == NULL || command_has_out);
}
