#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "bench/bench.h"

enum { NOT_AVAILABLE = 77 };

double
now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

void
give_up(const char *what)
{
	warnx("failed: %s (last error: %s)", what, strerror(errno));
	_exit(1);
}

void *
touched_memory(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	require(memory != MAP_FAILED, "mmap");
	return memset(memory, 'x', size);
}

double
script_figure(const char *needs, const char *script, size_t count)
{
	char *command, line[64] = "";
	FILE *output;
	int status;

	require(asprintf(&command, "{ %s; } >/dev/null 2>&1 || exit %d; set -e -- %zu; %s", needs,
	            NOT_AVAILABLE, count, script) != -1,
	    "asprintf");
	output = popen(command, "re"); /* NOLINT(cert-env33-c): the scripts are constants */
	require(output != NULL, "popen");
	free(command);
	fgets(line, sizeof(line), output);
	status = pclose(output);
	if (status == W_EXITCODE(NOT_AVAILABLE, 0))
		return SKIPPED;
	require(status == 0, script);
	return strtod(line, NULL);
}

double
python_pool(const char *work, size_t count)
{
	char script[128];

	snprintf(script, sizeof(script), "python3 test/bench/pool.py %s %d \"$1\"", work, SLOTS);
	return script_figure("command -v python3", script, count);
}

int
write_index(weft_task *task, void *arg)
{
	size_t index = weft_index(task);

	return weft_write(task, &index, sizeof(index));
}

void
require_index(const weft_outcome *outcome)
{
	require(outcome->kind == WEFT_COMPLETED && outcome->value.size == sizeof(size_t) &&
	        *(const size_t *)outcome->value.data == outcome->index,
	    "a task's value is its index");
}

weft_run *
run_of(weft_fn *fn, size_t count, int limit)
{
	weft_run *run = weft_new();

	weft_limit(run, limit);
	for (size_t i = 0; i < count; i++)
		weft_add(run, fn, NULL);
	return run;
}

double
time_start(weft_run *run)
{
	double start = now(), taken;
	weft_account *account = weft_start(run);

	require(account != NULL, "weft_start");
	for (size_t i = 0; i < weft_count(account); i++)
		require_index(weft_at(account, i));
	weft_account_free(account);
	taken = now() - start;
	weft_free(run);
	return taken;
}

double
start_plain(size_t count)
{
	return time_start(run_of(write_index, count, SLOTS));
}
