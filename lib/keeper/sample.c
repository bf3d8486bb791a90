/*
 * Runs in the keeper, while the task goes on.  Memory or threads that one process gives up can turn
 * up in another that is read later, so a sum may be too high.  Before a task is killed for one, the
 * same processes are therefore read again.  Each counts with the lower of its two figures, or not
 * at all if it has ended.  That much they really held together, between the two readings.
 */
#include "keeper/sample.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"

struct walk {
	struct sample *sample;
	struct member *member; /* the one that is being visited, or NULL */
	struct buffer memfds;
};

/* Steps from NULL through the list. */
static bool
next_member(const struct sample *sample, struct member **member)
{
	struct member *first = (struct member *)sample->members.memory;

	*member = *member == NULL ? first : *member + 1;
	return first != NULL && *member < first + sample_count(sample);
}

static int64_t
cpu_of(clockid_t clock)
{
	struct timespec time;

	return clock_gettime(clock, &time) == 0 ? time.tv_sec * SECOND + time.tv_nsec : -1;
}

static void
note_missed(void *context, pid_t pid)
{
	struct sample *sample = ((struct walk *)context)->sample;

	sample->is_current = false;
	if (sample->hidden == 0 && pid != 0 && getpgid(pid) != -1)
		sample->hidden = pid;
}

static void
add_process(void *context, const struct process *process)
{
	struct walk *walk = context;
	const uint64_t *stat = process->stat;
	struct member member = {
		.pid = process->pid,
		.forker = process->forker,
		.started = stat[STAT_STARTED],
		.threads = stat[STAT_THREADS],
		.faults = stat[STAT_MINOR_FAULTS] + stat[STAT_MAJOR_FAULTS],
		.reaped_cpu =
		    (int64_t)(stat[STAT_REAPED_USER_TICKS] + stat[STAT_REAPED_SYSTEM_TICKS]) *
		    (SECOND / sysconf(_SC_CLK_TCK)),
	};

	walk->member = NULL;
	if (clock_getcpuclockid(member.pid, &member.clock) != 0 ||
	    (member.cpu = cpu_of(member.clock)) == -1 ||
	    (walk->member = buffer_reserve(&walk->sample->members, sizeof(member))) == NULL) {
		note_missed(walk, member.pid);
		return;
	}
	*walk->member = member;
	buffer_commit(&walk->sample->members, sizeof(member));
}

static void
read_memory(struct walk *walk, const struct process *thread)
{
	if (thread->stat[STAT_SIZE] == 0)
		return;
	walk->member->reader = thread->pid;
	walk->member->memory_at_most = memory_at_most(thread);
	memfd_collect(&walk->memfds, thread);
}

static void
add_thread(void *context, const struct process *process, pid_t id)
{
	struct walk *walk = context;
	struct process thread;

	if (walk->member == NULL || walk->member->reader != 0)
		return;
	if (id == process->pid) {
		read_memory(walk, process);
	} else if (process_open(&thread, id) == 0) {
		read_memory(walk, &thread);
		fd_close(&thread.directory);
	}
}

static int
compare_members(const void *a, const void *b)
{
	return ((const struct member *)a)->pid - ((const struct member *)b)->pid;
}

/* It drops repeats: a process is listed twice if it passes between threads of its parent. */
static void
sum_up(struct sample *sample)
{
	struct member *members = (struct member *)sample->members.memory;
	size_t count = sample_count(sample), kept = 0;

	if (count > 1)
		qsort(members, count, sizeof(*members), compare_members);
	for (size_t i = 0; i < count; i++) {
		if (kept > 0 && members[kept - 1].pid == members[i].pid)
			continue;
		sample->threads += members[i].threads;
		sample->faults += members[i].faults;
		sample->memory_at_most += members[i].memory_at_most;
		sample->cpu += members[i].cpu + members[i].reaped_cpu;
		members[kept++] = members[i];
	}
	buffer_truncate(&sample->members, kept * sizeof(*members));
}

void
sample_take(struct sample *sample, int tree, const struct given_files *given)
{
	struct walk walk = { .sample = sample };

	buffer_truncate(&sample->members, 0);
	*sample = (struct sample){ .members = sample->members, .is_current = true };
	tree_walk(tree,
	    &(struct visitor){
	        add_process, given != NULL ? add_thread : NULL, note_missed, &walk });
	sum_up(sample);
	sample->files = memfd_total(&walk.memfds, given);
}

bool
sample_has_changed(struct sample *sample, int64_t *spent)
{
	for (struct member *member = NULL; next_member(sample, &member);) {
		int64_t cpu = cpu_of(member->clock);

		sample->is_current &= cpu == member->cpu;
		*spent += MAX(cpu - member->cpu, 0);
		member->cpu = MAX(cpu, member->cpu);
	}
	return !sample->is_current;
}

uint64_t
sample_confirm_threads(const struct sample *sample)
{
	struct process process;
	uint64_t threads = 0;

	for (struct member *member = NULL; next_member(sample, &member);) {
		if (process_open(&process, member->pid) == -1)
			continue;
		if (process.stat[STAT_STARTED] == member->started &&
		    !tree_awaits_reaping(member->pid))
			threads += MIN(member->threads, process.stat[STAT_THREADS]);
		fd_close(&process.directory);
	}
	return threads;
}

static struct memory_sum
sum_memory(struct sample *sample, const struct given_files *given, uint64_t inherited)
{
	struct memory_sum sum = { .inherited = inherited };
	struct buffer memfds = { 0 };
	struct process thread;
	uint64_t files;

	for (struct member *member = NULL; next_member(sample, &member);) {
		if (member->reader == 0 || process_open(&thread, member->reader) == -1) {
			member->use = (struct memory_use){ 0 };
			continue;
		}
		thread.forker = member->forker;
		memory_lower(&member->use, &thread, inherited);
		memory_add(&sum, &member->use);
		if (sample->files != 0)
			memfd_collect(&memfds, &thread);
		fd_close(&thread.directory);
	}
	memory_exempt(&sum, memfd_transport_bytes(given));
	files = memfd_total(&memfds, given);
	sample->files = MIN(sample->files, files);
	return sum;
}

struct memory_range
sample_measure_memory(struct sample *sample, const struct given_files *given,
    const struct mounts *mounts, uint64_t inherited, uint64_t limit)
{
	uint64_t scratch = mounts_bytes(mounts), scratch_now;
	struct memory_range range;
	struct memory_sum sum;

	/* memory_lower keeps the least that it sees, so start from the highest figures. */
	for (struct member *member = NULL; next_member(sample, &member);)
		memset(&member->use, 0xff, sizeof(member->use));
	sum = sum_memory(sample, given, inherited);
	if ((range = memory_total(&sum, sample->files + scratch)).possible <= limit)
		return range;
	scratch_now = mounts_bytes(mounts);
	sum = sum_memory(sample, given, inherited);
	return memory_total(&sum, sample->files + MIN(scratch, scratch_now));
}
