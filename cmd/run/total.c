#include "run/batch.h"

#include <err.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/quote.h"
#include "input/copy.h"
#include "run/job_maker.h"

static void
prepare_list(struct list_origin *origin)
{
	struct stat status;

	if (origin->path == NULL || origin->copy != 0)
		return;
	if (strcmp(origin->path, "-") == 0) {
		if (fstat(STDIN_FILENO, &status) == 0 && !S_ISREG(status.st_mode))
			list_copy(origin, STDIN_FILENO, UINT64_MAX);
	} else if (stat(origin->path, &status) == 0 && !S_ISREG(status.st_mode)) {
		errx(EXIT_TROUBLE,
		    "for {##} and {0#} the input is read twice, which %s cannot be; "
		    "give it on stdin",
		    quoted(origin->path));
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
		prepare_list(&options->input.origins[i]);
	start = lseek(STDIN_FILENO, 0, SEEK_CUR);
	total = count_jobs(options, template);
	if (start != -1 && lseek(STDIN_FILENO, start, SEEK_SET) == -1)
		err(EXIT_TROUBLE, "standard input");
	return total;
}
