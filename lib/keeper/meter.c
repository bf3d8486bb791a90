/*
 * A keeper checks its task every 10 ms, and less often while the task hardly runs.  If none of the
 * processes that it knows has used any CPU time, nothing can have changed.  Otherwise it takes a
 * sample of them all.  After a sample, or a detailed reading of memory, it waits twenty times as
 * long as that took before the next, so that watching a large task stays cheap.
 *
 * It kills a task only on a figure that cannot be too high, or if a limit cannot be checked at all.
 * A sample is too slow to catch a fork loop, so new processes are first counted by headcount.c.
 * With a cgroup, the kernel keeps the limits on memory and processes, and its counters are read.
 */
#include "keeper/meter.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/wipe.h"
#include "keeper/stuck.h"

#define SHORTEST_PERIOD (10 * MILLISECOND)
#define LONGEST_PERIOD (160 * MILLISECOND)
#define LONGEST_TRACE (100 * MILLISECOND)
#define EXIT_PER_MIB (50 * MICROSECOND) /* about three times what it takes */

enum { REST_FACTOR = 20 };
/* If a check finds so many new processes and threads, the sample is put off, at most so often. */
enum { FAST_GROWTH = 8, MOST_SKIPPED = 50 };

int
meter_init(struct parent *parent)
{
	uint64_t page = (uint64_t)getpagesize(), statm[STATM_DATA + 1];

	if (procfs_fields(AT_FDCWD, "/proc/self/statm", statm, STATM_DATA) == -1)
		return -1;
	parent->mapped = statm[STATM_SIZE] * page;
	parent->writable = statm[STATM_DATA] * page;
	parent->anonymous = (statm[STATM_RESIDENT] - statm[STATM_SHARED]) * page;
	return 0;
}

int
meter_begin(struct meter *meter, struct parent *parent, const struct order *order,
    const struct launch *launch, const struct mounts *mounts)
{
	const struct amounts *limits = &order->limits;
	int directory = parent->fds[KEEPER_CGROUP];

	*meter = (struct meter){ .limits = *limits,
		.due_at = NEVER,
		.period = SHORTEST_PERIOD,
		.control = parent->fds[KEEPER_CONTROL],
		.given = { .input_size = order->input_file_size, .parent = parent },
		.headcount.fd = -1,
		.mounts = mounts };
	if (has_limits(limits))
		meter->due_at = clock_now() + meter->period;
	if (limits->of[LIMIT_MEMORY] != 0)
		memfd_note_given(&meter->given, launch);
	return directory == -1 ? 0 :
	                         cgroup_create(directory, parent->cgroup, limits->of[LIMIT_MEMORY],
	                             limits->of[LIMIT_PIDS]);
}

/* Only the first broken limit is reported.  reached is 0 for one that cannot be checked. */
static void
note_broken(const struct meter *meter, struct report *report, enum limit limit, uint64_t reached)
{
	if (meter->limits.of[limit] == 0 || report->usage.quota_limit != 0)
		return;
	report->broken = resource_of(limit);
	report->usage.quota_limit = meter->limits.of[limit];
	report->usage.quota_reached = reached;
}

static void
check(const struct meter *meter, struct report *report, enum limit limit, uint64_t used)
{
	if (used > meter->limits.of[limit])
		note_broken(meter, report, limit, used);
}

/* A function's exit takes time for each page of the caller's, which is not the task's doing. */
static void
check_cpu(
    const struct meter *meter, const struct parent *parent, struct task_procs *procs, int64_t used)
{
	int64_t for_exit =
	    procs->is_command ? 0 : (int64_t)(parent->anonymous >> 20) * EXIT_PER_MIB;

	if (used > for_exit && (uint64_t)(used - for_exit) > meter->limits.of[LIMIT_CPU])
		note_broken(meter, &procs->report, LIMIT_CPU, (uint64_t)used);
}

/* A cgroup never gets past its limits on memory and processes, so hitting one counts as that. */
static void
check_cgroup(struct meter *meter, const struct parent *parent, struct report *report)
{
	const struct cgroup_usage usage = cgroup_read(parent->fds[KEEPER_CGROUP], parent->cgroup);

	meter->cpu = (int64_t)usage.cpu;
	meter->peak = usage.peak_memory;
	if (usage.hit_memory)
		note_broken(
		    meter, report, LIMIT_MEMORY, MAX(meter->peak, meter->limits.of[LIMIT_MEMORY]));
	if (usage.hit_pids)
		note_broken(meter, report, LIMIT_PIDS, meter->limits.of[LIMIT_PIDS] + 1);
}

