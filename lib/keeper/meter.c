/*
 * A keeper looks at its own task every 10 ms, and less often while the task hardly runs.  If none
 * of the processes that it knows has used any CPU time, nothing can have changed.  Otherwise it
 * takes a census of them.  After each piece of work it rests for twenty times as long, so that a
 * large task is looked at less often.  It kills the task on a figure that cannot be too high, or if
 * a limit cannot be checked at all, and does nothing else to it.
 *
 * A census is too slow for a fork loop, so new processes are first counted by headcount.h.
 */
#include "keeper/meter.h"

#include <fcntl.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/wipe.h"

#define SHORTEST_PERIOD (10 * MILLISECOND)
#define LONGEST_PERIOD (160 * MILLISECOND)
#define EXIT_PER_MIB (50 * MICROSECOND) /* about three times what it takes */

enum { REST_FACTOR = 20 };
/* So many new processes and threads at one look put the census off, for so many looks at most. */
enum { FAST_GROWTH = 8, MOST_PUT_OFF = 50 };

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
meter_begin(struct meter *meter, struct parent *parent, const struct amounts *limits,
    const struct launch *launch, const struct mounts *mounts)
{
	int directory = parent->fds[KEEPER_CGROUP];

	*meter = (struct meter){ .limits = *limits,
		.due_at = NEVER,
		.period = SHORTEST_PERIOD,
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

/* The first stands.  reached is 0 for a limit that cannot be checked. */
static void
blame(const struct meter *meter, struct report *report, enum limit limit, uint64_t reached)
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
		blame(meter, report, limit, used);
}

/* A function's exit takes time for each page of the caller's, which is not the task's doing. */
static void
check_cpu(
    const struct meter *meter, const struct parent *parent, struct task_procs *procs, int64_t used)
{
	int64_t for_exit =
	    procs->is_command ? 0 : (int64_t)(parent->anonymous >> 20) * EXIT_PER_MIB;

	if (used > for_exit && (uint64_t)(used - for_exit) > meter->limits.of[LIMIT_CPU])
		blame(meter, &procs->report, LIMIT_CPU, (uint64_t)used);
}

/* The kernel lets nothing past two of the limits, so to hit one counts as going past it. */
static void
check_cgroup(struct meter *meter, const struct parent *parent, struct report *report)
{
	const struct cgroup_usage usage = cgroup_read(parent->fds[KEEPER_CGROUP], parent->cgroup);

	meter->cpu = (int64_t)usage.cpu;
	meter->peak = usage.peak_memory;
	if (usage.hit_memory)
		blame(
		    meter, report, LIMIT_MEMORY, MAX(meter->peak, meter->limits.of[LIMIT_MEMORY]));
	if (usage.hit_pids)
		blame(meter, report, LIMIT_PIDS, meter->limits.of[LIMIT_PIDS] + 1);
}

static int64_t
own_cpu(void)
{
	return clock_read(CLOCK_THREAD_CPUTIME_ID);
}

static int64_t
end_of_rest(int64_t own_cpu_before)
{
	return clock_now() + REST_FACTOR * (own_cpu() - own_cpu_before);
}

/* Whether the last close look still holds. */
static bool
is_unchanged(const struct measurement *last, uint64_t at_most, uint64_t faults)
{
	return at_most == last->at_most && faults == last->faults && !last->can_grow_unseen;
}

/* The quick figure is too high, so it can only show that all is well, or a lone command's peak. */
static void
check_memory(struct meter *meter, struct task_procs *procs)
{
	struct measurement *last = &meter->measurement;
	struct census *census = &meter->census;
	uint64_t limit = meter->limits.of[LIMIT_MEMORY];
	uint64_t files = census->files + mounts_bytes(meter->mounts);
	uint64_t at_most = census->memory_at_most + files;
	bool has_just_passed = at_most > limit && last->at_most <= limit;
	struct memory_range range;
	int64_t before;

	last->is_owed = false;
	if (at_most <= limit && procs->is_command && census_count(census) == 1 && files == 0)
		meter->peak = MAX(meter->peak, at_most);
	if (at_most <= MIN(limit, meter->peak + meter->peak / 16) ||
	    is_unchanged(last, at_most, census->faults))
		return;
	last->is_owed = clock_now() < last->rests_until && !has_just_passed;
	if (last->is_owed)
		return;
	if (!procs->is_command && last->inherited == 0)
		last->inherited = memory_of_keeper();
	before = own_cpu();
	range = census_measure_memory(census, &meter->given, meter->mounts, last->inherited, limit);
	last->at_most = at_most;
	last->faults = census->faults;
	last->rests_until = end_of_rest(before);
	last->can_grow_unseen = range.can_grow_unseen;
	meter->peak = MAX(meter->peak, range.certain);
	check(meter, &procs->report, LIMIT_MEMORY, range.certain);
	if (range.possible > limit)
		blame(meter, &procs->report, LIMIT_MEMORY, 0);
}

static void
walk(struct meter *meter, struct task_procs *procs)
{
	const uint64_t *limits = meter->limits.of;
	struct census *census = &meter->census;
	int64_t before = own_cpu();

	census_take(census, procs->tree, limits[LIMIT_MEMORY] != 0 ? &meter->given : NULL);
	meter->walk_at = end_of_rest(before);
	meter->put_off = 0;
	meter->headcount.may_be_short = false;
	meter->cpu = MAX(meter->cpu, procs->report.usage.cpu + census->cpu);
	if (limits[LIMIT_PIDS] != 0 && census->threads > limits[LIMIT_PIDS])
		check(meter, &procs->report, LIMIT_PIDS, census_confirm_threads(census));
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

/* Returns whether to look again soon, however little CPU time the task is known to have used. */
static bool
check_processes(struct meter *meter, bool is_confined, struct task_procs *procs)
{
	const uint64_t *limits = meter->limits.of;
	pid_t was_hidden = meter->census.hidden;
	bool is_counted;
	int joined;

	if (!census_has_changed(&meter->census, &meter->cpu_seen) && !meter->measurement.is_owed)
		return false;
	/* The kernel forgets the time of children whose parent ignores SIGCHLD. */
	meter->cpu = MAX(meter->cpu, meter->cpu_seen);
	joined = check_headcount(meter, procs);
	/* If that is all there is to check, a census only confirms it once the task is calm. */
	is_counted =
	    joined != -1 && is_confined && limits[LIMIT_MEMORY] == 0 && limits[LIMIT_CPU] == 0;
	if (is_counted && (joined > 0 || !meter->headcount.may_be_short))
		return joined > 0;
	/* In a fork loop, the keeper would pay for a census by waiting behind every new process. */
	if (clock_now() < meter->walk_at || procs->report.usage.quota_limit != 0 ||
	    (joined >= FAST_GROWTH && meter->put_off++ < MOST_PUT_OFF))
		return true;
	walk(meter, procs);
	/* It takes two walks in a row, since a process that is just starting can look the same. */
	if (was_hidden != 0 && was_hidden == meter->census.hidden && !is_counted)
		for (enum limit i = 0; i < LIMIT_COUNT; i++)
			blame(meter, &procs->report, i, 0);
	return false;
}

void
meter_watch(struct meter *meter, const struct parent *parent, struct task_procs *procs)
{
	int64_t cpu_before = meter->cpu;
	bool is_busy = false;

	if (meter->due_at == NEVER || clock_now() < meter->due_at)
		return;
	if (procs->doomed) {
		meter->due_at = NEVER;
		return;
	}
	if (parent->fds[KEEPER_CGROUP] != -1)
		check_cgroup(meter, parent, &procs->report);
	else
		is_busy = check_processes(meter, parent->image->settings.sandbox.is_on, procs);
	check_cpu(meter, parent, procs, meter->cpu);
	if (procs->report.usage.quota_limit != 0)
		task_procs_kill(procs);
	is_busy |= meter->cpu - cpu_before >= meter->period / 10;
	meter->period = is_busy ? SHORTEST_PERIOD : MIN(2 * meter->period, LONGEST_PERIOD);
	/* On the beat, so that one wake-up of a CPU serves all the keepers of sleeping tasks. */
	meter->due_at = (clock_now() / meter->period + 1) * meter->period;
}

/*
 * The kernel's peak for a function includes what it inherited.  For a command it is no less than
 * the keeper's, whose memory it had until exec; below that, only its page faults tell anything.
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

/* An estimate from the kernel's figures counts pages of files too, so what was seen goes first. */
void
meter_end(struct meter *meter, struct parent *parent, struct task_procs *procs)
{
	struct report *report = &procs->report;
	struct usage *usage = &report->usage;
	uint64_t touched = procs->most_faults * (uint64_t)getpagesize();

	usage->peak_memory = estimate_peak(parent, procs, touched);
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
	buffer_free(&meter->census.members);
	/* What /proc says of a task includes the name that it gave itself. */
	if (meter->walk_at != 0)
		wipe_stack_and_registers();
}
