/*
 * Each round runs all of a contest's contenders in a shuffled order.  Ratios are taken within a
 * round, so that drift in the machine's speed cancels out.
 */
#include <bsd/stdlib.h>
#include <err.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench/survey.h"

enum { DEFAULT_ROUNDS = 9, MAX_ROUNDS = 99 };

typedef double series[MAX_ROUNDS];

static void
await_success(pid_t child, const char *name)
{
	int status;

	if (child == -1 || waitpid(child, &status, 0) == -1 || status != 0)
		errx(1, "%s went wrong", name);
}

static double
microseconds_per_unit(const struct contest *contest, const struct contender *contender)
{
	double *seconds =
	    mmap(NULL, sizeof(*seconds), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	double result;
	pid_t child;

	require(seconds != MAP_FAILED, "mmap");
	if ((child = fork()) == 0) {
		double taken;

		if (contest->set_up != NULL)
			contest->set_up();
		taken = contender->run(contender->count);
		*seconds = taken;
		_exit(0);
	}
	await_success(child, contender->name);
	result = *seconds == SKIPPED ? SKIPPED : *seconds * 1e6 / (double)contender->count;
	munmap(seconds, sizeof(*seconds));
	return result;
}

static void
run_round(const struct contest *contest, size_t count, series *times, int round)
{
	size_t order[MAX_CONTENDERS] = { 0 };

	for (size_t i = 0; i < count; i++) {
		size_t other = arc4random_uniform(i + 1);

		order[i] = order[other];
		order[other] = i;
	}
	for (size_t i = 0; i < count; i++)
		times[order[i]][round] =
		    microseconds_per_unit(contest, &contest->contenders[order[i]]);
}

static int
by_size(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	    (*(const double *)a < *(const double *)b);
}

/* base may be NULL, to sort the times themselves. */
static void
sorted_ratios(series ratios, const series times, const series base, int rounds)
{
	for (int i = 0; i < rounds; i++)
		ratios[i] = base != NULL ? times[i] / base[i] : times[i];
	qsort(ratios, rounds, sizeof(*ratios), by_size);
}

static void
print_ratio(const series times, const series base, int rounds)
{
	series ratios;
	char text[64];

	sorted_ratios(ratios, times, base, rounds);
	snprintf(text, sizeof(text), "%.3g (%.3g to %.3g)", ratios[rounds / 2], ratios[rounds / 4],
	    ratios[rounds - 1 - rounds / 4]);
	printf("  %-27s", text);
}

static void
print_row(const char *name, const series times, const series base, const series rival, int rounds)
{
	series sorted;

	if (times[0] == SKIPPED) {
		printf("  %-28s skipped: not available here\n", name);
		return;
	}
	sorted_ratios(sorted, times, NULL, rounds);
	printf("  %-28s %10.2f", name, sorted[rounds / 2]);
	if (base[0] != SKIPPED)
		print_ratio(times, base, rounds);
	if (rival != NULL && rival[0] != SKIPPED)
		print_ratio(times, rival, rounds);
	putchar('\n');
}

static void
hold(const struct contest *contest, int rounds)
{
	series times[MAX_CONTENDERS] = { { 0 } };
	const double *rival = NULL;
	size_t count;

	for (count = 0; count < MAX_CONTENDERS && contest->contenders[count].name != NULL; count++)
		if (contest->rival != NULL &&
		    strcmp(contest->rival, contest->contenders[count].name) == 0)
			rival = times[count];
	if (contest->most_rounds > 0 && rounds > contest->most_rounds)
		rounds = contest->most_rounds;
	printf("\n%s: %s, %d rounds\n%31s %10s  %-27s  %s%s\n", contest->name, contest->title,
	    rounds, "", "us each", "time / first (quartiles)", rival != NULL ? "time / " : "",
	    rival != NULL ? contest->rival : "");
	for (int round = 0; round < rounds; round++)
		run_round(contest, count, times, round);
	for (size_t i = 0; i < count; i++)
		print_row(contest->contenders[i].name, times[i], times[0], rival, rounds);
}

static void
compare(const struct comparison *comparison, size_t count, size_t size, int rounds)
{
	const struct contest contest = { .contenders = {
		                             { comparison->name, comparison->plain, count },
		                             { comparison->name, comparison->weft, count } } };
	series times[2] = { { 0 } };

	use_payload(size);
	for (int round = 0; round < rounds; round++)
		run_round(&contest, COUNT(times), times, round);
	printf("%8zu x %7zu", count, size);
	print_row(comparison->name, times[1], times[0], NULL, rounds);
}

/* BENCH_ONLY picks the comparisons whose names contain it. */
static void
survey(int rounds)
{
	static const struct comparison *const lists[] = { task_comparisons, stream_comparisons,
		call_comparisons };
	const char *only = getenv("BENCH_ONLY");

	printf("\nsurvey: each feature, %d rounds\n%8s x %7s %40s  %s\n", rounds, "count", "bytes",
	    "us each", "time / the plain way (quartiles)");
	for (size_t i = 0; i < COUNT(lists); i++)
		for (const struct comparison *each = lists[i]; each->name != NULL; each++)
			for (size_t j = 0; j < COUNT(each->inputs); j++)
				if (only == NULL || strstr(each->name, only) != NULL)
					compare(each, each->inputs[j].count, each->inputs[j].size,
					    rounds);
}

static void
read_gauge(const struct gauge *gauge)
{
	pid_t child;

	printf("\n%s: %s\n", gauge->name, gauge->title);
	if ((child = fork()) == 0) {
		gauge->print();
		_exit(0);
	}
	await_success(child, gauge->name);
}

static bool
is_wanted(const char *name, char **wanted)
{
	bool found = *wanted == NULL;

	for (; *wanted != NULL; wanted++)
		found |= strcmp(name, *wanted) == 0;
	return found;
}

static int
rounds_wanted(void)
{
	const char *text = getenv("BENCH_ROUNDS"), *problem = NULL;
	int rounds = DEFAULT_ROUNDS;

	if (text != NULL && *text != '\0')
		rounds = (int)strtonum(text, 1, MAX_ROUNDS, &problem);
	if (problem != NULL)
		errx(2, "BENCH_ROUNDS is %s", problem);
	return rounds;
}

int
main(int argc, char **argv)
{
	static const struct contest *const contests[] = { &functions, &one_core, &container,
		&commands, &reused, &chunks, &results, &behind_input, &spawner, &prepared,
		&preparing, &loading, &confined, &confined_commands, &cold_start, &confined_start,
		&confined_reused, &private_tmp, &own_grants, &unpacking, &nesting, &filling,
		&limits, &cancel, &one_task, &kept, &kept_one_core, &calls, &idle_calls, &one_value,
		&compressing, &decoding, &many_slots, &many_tasks };
	static const struct gauge *const gauges[] = { &footprint, &idle, &scope_time, &watching,
		&overshoot, &stream_memory, &longest_call };
	int rounds = rounds_wanted(), parts = 0;

	setlinebuf(stdout);
	for (size_t i = 0; i < COUNT(contests); i++)
		if (is_wanted(contests[i]->name, argv + 1) && ++parts)
			hold(contests[i], rounds);
	for (size_t i = 0; i < COUNT(gauges); i++)
		if (is_wanted(gauges[i]->name, argv + 1) && ++parts)
			read_gauge(gauges[i]);
	if (is_wanted("survey", argv + 1) && ++parts)
		survey(rounds);
	if (parts < argc - 1)
		errx(2, "no such part among those named");
	return 0;
}