static int64_t
end_of_rest(int64_t own_cpu_before)
{
	return clock_now() + REST_FACTOR * (clock_read(CLOCK_THREAD_CPUTIME_ID) - own_cpu_before);
}

/*
 * The quick figure is too high, except for a command of one process.  So memory is read in detail
 * when that figure is past the limit or well past the peak, unless nothing has changed since the
 * last time.  A reading waits for the keeper's rest to end, unless the limit has just been passed.
 */
static void
check_memory(struct meter *meter, struct task_procs *procs)
{
	struct measurement *last = &meter->measurement;
	struct sample *sample = &meter->sample;
	uint64_t limit = meter->limits.of[LIMIT_MEMORY];
	uint64_t files = sample->files + mounts_bytes(meter->mounts);
	uint64_t at_most = sample->memory_at_most + files;
	bool has_just_passed = at_most > limit && last->at_most <= limit;
	struct memory_range range;
	int64_t before;

	last->is_postponed = false;
	if (at_most <= limit && procs->is_command && sample_count(sample) == 1 && files == 0)
		meter->peak = MAX(meter->peak, at_most);
	if (at_most <= MIN(limit, meter->peak + meter->peak / 16) ||
	    (at_most == last->at_most && sample->faults == last->faults && !last->can_grow_unseen))
		return;
	last->is_postponed = clock_now() < last->rests_until && !has_just_passed;
	if (last->is_postponed)
		return;
	if (!procs->is_command && last->inherited == 0)
		last->inherited = memory_of_keeper();
	before = clock_read(CLOCK_THREAD_CPUTIME_ID);
	range = sample_measure_memory(sample, &meter->given, meter->mounts, last->inherited, limit);
	/* An ORDER_INPUT that is still unread could excuse some of it. */
	last->is_postponed = range.possible > limit &&
	    poll(&(struct pollfd){ .fd = meter->control, .events = POLLIN }, 1, 0) == 1;
	if (last->is_postponed)
		return;
	last->at_most = at_most;
	last->faults = sample->faults;
	last->rests_until = end_of_rest(before);
	last->can_grow_unseen = range.can_grow_unseen;
	meter->peak = MAX(meter->peak, range.certain);
	check(meter, &procs->report, LIMIT_MEMORY, range.certain);
	if (range.possible > limit)
		note_broken(meter, &procs->report, LIMIT_MEMORY, 0);
}

static void
take_sample(struct meter *meter, struct task_procs *procs)
{
	const uint64_t *limits = meter->limits.of;
	struct sample *sample = &meter->sample;
	int64_t before = clock_read(CLOCK_THREAD_CPUTIME_ID);

	sample_take(sample, procs->tree, limits[LIMIT_MEMORY] != 0 ? &meter->given : NULL);
	meter->next_sample_at = end_of_rest(before);
	meter->samples_skipped = 0;
	meter->headcount.may_be_short = false;
	meter->cpu = MAX(meter->cpu, procs->report.usage.cpu + sample->cpu);
	if (limits[LIMIT_PIDS] != 0 && sample->threads > limits[LIMIT_PIDS])
		check(meter, &procs->report, LIMIT_PIDS, sample_confirm_threads(sample));
	if (limits[LIMIT_MEMORY] != 0)
		check_memory(meter, procs);
}

/* Returns how many have joined the worker's group, or -1 if they are not counted. */
static int
check_headcount(struct meter *meter, struct task_procs *procs)
{
	uint64_t most = meter->limits.of[LIMIT_PIDS];
	int joined = most != 0 ? headcount_update(&meter->headcount, procs->worker) : -1;

	if (joined > 0)
		check(meter, &procs->report, LIMIT_PIDS,
		    headcount_past(&meter->headcount, procs->worker, most));
	return joined;
}

/* Returns whether to check again soon, however little CPU time the task is known to have used. */
static bool
check_processes(struct meter *meter, bool is_confined, struct task_procs *procs)
{
	const uint64_t *limits = meter->limits.of;
	pid_t was_hidden = meter->sample.hidden;
	bool is_counted;
	int joined;

	if (!sample_has_changed(&meter->sample, &meter->cpu_seen) &&
	    !meter->measurement.is_postponed)
		return false;
	/* The kernel forgets the time of children whose parent ignores SIGCHLD. */
	meter->cpu = MAX(meter->cpu, meter->cpu_seen);
	joined = check_headcount(meter, procs);
	/* A confined task stays in its group, so the headcount can be all that it needs. */
	is_counted =
	    joined != -1 && is_confined && limits[LIMIT_MEMORY] == 0 && limits[LIMIT_CPU] == 0;
	if (is_counted && (joined > 0 || !meter->headcount.may_be_short))
		return joined > 0;
	/* In a fork loop a sample would use up the keeper's turn, and put it behind every child. */
	if (clock_now() < meter->next_sample_at || procs->report.usage.quota_limit != 0 ||
	    (joined >= FAST_GROWTH && meter->samples_skipped++ < MOST_SKIPPED))
		return true;
	take_sample(meter, procs);
	/* A hidden process defeats every limit.  One that is just starting can seem hidden once. */
	if (was_hidden != 0 && was_hidden == meter->sample.hidden && !is_counted)
		for (enum limit i = 0; i < LIMIT_COUNT; i++)
			note_broken(meter, &procs->report, i, 0);
	return false;
}

