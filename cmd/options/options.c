/*
 * The one table of options, from which parsing, --help and completion come.  To add an option, give
 * it a row in its area's file.  Only a rule that spans areas belongs here.
 */
#include "options/options.h"

#include <string.h>

/* A job's path must be known before it starts, and be the same in a resume. */
static void
check_output(const struct options *o)
{
	const char *word = o->output.output;

	if (o->input.fill && placeholder_item_within(word, o->command.syntax))
		usage_error("-X cannot go with an item in --output; use -n, or write out/{#}");
	if (o->input.fill && o->output.resume != RESUME_NOT)
		usage_error(
		    "-X makes other groups in a resume, so it cannot go with --output; use -n");
	if (placeholder_slot_within(word, o->command.syntax))
		usage_error("--output cannot have a job's slot in it; use {#}");
}

/* What is refused does not depend on the allocation, so a script that runs on one node runs on ten.
 */
static void
check_slurm(const struct options *o)
{
	const struct {
		bool is_given;
		const char *why;
	} refused[] = {
		{ o->input.shards > 0, "--shard, since it chooses the shares itself" },
		{ o->output.keep_order,
		    "-k, since shares run at their own pace; use --output or --tag" },
		{ o->control.halt.when != HALT_NEVER,
		    "--halt, since no share can stop the others" },
		{ o->output.json != NULL,
		    "--json, since shares cannot add to one file; use --joblog" },
		{ o->output.has_table,
		    "a table of --results, since shares cannot add to one file; name a directory" },
		{ o->input.pipe && !o->input.has_parts,
		    "--pipe, since every share would need the whole stream; use --pipe-part" },
		{ o->input.parts_per_slot > 0,
		    "a negative --block, since nodes may differ in their slots; give a size" },
	};

	for (size_t i = 0; i < LENGTH(refused); i++)
		if (refused[i].is_given)
			usage_error("--slurm cannot go with %s", refused[i].why);
}

void
options_parse(struct options *o, int argc, char **argv)
{
	const struct option_group table[] = {
		{ INPUT_ROWS, &o->input },
		{ SLURM_ROWS, &o->slurm },
		{ COMMAND_ROWS, &o->command },
		{ CONTROL_ROWS, &o->control },
		{ OUTPUT_ROWS, &o->output },
		{ CONFINE_ROWS, &o->confine },
		{ HELP_ROWS, o },
		{ FOREIGN_ROWS, o },
		{ 0 },
	};
	char **words;

	*o = (struct options){ .confine.cpu_ms = UNSET };
	control_options_init(&o->control);
	slurm_options_init(&o->slurm, argv);
	table_list_with_values(table, &o->with_values);
	words = table_parse(table, argc, argv);
	o->confine.sandbox |= o->confine.readable.count > 0 || o->confine.writable.count > 0 ||
	    o->confine.allow_net || o->confine.explain;
	if (o->command.once) {
		command_options_finish_once(&o->command, words);
		o->control.slots = 1;
		control_options_finish(&o->control);
		return;
	}
	if (o->output.status != NULL) {
		if (*words != NULL)
			usage_error("--status takes a log, and no command");
		return;
	}
	o->command.syntax.has_output = o->output.output != NULL;
	o->command.syntax.names.expected =
	    o->input.header_lines > 0 && !o->input.pipe && !o->input.has_parts;
	o->command.syntax.names.is_sheet = o->input.rules.each.csv && !o->input.pipe;
	o->command.syntax.names.is_table = o->input.column_separator.size > 0 && !o->input.pipe;
	o->command.syntax.lacks_context = o->input.lacks_context;
	command_options_finish(&o->command, words, input_options_take_lists(&o->input, words));
	output_options_finish(&o->output);
	input_options_finish(&o->input, o->output.joblog != NULL || o->slurm.role != SLURM_OFF);
	if (o->slurm.role != SLURM_OFF)
		check_slurm(o);
	slurm_options_finish(&o->slurm, o->command.dry_run);
	if (o->slurm.role == SLURM_LAUNCHER && o->input.has_parts &&
	    strcmp(o->input.origins[0].path, "-") == 0)
		usage_error(
		    "with --slurm, --pipe-part needs a file that all nodes can read; use -a");
	if (o->input.shuffle && o->output.keep_order && o->output.joblog != NULL)
		usage_error(
		    "--shuf cannot go with both -k and --joblog, as a resume could not keep its order");
	if (o->output.results != NULL && !o->output.has_table && o->input.fill &&
	    (!placeholder_within(o->output.results, o->command.syntax) ||
	        placeholder_item_within(o->output.results, o->command.syntax)))
		usage_error("-X cannot go with items in the path of --results; write DIR/{#}/");
	if (o->output.output != NULL)
		check_output(o);
	control_options_finish(&o->control);
	if (o->input.pipe && o->control.halt.percent > 0)
		usage_error("--pipe cannot go with a percentage in --halt; give a number of jobs");
}
