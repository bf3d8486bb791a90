/*
 * checksums [directory]
 *
 * Prints what cksum(1) would for every header under the directory, computing each in a process of
 * its own.  Three more tasks crash, hang and fail on purpose, to show up in the account at the end.
 * With no directory it takes the system's headers, which are thousands, and prints only a few.
 *
 * To build it:
 *
 *	cc -o checksums checksums.c $(pkg-config --cflags --libs weft)
 */
/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
#define _GNU_SOURCE 1

#include <err.h>
#include <errno.h>
#include <fnmatch.h>
#include <ftw.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>
#include <weft.h>

enum { TIMEOUT_MS = 60000, HANG_MS = 500, WALK_DESCRIPTORS = 16, SAMPLE_LINES = 10 };

struct checksum {
	uint32_t crc;
	uint64_t size;
};

/* Tasks see this table, like all memory, as it was when the run started. */
static uint32_t crc_table[256];
static weft_run *run;

static void
fill_crc_table(void)
{
	for (uint32_t byte = 0; byte < 256; byte++) {
		uint32_t crc = byte << 24;

		for (int bit = 0; bit < 8; bit++)
			crc = (crc << 1) ^ (crc >> 31 ? 0x04c11db7 : 0);
		crc_table[byte] = crc;
	}
}

static uint32_t
crc_add(uint32_t crc, uint8_t byte)
{
	return (crc << 8) ^ crc_table[(crc >> 24) ^ byte];
}

/* The worker ends with the task, so the file needs no closing. */
static int
checksum_file(weft_task *task, void *path)
{
	struct checksum sum = { 0 };
	FILE *file = fopen(path, "r");

	if (file == NULL)
		return errno;
	for (int byte; (byte = getc_unlocked(file)) != EOF; sum.size++)
		sum.crc = crc_add(sum.crc, (uint8_t)byte);
	if (ferror(file))
		return errno;
	for (uint64_t size = sum.size; size != 0; size >>= 8)
		sum.crc = crc_add(sum.crc, (uint8_t)size);
	sum.crc = ~sum.crc;
	return weft_write(task, &sum, sizeof(sum));
}

static int
crash(weft_task *task, void *arg)
{
	(void)task;
	(void)arg;
	prctl(PR_SET_DUMPABLE, 0); /* leave no core file */
	return raise(SIGSEGV);
}

static int
hang(weft_task *task, void *arg)
{
	(void)task;
	(void)arg;
	return pause();
}

/* The name is the task's argument, and comes back as its outcome's tag. */
static void
add_task(weft_fn *fn, const char *name, int64_t timeout_ms)
{
	weft_spec spec = { .fn = fn, .timeout_ms = timeout_ms };

	if ((spec.arg = spec.tag = strdup(name)) == NULL || weft_add_spec(run, &spec) == -1)
		err(1, "cannot add a task");
}

static int
add_header(const char *path, const struct stat *status, int type, struct FTW *place)
{
	if (type == FTW_DNR || type == FTW_NS)
		err(1, "%s", path);
	if (S_ISREG(status->st_mode) && fnmatch("*.h", path + place->base, 0) == 0)
		add_task(checksum_file, path, TIMEOUT_MS);
	return 0;
}

static void
print_checksums(const weft_account *completed, size_t most)
{
	for (size_t i = 0; i < weft_count(completed) && i < most; i++) {
		const weft_outcome *outcome = weft_at(completed, i);
		const struct checksum *sum = outcome->value.data;

		printf("%" PRIu32 " %" PRIu64 " %s\n", sum->crc, sum->size, (char *)outcome->tag);
	}
	if (weft_count(completed) > most)
		printf("... and %zu more\n", weft_count(completed) - most);
	if (fflush(stdout) == EOF || ferror(stdout))
		err(1, "standard output");
}

static void
print_account(const weft_account *completed, const weft_account *rest)
{
	char ending[128];

	fprintf(stderr, "%zu tasks, %d at a time: %zu completed and %zu did not\n",
	    weft_count(completed) + weft_count(rest), weft_default_limit(), weft_count(completed),
	    weft_count(rest));
	for (size_t i = 0; i < weft_count(rest); i++) {
		const weft_outcome *outcome = weft_at(rest, i);

		weft_describe(outcome, ending, sizeof(ending));
		fprintf(
		    stderr, "  task %zu, %s: %s\n", outcome->index, (char *)outcome->tag, ending);
	}
}

/* Returns how many tasks did not complete. */
static size_t
report(const weft_account *account, size_t most_lines)
{
	weft_account *completed, *rest;
	size_t troubled;

	if (weft_partition(account, &completed, &rest) == -1)
		err(1, "weft_partition");
	print_checksums(completed, most_lines);
	print_account(completed, rest);
	troubled = weft_count(rest);
	weft_account_free(completed);
	weft_account_free(rest);
	return troubled;
}

int
main(int argc, char **argv)
{
	const char *directory = argc > 1 ? argv[1] : "/usr/include";
	weft_account *account;
	size_t troubled;

	if (argc > 2)
		errx(2, "usage: checksums [directory]");
	fill_crc_table();
	run = weft_new();
	add_task(crash, "a wild pointer", TIMEOUT_MS);
	add_task(hang, "an endless wait", HANG_MS);
	add_task(checksum_file, "/no/such/header.h", TIMEOUT_MS);
	if (nftw(directory, add_header, WALK_DESCRIPTORS, FTW_PHYS) == -1)
		err(1, "%s", directory);
	if ((account = weft_start(run)) == NULL)
		err(1, "weft_start");
	troubled = report(account, argc > 1 ? SIZE_MAX : SAMPLE_LINES);
	for (size_t i = 0; i < weft_count(account); i++)
		free(weft_at(account, i)->tag);
	weft_account_free(account);
	weft_free(run);
	return troubled == 3 ? 0 : 1;
}
