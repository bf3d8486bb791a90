#include "support/suite.h"

#include <err.h>
#include <ftw.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* Only a hung test gets near this; CK_TIMEOUT_MULTIPLIER stretches it. */
enum { TIMEOUT_SECONDS = 60, REASON_SIZE = 256 };

static char *skip_reason; /* shared with the test's process */

void
skip(const char *reason)
{
	snprintf(skip_reason, REASON_SIZE, "%s", reason);
	_exit(0);
}

int
slowness(void)
{
	const char *text = getenv("CK_TIMEOUT_MULTIPLIER");
	long factor = text != NULL ? strtol(text, NULL, 10) : 1;

	return factor > 1 ? (int)factor : 1;
}

static int
remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	return remove(path);
}

static SRunner *
runner_for(const TTest *test, int round)
{
	Suite *suite = suite_create(test->file);
	TCase *tcase = tcase_create(test->name);

	tcase_set_timeout(tcase, TIMEOUT_SECONDS);
	tcase_add_loop_test(tcase, test, round, round + 1);
	suite_add_tcase(suite, tcase);
	return srunner_create(suite);
}

static bool
report(const char *name, SRunner *runner)
{
	TestResult **results = srunner_results(runner);
	bool passed = srunner_ntests_failed(runner) == 0;

	if (!passed)
		printf("FAIL %s: %s:%d: %s\n", name, tr_lfile(results[0]), tr_lno(results[0]),
		    tr_msg(results[0]));
	else if (*skip_reason != '\0')
		printf("skip %s: %s\n", name, skip_reason);
	else
		printf("ok %s\n", name);
	fflush(stdout);
	free(results);
	return passed;
}

static bool
run_round(const struct suite_entry *entry, int round)
{
	char directory[] = "/tmp/weft-test-XXXXXX", name[256];
	SRunner *runner = runner_for(entry->test, round);
	bool passed;

	/* Open to all, because some tests turn into an ordinary user. */
	if (mkdtemp(directory) == NULL || chmod(directory, 01777) == -1 || chdir(directory) == -1)
		err(1, "%s", directory);
	*skip_reason = '\0';
	srunner_run_all(runner, CK_SILENT);
	snprintf(name, sizeof(name), entry->rounds > 0 ? "%s[%d]" : "%s", entry->test->name, round);
	passed = report(name, runner);
	srunner_free(runner);
	nftw(directory, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
	return passed;
}

int
suite_run(const struct suite_entry *entries, size_t count, const char *only)
{
	bool passed = true;

	skip_reason =
	    mmap(NULL, REASON_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (skip_reason == MAP_FAILED)
		err(1, "mmap");
	for (size_t i = 0; i < count; i++) {
		if (only != NULL && strcmp(only, entries[i].test->name) != 0)
			continue;
		for (int round = 0; round == 0 || round < entries[i].rounds; round++)
			passed &= run_round(&entries[i], round);
	}
	return passed ? 0 : 1;
}
