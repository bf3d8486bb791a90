/*
 * weft(1).  Each folder includes only those before it: common, template, input, options, job, log,
 * output, run.  All of it runs in one process, with one thread; run/batch.c has the main loop.
 */
#include <err.h>
#include <fcntl.h>
#include <locale.h>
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

static struct template *
compile_command(const struct options *o)
{
	struct template_options how = { .syntax.whole = o->command.replace,
		.syntax.weft_options = text_string(&o->with_values),
		.columns = input_options_most_values(&o->input),
		.shell = o->command.shell,
		.shell_program = o->command.shell_program,
		.quote = o->command.quote,
		.no_items = o->input.pipe };
	struct text error = { 0 };
	struct template *template =
	    template_compile(o->command.words, o->command.count, how, &error);

	if (template == NULL)
		errx(EXIT_TROUBLE, "%s", error.data);
	if (o->input.fill && template_facts(template)->highest_column > 0)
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
	if (options.command.dry_run)
		status.code = batch_print(&options, template);
	else
		status = batch_run(&options, template);
	template_free(template);
	options_free(&options);
	if (status.signal != 0)
		signals_yield_to(status.signal);
	return status.code;
}
