/*
 * Runs in the keeper, in a race with the task, which may be growing on every CPU.  A task must
 * never be killed for a figure that was wrong: its processes are read one after another, so pages
 * that they share or hand on can be counted twice.  Such a figure is confirmed with the task
 * stopped.
 */
#include "keeper/meter.h"

#include <fcntl.h>
#include <sys/param.h>
#include <unistd.h>

#include "keeper/broker_hold.h"
#include "keeper/memory.h"

enum { CROWD = 3 };  /* threads that are running */
enum { BURST = 32 }; /* new processes; a parallel build can start nearly as many */
enum { LOWEST_PRIORITY = 19 };

struct census {
	const struct meter *meter;
	struct task_procs *procs;
	uint64_t processes, running, pids, ticks, faults, memory;
	uint64_t inherited; /* of that memory, at most */
	struct last_parent last_parent;
	struct buffer memfds;
	bool is_surge, is_fork_loop, is_frozen, is_hidden;
};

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
    const struct launch *launch)
{
	int folder = parent->fds[KEEPER_CGROUP];

	*meter = (struct meter){ .limits = *limits };
	if (limits->of[LIMIT_MEMORY] != 0)
		memfd_note_given(&meter->given, launch);
	if (folder == -1)
		return 0;
	if (cgroup_create(
	        folder, parent->cgroup, limits->of[LIMIT_MEMORY], limits->of[LIMIT_PIDS]) == -1)
		return -1;
	return parent->fds[KEEPER_ALARM] = cgroup_open_alarm(folder, parent->cgroup);
}

static void
freeze(struct census *census)
{
	if (!census->is_frozen)
		census->is_frozen = task_procs_freeze(census->procs, true);
}

/*
 * A keeper that has to share its CPU with all of these would finish its look far too late.  But a
 * stop can cut a task's read short, so only the task's own growth is reason enough.
 */
static bool
is_running_away(struct census *census, uint64_t known)
{
	const struct meter *meter = census->meter;
	uint64_t memory = meter->limits.of[LIMIT_MEMORY], pids = meter->limits.of[LIMIT_PIDS];
	/* The surge may be a neighbour's.  A chain, in which each waits for the next, is no crowd.
	 */
	bool is_crowd =
	    known - census->processes >= CROWD || census->running * CROWD >= census->processes;

	census->is_fork_loop |= census->is_surge && is_crowd &&
	    known > meter->used.of[LIMIT_PIDS] + MAX(pids / 16, BURST);
	if (pids != 0 && (census->pids > pids || census->is_fork_loop))
		return true;
	return memory != 0 && census->running >= CROWD &&
	    census->memory > memory + MAX(census->inherited, meter->counted_again);
}

static bool
count_process(void *context, const struct process *process)
{
	struct census *census = context;
	const uint64_t *limits = census->meter->limits.of, *stat = process->stat;

	census->processes++;
	census->running += process->state == 'R' ? stat[STAT_THREADS] : 0;
	census->pids += stat[STAT_THREADS];
	census->faults += stat[STAT_MINOR_FAULTS] + stat[STAT_MAJOR_FAULTS];
	for (int i = 0; i < 4; i++)
		census->ticks += stat[STAT_USER_TICKS + i];
	if (limits[LIMIT_MEMORY] != 0) {
		uint64_t at_most = memory_at_most(process);
		uint64_t inherited = memory_inherited(process, &census->last_parent);

		census->memory += at_most;
		census->inherited += MIN(at_most, inherited);
		memfd_collect(&census->memfds, process);
	}
	census->is_hidden |= process->state == 'Z' && stat[STAT_THREADS] > 1;
	if (is_running_away(census, census->processes + process->waiting))
		freeze(census);
	return true;
}

/* The quick figure is exact for a lone command, and will do below the limit, but for a new peak.
 */
static uint64_t
find_memory(struct meter *meter, struct census *census)
{
	const struct task_procs *procs = census->procs;
	uint64_t limit = meter->limits.of[LIMIT_MEMORY], held;
	uint64_t files = memfd_total(&census->memfds, &meter->given);

	census->memory += files;
	if (!census->is_hidden) {
		if (procs->is_command && census->processes == 1 && files == 0) {
			meter->peak = MAX(meter->peak, census->memory);
			return census->memory;
		}
		if (census->memory <= limit &&
		    (census->running >= CROWD || census->memory <= meter->peak + meter->peak / 16))
			return census->memory;
		if (census->memory == meter->at_most && census->faults == meter->faults)
			return meter->used.of[LIMIT_MEMORY];
	}
	meter->at_most = census->memory;
	meter->faults = census->faults;
	held = memory_held(procs->tree, procs->is_command, files);
	if (held > limit && census->processes > 1 && !census->is_frozen) {
		freeze(census);
		held = memory_held(procs->tree, procs->is_command, files);
	}
	meter->counted_again = census->memory - MIN(census->memory, held);
	meter->peak = MAX(meter->peak, held);
	return held;
}

