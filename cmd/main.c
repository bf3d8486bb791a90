/*
 * weft(1).  input/ makes jobs, template/ their commands, run/ drives the library, output/ prints
 * and log/ keeps the job log; common/ serves them all.
 */
#include <err.h>
#include <fcntl.h>
#include <locale.h>
#include <sys/param.h>
#include <unistd.h>

#include "run/batch.h"
#include "run/signals.h"

/* A closed stream must go on failing, and not become the next file that is opened. */
static void
occupy_standard_descriptors(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) == -1 &&
		    open("/dev/null", fd == STDIN_FILENO ? O_WRONLY : O_RDONLY) == -1)
			err(EXIT_TROUBLE, "/dev/null");
}

static size_t
most_values(const struct options *o)
{
	if (o->column_separator.size > 0 || (o->fill && o->max_items == 0))
		return SIZE_MAX;
	return o->source_count * MAX(o->max_items, 1);
}

static struct template *
compile_command(const struct options *o)
{
	struct template_options how = { .syntax.whole = o->replace,
		.columns = most_values(o),
		.shell = o->shell,
		.shell_program = o->shell_program,
		.quote = o->quote,
		.no_items = o->pipe };
	struct text error = { 0 };
	struct template *template = template_compile(o->command, o->command_size, how, &error);

	if (template == NULL)
		errx(EXIT_TROUBLE, "%s", error.data);
	if (o->fill && template_facts(template)->highest_column > 0)
		errx(EXIT_TROUBLE, "-X cannot go with numbered placeholders; use -n");
	return template;
}

int
main(int argc, char **argv)
{
	struct exit_status status = { 0 };
	struct template *template;
	struct options options;

	occupy_standard_descriptors();
	setlocale(LC_CTYPE, "");
	options_parse(&options, argc, argv);
	template = compile_command(&options);
	if (options.dry_run)
		status.code = batch_print(&options, template);
	else
		status = batch_run(&options, template);
	template_free(template);
	options_free(&options);
	if (status.signal != 0)
		signals_yield_to(status.signal);
	return status.code;
}
