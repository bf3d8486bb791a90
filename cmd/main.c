/*
 * weft(1).  Each directory includes only lib/base and the directories before it: common, template,
 * input, options, job, log, output, run, once.  All of it runs in one process, and but for
 * run/feeder.c in one thread.  run/batch.c has the main loop.
 *
 * Memory that is needed until the end is never freed.  It hangs from static variables, so that a
 * leak checker still finds whatever is lost along the way.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "once/once.h"
#include "run/batch.h"
#include "run/node.h"
#include "run/signals.h"
#include "run/spec.h"

/* A closed standard stream must keep failing, and not become the next file that is opened. */
static void
occupy_standard_descriptors(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) == -1 &&
		    open("/dev/null", fd == STDIN_FILENO ? O_WRONLY : O_RDONLY) == -1)
			err(EXIT_TROUBLE, "/dev/null");
}

static void
check_grouping(const struct options *o, const struct template_facts *facts)
{
	if (o->input.fill && facts->highest_column > 0)
		errx(EXIT_TROUBLE,
		    "-X cannot go with numbered placeholders or names, nor can -m, --xargs or -s; use -n");
	if (o->input.fill && (facts->uses_total || facts->wants_unique || facts->wants_ascending))
		errx(EXIT_TROUBLE, "-X cannot go with {##}, {0#}, {uniq} or {choose_k}; use -n");
	if (o->command.commands && (o->input.fill || o->input.pipe))
		errx(EXIT_TROUBLE, "--commands cannot go with -X or --pipe");
}

/* Jobs inherit weft's niceness.  Being nicer already, and unable to go back, is no error. */
static void
set_niceness(int nice)
{
	if (setpriority(PRIO_PROCESS, 0, nice) == -1 && (errno != EACCES || nice < 0))
		err(EXIT_TROUBLE, "--nice %d", nice);
}

static bool
add_own_word(struct template *template, const char *option, const char *word, struct text *error)
{
	return word == NULL || template_add_word(template, option, word, USED_BY_WEFT, error);
}

static struct template *
compile_command(const struct options *o)
{
	struct template_options how = { .syntax = o->command.syntax,
		.commands = o->command.commands,
		.slots = o->control.slots,
		.columns = input_options_most_values(&o->input),
		.shell = o->command.shell,
		.shell_program = o->command.shell_program,
		.pipefail = o->command.pipefail,
		.ok_statuses = o->control.ok_statuses,
		.quote = o->command.quote,
		.no_items = o->input.pipe || o->input.hides_items || o->command.once };
	struct text error = { 0 };
	struct template *template;

	how.syntax.weft_options = text_string(&o->with_values);
	template = template_compile(o->command.words, o->command.count, how, &error);
	if (template == NULL || !spec_add_words(template, o, &error) ||
	    !add_own_word(template, "--tagstring", o->output.tag_string.data, &error) ||
	    !add_own_word(template, "--results", o->output.results, &error) ||
	    !add_own_word(template, "--output", o->output.output, &error))
		errx(EXIT_TROUBLE, "%s", error.data);
	check_grouping(o, template_facts(template));
	return template;
}

/* A newcomer who left out the list would think that weft hangs. */
static void
mention_terminal(const struct input_options *o)
{
	for (size_t i = 0; i < o->list_count; i++)
		if (o->origins[i].path != NULL && strcmp(o->origins[i].path, "-") == 0 &&
		    isatty(STDIN_FILENO)) {
			warnx("reading %s from the terminal; end with Ctrl-D%s",
			    o->pipe ? "the input" : "items",
			    o->pipe ? "" : ", or give them after :::");
			return;
		}
}

static struct exit_status
run(const struct options *o)
{
	struct template *template = compile_command(o);
	struct exit_status status = { 0 };

	if (o->command.has_nice)
		set_niceness(o->command.nice);
	if (o->command.once)
		return once_run(o, template);
	mention_terminal(&o->input);
	if (o->slurm.role == SLURM_LAUNCHER)
		return launcher_run(o, template);
	if (o->slurm.role == SLURM_NODE)
		node_join(o);
	if (template_facts(template)->uses_total)
		template_set_total(template, total_of_jobs(o, template));
	if (o->command.dry_run)
		status.code = batch_print(o, template);
	else
		status = batch_run(o, template);
	return status;
}

/* An option ahead of --once may be bad, and its status must not pass for the command's. */
static void
parse(struct options *o, int argc, char **argv)
{
	for (int i = 1; i < argc; i++)
		if (strcmp(argv[i], "--once") == 0)
			trouble_status = TROUBLE_IN_ONCE;
	options_parse(o, argc, argv);
	trouble_status = o->command.once ? TROUBLE_IN_ONCE : TROUBLE_IN_BATCH;
}

int
main(int argc, char **argv)
{
	struct exit_status status = { 0 };
	static struct options options;

	signals_defer();
	occupy_standard_descriptors();
	setlocale(LC_CTYPE, "");
	parse(&options, argc, argv);
	if (options.output.status != NULL)
		status.code = status_print(&options);
	else
		status = run(&options);
	if (status.signal != 0)
		signals_yield_to(status.signal);
	return status.code;
}
