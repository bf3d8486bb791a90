#include "run/batch.h"

#include <err.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/file.h"
#include "common/spool.h"
#include "run/job_maker.h"

/* Copies standard input to a temporary file, which takes its place and can be read twice. */
static void
keep_stdin(void)
{
	int file = spool_open_temporary();
	char block[1 << 16];
	ssize_t size;

	if (file == -1)
		err(EXIT_TROUBLE, "temporary file in %s", quoted(spool_directory()));
	for (uint64_t at = 0; (size = read(STDIN_FILENO, block, sizeof(block))) > 0;
	     at += (size_t)size)
		if (write_at(file, block, (size_t)size, at) == -1)
			err(EXIT_TROUBLE, "temporary file in %s", quoted(spool_directory()));
	if (size == -1 || dup2(file, STDIN_FILENO) == -1)
		err(EXIT_TROUBLE, "standard input");
	close(file);
}

static void
prepare_list(const char *path)
{
	struct stat status;

	if (strcmp(path, "-") == 0) {
		if (fstat(STDIN_FILENO, &status) == 0 && !S_ISREG(status.st_mode))
			keep_stdin();
	} else if (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
		errx(EXIT_TROUBLE,
		    "for {##} and {0#} the input is read twice, which %s cannot be; "
		    "give it on stdin",
		    quoted(path));
	}
}

static uint64_t
count_jobs(const struct options *options, struct template *template)
{
	static struct job_maker maker;
	struct job *job;

	job_maker_open(&maker, options, template);
	for (enum pull pull; !is_final(pull = job_maker_next(&maker, &job));)
		if (pull == PULL_WAIT)
			lists_wait(maker.lists, -1);
		else
			job_free(job);
	lists_close(maker.lists);
	hash_map_free(&maker.occurrences);
	return maker.items_seen;
}

uint64_t
total_of_jobs(const struct options *options, struct template *template)
{
	uint64_t total;
	off_t start;

	for (size_t i = 0; i < options->input.list_count; i++)
		if (options->input.origins[i].path != NULL)
			prepare_list(options->input.origins[i].path);
	start = lseek(STDIN_FILENO, 0, SEEK_CUR);
	total = count_jobs(options, template);
	if (start != -1 && lseek(STDIN_FILENO, start, SEEK_SET) == -1)
		err(EXIT_TROUBLE, "standard input");
	return total;
}
