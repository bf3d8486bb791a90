/*
 * unarchive [member] < archive
 *
 * Lists an archive in any format that libarchive reads, or prints one of its members.  The library
 * keeps its state in a confined worker, which can open no file and asks for each block of input.
 *
 * To build it:
 *
 *	cc -o unarchive unarchive.c $(pkg-config --cflags --libs weft libbsd libarchive)
 */
#include <archive.h>
#include <archive_entry.h>
#include <err.h>
#include <errno.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <weft.h>

#define LIBBSD_OPENBSD_VIS
#include <bsd/vis.h>

enum { BLOCK_BYTES = 32 << 10, MEMORY_BYTES = 512 << 20, TIMEOUT_MS = 600000 };

/* ---- In the kept worker.  A function that fails has the reason as its value. ---- */

static struct archive *archive;
static weft_task *current_task;

static la_ssize_t
pull(struct archive *reader, void *unused, const void **block)
{
	weft_bytes answer;

	(void)unused;
	if (weft_ask(current_task, (weft_bytes){ 0 }, &answer) == -1) {
		archive_set_error(reader, errno, "%s", strerror(errno));
		return -1;
	}
	*block = answer.data;
	return (la_ssize_t)answer.size;
}

static int
failure(weft_task *task)
{
	const char *reason = archive_error_string(archive);

	weft_printf(task, "%s", reason != NULL ? reason : "the archive is damaged");
	return 1;
}

static int
open_archive(weft_task *task, void *unused)
{
	(void)unused;
	current_task = task;
	if ((archive = archive_read_new()) == NULL)
		abort();
	archive_read_support_filter_all(archive);
	archive_read_support_format_all(archive);
	return archive_read_open(archive, NULL, NULL, pull, NULL) == ARCHIVE_OK ? 0 : failure(task);
}

/* The value is the name with its NUL, or is empty at the end. */
static int
next_member(weft_task *task, void *unused)
{
	struct archive_entry *entry;
	const char *name;
	int result;

	(void)unused;
	current_task = task;
	if ((result = archive_read_next_header(archive, &entry)) == ARCHIVE_EOF)
		return 0;
	if (result < ARCHIVE_WARN || result == ARCHIVE_RETRY ||
	    (name = archive_entry_pathname(entry)) == NULL)
		return failure(task);
	return weft_write(task, name, strlen(name) + 1);
}

/* The value is the member's next bytes, or is empty at its end. */
static int
read_member(weft_task *task, void *unused)
{
	char block[BLOCK_BYTES];
	la_ssize_t size;

	(void)unused;
	current_task = task;
	size = archive_read_data(archive, block, sizeof(block));
	return size < 0 ? failure(task) : weft_write(task, block, (size_t)size);
}

/* ---- In the caller ---- */

static weft_scope *scope;
static weft_worker *worker;

static void
give_input(void *unused, weft_question *question)
{
	char block[BLOCK_BYTES];
	ssize_t size = read(STDIN_FILENO, block, sizeof(block));

	(void)unused;
	if (size == -1)
		weft_decline(question, errno);
	else
		weft_answer(question, (weft_bytes){ block, (size_t)size }, -1);
}

static void
start_worker(void)
{
	weft_spawner *spawner = weft_spawner_new();
	weft_sandbox *nothing_allowed = weft_sandbox_new();
	weft_run *run = weft_new();

	weft_spawn_from(run, spawner);
	weft_confine(run, nothing_allowed);
	weft_quota(run, WEFT_RESIDENT_BYTES, MEMORY_BYTES);
	weft_timeout(run, TIMEOUT_MS);
	weft_on_ask(run, give_input, NULL);
	if ((scope = weft_open(run)) == NULL)
		err(1, "%s", errno == ENOTSUP ? weft_missing(run) : "weft_open");
	if ((worker = weft_worker_open(scope)) == NULL)
		err(1, "weft_worker_open");
	weft_free(run);
	weft_sandbox_free(nothing_allowed);
	weft_spawner_free(spawner);
}

/* Text from an archive could otherwise command the terminal.  It lasts until the next use. */
static const char *
escaped(const char *text)
{
	static char *copy;

	free(copy);
	if (stravis(&copy, text, VIS_CSTYLE | VIS_OCTAL | VIS_NL | VIS_TAB) == -1)
		err(1, "stravis");
	return copy;
}

/* Returns the function's value, which lasts until the next call. */
static weft_bytes
call(weft_fn *fn)
{
	static weft_outcome *outcome;
	char ending[100];

	weft_outcome_free(outcome);
	if ((outcome = weft_call(scope, &(weft_spec){ .fn = fn, .worker = worker })) == NULL)
		err(1, "weft_call");
	if (outcome->kind == WEFT_COMPLETED)
		return outcome->value;
	weft_describe(outcome, ending, sizeof(ending));
	errx(1, "%s", outcome->kind == WEFT_FAILED ? escaped(outcome->value.data) : ending);
}

int
main(int argc, char **argv)
{
	const char *wanted = argv[1];
	weft_bytes name;

	if (argc > 2)
		errx(2, "usage: unarchive [member] < archive");
	setlocale(LC_CTYPE, "");
	start_worker();
	call(open_archive);
	while ((name = call(next_member)).size > 0 &&
	    (wanted == NULL || strcmp(name.data, wanted) != 0))
		if (wanted == NULL)
			puts(escaped(name.data));
	if (wanted != NULL && name.size == 0)
		errx(1, "%s is not in the archive", wanted);
	for (weft_bytes block; wanted != NULL && (block = call(read_member)).size > 0;)
		fwrite(block.data, 1, block.size, stdout);
	if (fflush(stdout) == EOF || ferror(stdout))
		err(1, "standard output");
	weft_worker_close(worker);
	weft_close(scope);
	return 0;
}
