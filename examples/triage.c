/*
 * triage directory
 *
 * Calls a function on each file in the directory, and prints each distinct crash once, with the
 * smallest file that shows it.  The function has the form that libFuzzer, AFL++ and honggfuzz use,
 * so a fuzzing harness can be linked in as it is, with or without a sanitizer:
 *
 *	cc -g -fsanitize=address triage.c harness.c $(pkg-config --cflags --libs weft libbsd)
 *
 * Without one it tries the calculator below, which has three bugs.  The exit status is 1 if any
 * file crashed it, hung it or could not be read.
 */
#include <assert.h>
#include <dirent.h>
#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <weft.h>

#define LIBBSD_OPENBSD_VIS
#include <bsd/vis.h>

enum { TIMEOUT_MS = 10000, TRACE_MS = 100 };

/* ---- The function under test ---- */

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static volatile int answer;

/* Prefix notation, in which "/82" is 4. */
static __attribute__((noinline)) int
evaluate(const uint8_t **next, const uint8_t *end)
{
	int symbol = *next < end ? *(*next)++ : '1', left;

	if (symbol == '/') {
		left = evaluate(next, end);
		return left / evaluate(next, end); /* NOLINT(clang-analyzer-core.DivideZero) */
	}
	assert(symbol >= '0' && symbol <= '9');
	return symbol - '0';
}

__attribute__((weak)) int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	answer = evaluate(&data, data + size);
	return 0;
}

/* ---- In a task ---- */

/* The block has just the file's size, so that a sanitizer notices a read past its end. */
static int
try_file(weft_task *task, void *arg)
{
	FILE *file = fopen(weft_input(task).data, "r");
	uint8_t *data = NULL;
	struct stat status;
	int result = 1;

	(void)arg;
	if (file == NULL)
		return 1;
	if (fstat(fileno(file), &status) == 0 && (data = malloc((size_t)status.st_size)) != NULL &&
	    fread(data, 1, (size_t)status.st_size, file) == (size_t)status.st_size) {
		LLVMFuzzerTestOneInput(data, (size_t)status.st_size);
		result = 0;
	}
	free(data);
	fclose(file);
	return result;
}

/* ---- In the caller ---- */

struct input {
	off_t size;
	char path[];
};

/* Hangs have no identity, and so all count as one, under 0. */
struct crash {
	struct crash *next;
	uint64_t id;
	size_t count;
	weft_outcome *example; /* its tag is the input */
};

struct tally {
	struct crash *crashes;
	size_t tried, unread;
};

static void
print_path(FILE *stream, const char *path)
{
	char *escaped;

	if (stravis(&escaped, path, VIS_CSTYLE | VIS_NL | VIS_TAB) == -1)
		err(2, "stravis");
	fprintf(stream, "%s\n", escaped);
	free(escaped);
}

static void
discard(weft_outcome *outcome)
{
	if (outcome != NULL)
		free(outcome->tag);
	weft_outcome_free(outcome);
}

/* Names break a tie, so that the choice does not depend on which task ended first. */
static bool
is_simpler(const struct input *a, const struct input *b)
{
	return a->size != b->size ? a->size < b->size : strcmp(a->path, b->path) < 0;
}

/* The list is in order of identity.  Returns the outcome that is no longer needed, or NULL. */
static weft_outcome *
add_crash(struct crash **list, weft_outcome *outcome)
{
	uint64_t id = weft_crash_id(outcome);
	weft_outcome *replaced;
	struct crash *crash;

	if (id == 0 && outcome->kind == WEFT_CRASHED)
		err(2, "weft_crash_id");
	while (*list != NULL && (*list)->id < id)
		list = &(*list)->next;
	if ((crash = *list) == NULL || crash->id != id) {
		if ((crash = malloc(sizeof(*crash))) == NULL)
			err(2, NULL);
		*crash = (struct crash){ .next = *list, .id = id };
		*list = crash;
	}
	crash->count++;
	if ((replaced = crash->example) != NULL && !is_simpler(outcome->tag, replaced->tag))
		return outcome;
	crash->example = outcome;
	return replaced;
}

static bool
take_next(weft_scope *scope, struct tally *tally)
{
	weft_outcome *outcome;
	int result = weft_next(scope, &outcome, -1);

	if (result == -1)
		err(2, "weft_next");
	if (result == 0)
		return false;
	tally->tried++;
	if (outcome->kind == WEFT_CRASHED || outcome->kind == WEFT_ABANDONED) {
		outcome = add_crash(&tally->crashes, outcome);
	} else if (outcome->kind != WEFT_COMPLETED) {
		tally->unread++;
		fputs("triage: cannot try ", stderr);
		print_path(stderr, ((struct input *)outcome->tag)->path);
	}
	discard(outcome);
	return true;
}

static void
submit(weft_scope *scope, struct tally *tally, const char *directory, const char *name)
{
	size_t size = strlen(directory) + strlen(name) + sizeof("/");
	struct input *input = malloc(sizeof(*input) + size);
	struct stat status = { .st_mode = S_IFREG }; /* the task will meet any error itself */

	if (input == NULL)
		err(2, NULL);
	snprintf(input->path, size, "%s/%s", directory, name);
	stat(input->path, &status);
	if (!S_ISREG(status.st_mode)) {
		free(input);
		return;
	}
	input->size = status.st_size;
	while (
	    weft_submit(scope,
	        &(weft_spec){ .fn = try_file, .input = { input->path, size }, .tag = input }) == -1)
		if (errno != EAGAIN || !take_next(scope, tally))
			err(2, "weft_submit");
}

static void
try_all(const char *path, struct tally *tally)
{
	DIR *directory = opendir(path);
	const struct dirent *entry;
	weft_run *run = weft_new();
	weft_scope *scope;

	if (directory == NULL)
		err(2, "%s", path);
	weft_route_output(run, WEFT_ROUTE_DISCARD, WEFT_ROUTE_DISCARD);
	weft_timeout(run, TIMEOUT_MS);
	weft_trace_timeouts(run, TRACE_MS);
	if ((scope = weft_open(run)) == NULL)
		err(2, "weft_open");
	while ((errno = 0, entry = readdir(directory)) != NULL)
		submit(scope, tally, path, entry->d_name);
	if (errno != 0)
		err(2, "%s", path);
	while (take_next(scope, tally))
		continue;
	weft_close(scope);
	weft_free(run);
	closedir(directory);
}

static void
print_crash(const struct crash *crash)
{
	static char text[1 << 16];

	printf("%016" PRIx64 ": %zu of them, such as ", crash->id, crash->count);
	print_path(stdout, ((struct input *)crash->example->tag)->path);
	if (weft_backtrace(crash->example, text, sizeof(text)) == -1)
		err(2, "weft_backtrace");
	puts(text);
}

int
main(int argc, char **argv)
{
	struct tally tally = { 0 };
	size_t crashed = 0, distinct = 0;

	if (argc != 2)
		errx(2, "usage: triage directory");
	try_all(argv[1], &tally);
	for (struct crash *crash; (crash = tally.crashes) != NULL; free(crash)) {
		print_crash(crash);
		crashed += crash->count;
		distinct++;
		discard(crash->example);
		tally.crashes = crash->next;
	}
	printf("%zu tried, %zu crashed or hung, %zu distinct\n", tally.tried, crashed, distinct);
	return crashed > 0 || tally.unread > 0;
}