static void
read_processes(struct meter *meter, struct census *census)
{
	uint64_t *used = meter->used.of, tick = (uint64_t)(SECOND / sysconf(_SC_CLK_TCK));

	tree_walk(census->procs->tree,
	    &(struct visitor){ .on_process = count_process, .context = census });
	used[LIMIT_PIDS] = census->pids;
	used[LIMIT_CPU] = (uint64_t)census->procs->report.usage.cpu + census->ticks * tick;
	if (meter->limits.of[LIMIT_MEMORY] != 0)
		used[LIMIT_MEMORY] = find_memory(meter, census);
}

/* The kernel lets nothing past these two limits, so hitting one counts as going past it. */
static void
read_cgroup(struct meter *meter, const struct parent *parent)
{
	const struct cgroup_usage usage = cgroup_read(parent->fds[KEEPER_CGROUP], parent->cgroup);

	meter->used.of[LIMIT_CPU] = usage.cpu;
	meter->used.of[LIMIT_MEMORY] = usage.hit_memory ? meter->limits.of[LIMIT_MEMORY] + 1 : 0;
	meter->used.of[LIMIT_PIDS] = usage.hit_pids ? meter->limits.of[LIMIT_PIDS] + 1 : 0;
	meter->peak = usage.peak_memory;
}

static bool
find_breach(const struct meter *meter, struct report *report)
{
	for (enum limit i = 0; i < LIMIT_COUNT && report->usage.quota_limit == 0; i++) {
		if (meter->limits.of[i] != 0 && meter->used.of[i] > meter->limits.of[i]) {
			report->broken = resource_of(i);
			report->usage.quota_limit = meter->limits.of[i];
			report->usage.quota_reached = meter->used.of[i];
		}
	}
	return report->usage.quota_limit != 0;
}

/*
 * The scheduler repays the time that a look has taken by running each of the task's threads for as
 * long, before the keeper again.  In a fork loop that is for ever, unless they count for less.
 */
static void
thaw(const struct census *census, const struct parent *parent)
{
	if (census->is_fork_loop && !broker_is_busy(parent->board))
		setpriority(PRIO_PGRP, (id_t)census->procs->worker, LOWEST_PRIORITY);
	task_procs_freeze(census->procs, false);
}

bool
meter_look(struct meter *meter, struct parent *parent, struct task_procs *procs, bool is_surge,
    struct amounts *room)
{
	struct census census = { .meter = meter, .procs = procs, .is_surge = is_surge };

	if (procs->doomed)
		return false;
	if (parent->fds[KEEPER_CGROUP] != -1)
		read_cgroup(meter, parent);
	else
		read_processes(meter, &census);
	if (find_breach(meter, &procs->report)) {
		task_procs_kill(procs);
		return false;
	}
	if (census.is_frozen)
		thaw(&census, parent);
	for (enum limit i = 0; i < LIMIT_COUNT; i++)
		room->of[i] =
		    meter->limits.of[i] != 0 ? meter->limits.of[i] - meter->used.of[i] + 1 : 0;
	return true;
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
		read_cgroup(meter, parent);
		usage->cpu = MAX(usage->cpu, (int64_t)meter->used.of[LIMIT_CPU]);
		meter->used.of[LIMIT_CPU] = 0;
		if (find_breach(meter, report) && report->broken == WEFT_RESIDENT_BYTES)
			usage->quota_reached = MAX(meter->peak, usage->quota_limit);
		fd_close(&parent->fds[KEEPER_ALARM]);
		cgroup_remove(parent->fds[KEEPER_CGROUP], parent->cgroup);
		usage->peak_memory = meter->peak != 0 ? meter->peak : usage->peak_memory;
	} else if (meter->peak != 0) {
		usage->peak_memory = MAX(meter->peak, MIN(usage->peak_memory, touched));
	}
}