/* A task that does not answer goes on growing meanwhile, and a fork loop would grow too fast. */
static void
trace_and_kill(const struct parent *parent, struct task_procs *procs)
{
	if (parent->image->settings.trace_wait > 0 && !procs->is_command && !procs->reaped &&
	    procs->report.broken != WEFT_PIDS)
		stuck_ask(parent, procs->worker, LONGEST_TRACE);
	task_procs_kill(procs);
}

void
meter_watch(struct meter *meter, const struct parent *parent, struct task_procs *procs)
{
	int64_t cpu_before = meter->cpu;
	bool is_busy = false;

	if (meter->due_at == NEVER || clock_now() < meter->due_at)
		return;
	/* What a new spawner does is not the doing of the task that prepared it. */
	if (procs->is_being_killed || (procs->reaped && procs->mailbox != NULL)) {
		meter->due_at = NEVER;
		return;
	}
	if (parent->fds[KEEPER_CGROUP] != -1)
		check_cgroup(meter, parent, &procs->report);
	else
		is_busy = check_processes(meter, parent->image->settings.sandbox.is_on, procs);
	check_cpu(meter, parent, procs, meter->cpu);
	if (procs->report.usage.quota_limit != 0)
		trace_and_kill(parent, procs);
	is_busy |= meter->cpu - cpu_before >= meter->period / 10;
	meter->period = is_busy ? SHORTEST_PERIOD : MIN(2 * meter->period, LONGEST_PERIOD);
	/*
	 * A multiple of the period, so that one wake-up serves the keepers of all sleeping tasks.
	 */
	meter->due_at = (clock_now() / meter->period + 1) * meter->period;
}

/*
 * The kernel's peak for a function includes what it inherited, so that is subtracted.  For a
 * command it is never less than the keeper's peak, whose memory it had until exec.  Unless it is
 * clearly more, the number of page faults is the better guide.
 */
static uint64_t
estimate_peak(struct parent *parent, const struct task_procs *procs, uint64_t touched)
{
	uint64_t peak = procs->report.usage.peak_rss;
	struct rusage own;

	if (!procs->is_command)
		return MAX(peak - MIN(peak, parent->anonymous), MIN(touched, 1 << 20));
	if (peak > parent->peak_rss && getrusage(RUSAGE_SELF, &own) == 0)
		parent->peak_rss = (uint64_t)own.ru_maxrss * 1024;
	return peak > parent->peak_rss + (1 << 20) ? peak : MIN(peak, touched);
}

/* The estimate counts pages of files too, so a peak that a sample has seen is preferred to it. */
void
meter_end(struct meter *meter, struct parent *parent, struct task_procs *procs)
{
	struct report *report = &procs->report;
	struct usage *usage = &report->usage;
	uint64_t touched = procs->most_faults * (uint64_t)getpagesize();

	usage->peak_memory = estimate_peak(parent, procs, touched);
	/* The kernel's figure counts mapped inputs and values, which take far fewer faults than
	 * pages. */
	if (!procs->is_command)
		usage->peak_memory = MAX(usage->peak_memory -
		        MIN(usage->peak_memory, memfd_transport_bytes(&meter->given)),
		    MIN(usage->peak_memory, touched - MIN(touched, parent->mailbox->value_mapped)));
	if (parent->fds[KEEPER_CGROUP] != -1) {
		check_cgroup(meter, parent, report);
		cgroup_remove(parent->fds[KEEPER_CGROUP], parent->cgroup);
		usage->peak_memory = meter->peak != 0 ? meter->peak : usage->peak_memory;
	} else if (meter->peak != 0) {
		usage->peak_memory = MAX(meter->peak, MIN(usage->peak_memory, touched));
	}
	usage->cpu = MAX(usage->cpu, meter->cpu);
	check_cpu(meter, parent, procs, usage->cpu);
	headcount_free(&meter->headcount);
	buffer_free(&meter->sample.members);
	/*
	 * The stack holds text from /proc, with the name that the task chose.  Workers inherit it.
	 */
	if (meter->next_sample_at != 0)
		wipe_stack_and_registers();
}
