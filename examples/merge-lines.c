/*
 * merge-lines command ...
 *
 * Runs the shell commands side by side, and prints each line as it arrives, whole, after the number
 * of its command.  A command that fails is reported, and the others go on.
 *
 * To build it:
 *
 *	cc -o merge-lines merge-lines.c $(pkg-config --cflags --libs weft)
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <weft.h>

static weft_stream *
merge_commands(char **scripts, size_t count)
{
	weft_stream **sources = calloc(count, sizeof(weft_stream *)), *merged;
	weft_run *settings = weft_new();

	if (sources == NULL || settings == NULL)
		err(1, "cannot start");
	weft_route_output(settings, WEFT_ROUTE_DEFAULT, WEFT_ROUTE_INHERIT);
	for (size_t i = 0; i < count; i++)
		sources[i] = weft_stream_command(
		    (const char *[]){ "sh", "-c", scripts[i], NULL }, '\n', 0, settings);
	if ((merged = weft_merge(sources, count, NULL)) == NULL)
		err(1, "cannot start");
	weft_free(settings);
	free(sources);
	return merged;
}

static void
print_line(const weft_outcome *line)
{
	printf("%zu: ", line->source + 1);
	fwrite(line->value.data, 1, line->value.size, stdout);
	putchar('\n');
	if (fflush(stdout) == EOF || ferror(stdout))
		err(1, "standard output");
}

static void
report(const weft_outcome *failure)
{
	char ending[128];

	weft_describe(failure, ending, sizeof(ending));
	warnx("command %zu: %s", failure->source + 1, ending);
}

int
main(int argc, char **argv)
{
	weft_stream *lines;
	weft_outcome *line;
	int result, status = 0;

	if (argc < 2)
		errx(2, "usage: merge-lines command ...");
	lines = merge_commands(argv + 1, (size_t)argc - 1);
	while ((result = weft_stream_next(lines, &line)) == 1) {
		/* A command that was killed may have left half a line. */
		if (line->kind == WEFT_COMPLETED || line->value.size > 0)
			print_line(line);
		if (line->kind != WEFT_COMPLETED) {
			report(line);
			status = 1;
		}
		weft_outcome_free(line);
	}
	if (result == -1)
		err(1, "cannot read the commands");
	weft_stream_close(lines);
	return status;
}
