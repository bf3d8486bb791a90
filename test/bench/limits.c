/* What watching a task's limits costs, and how far past them a task gets. */
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "bench/bench.h"

#define MIB (UINT64_C(1) << 20)

weft_run *
with_limits(weft_run *run)
{
	weft_quota(run, WEFT_RESIDENT_BYTES, 256 * MIB);
	weft_quota(run, WEFT_CPU_SECONDS, 60);
	weft_quota(run, WEFT_PIDS, 100);
	return run;
}

static double
start_limited(size_t count)
{
	return time_start(with_limits(run_of(write_index, count, SLOTS)));
}

const struct contest limits = { "limits", "an empty function under all three limits",
	.contenders = {
	    { "no limits", start_plain, 3000 },
	    { "memory, CPU time, processes", start_limited, 3000 },
	} };

/* ---- Tasks that grow as fast as they can, up to a bound of their own ---- */

enum { TRIALS = 10, MOST_FORKS = 8000 };

static struct tally {
	_Atomic uint64_t amount;
} * tally;

static struct glutton {
	const char *name;
	weft_fn *fn;
	uint64_t limit;
	int ways, advice;
	bool uses_threads, sleeps_first;
} glutton;

static void *
fill(void *unused)
{
	size_t size = (glutton.limit + 1024 * MIB) / (size_t)glutton.ways;
	char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	madvise(memory, size, glutton.advice);
	for (size_t at = 0; at < size; at += 4096) {
		memory[at] = 1;
		if (at % MIB == 0)
			tally->amount += MIB;
	}
	pause();
	return NULL;
}

static int
fill_memory(weft_task *task, void *arg)
{
	pthread_t thread;

	if (glutton.sleeps_first)
		usleep(500000 + (useconds_t)getpid() * 7919 % 200000);
	for (int i = 1; i < glutton.ways; i++)
		if (glutton.uses_threads)
			pthread_create(&thread, NULL, fill, NULL);
		else if (fork() == 0)
			break;
	return fill(NULL) != NULL;
}

/* With more than one way, the children fork too, and each takes half of what is left. */
static int
fork_away(weft_task *task, void *arg)
{
	for (int left = MOST_FORKS; left-- > 0;) {
		int share = glutton.ways == 1 ? 0 : left / 2;

		left = fork() == 0 ? share : left - share;
	}
	return pause();
}

static void
confine_forks(weft_run *run)
{
	weft_sandbox *sandbox = weft_sandbox_new();

	weft_allow(sandbox, WEFT_PROCESSES);
	weft_allow(sandbox, WEFT_CALLER_MEMORY);
	weft_confine(run, sandbox);
	weft_sandbox_free(sandbox);
}

static int
spin(weft_task *task, void *arg)
{
	for (double end = now() + 100; now() < end;)
		continue;
	return 0;
}

/* Every CPU also has a neighbour that spins. */
static uint64_t
try_glutton(void)
{
	weft_spec spec = { .fn = glutton.fn };
	weft_run *run = weft_new();
	weft_outcome *outcome;
	uint64_t reached;

	if (glutton.fn == fork_away)
		confine_forks(run);
	*(glutton.fn == fill_memory ? &spec.resident_bytes : &spec.pids) = glutton.limit;
	tally->amount = 0;
	for (int i = 0; i < weft_default_limit(); i++)
		weft_add(run, spin, NULL);
	weft_add_spec(run, &spec);
	require((outcome = weft_race(run)) != NULL && outcome->cause == WEFT_CAUSE_QUOTA,
	    "the limit ends it");
	reached = glutton.fn == fill_memory ? tally->amount : outcome->leftovers + 1;
	weft_outcome_free(outcome);
	weft_free(run);
	return reached - MIN(reached, glutton.limit);
}

static void
print_overshoot(void)
{
	const struct glutton gluttons[] = {
		{ "100 MiB, 4 threads", fill_memory, 100 * MIB, 4, MADV_NORMAL, true },
		{ "100 MiB, 4 processes", fill_memory, 100 * MIB, 4, MADV_NORMAL },
		{ "100 MiB, 16 processes", fill_memory, 100 * MIB, 16, MADV_NORMAL },
		{ "100 MiB, 4 processes, huge pages", fill_memory, 100 * MIB, 4, MADV_HUGEPAGE },
		{ "1 GiB, 4 processes", fill_memory, 1024 * MIB, 4, MADV_NORMAL },
		{ "100 MiB, 4 threads, after a sleep", fill_memory, 100 * MIB, 4, MADV_NORMAL, true,
		    true },
		{ "50 processes, one forking", fork_away, 50, 1 },
		{ "50 processes, all forking", fork_away, 50, 2 },
		{ "500 processes, all forking", fork_away, 500, 2 },
		{ "2,048 processes, all forking", fork_away, 2048, 2 },
	};

	tally =
	    mmap(NULL, sizeof(*tally), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	for (size_t i = 0; i < COUNT(gluttons); i++) {
		uint64_t unit = gluttons[i].fn == fill_memory ? MIB : 1, worst = 0, sum = 0;

		glutton = gluttons[i];
		for (int trial = 0; trial < TRIALS; trial++) {
			uint64_t over = try_glutton() / unit;

			worst = MAX(worst, over);
			sum += over;
		}
		printf("  %-34s mean %4ju, worst %4ju\n", glutton.name, (uintmax_t)(sum / TRIALS),
		    (uintmax_t)worst);
	}
}

const struct gauge overshoot = { "overshoot",
	"MiB or processes past the limit, with every CPU busy", print_overshoot };
