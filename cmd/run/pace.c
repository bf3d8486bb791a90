/*
 * A job takes a while to show in the kernel's figures for load and memory, so one that has just
 * started is charged for what it may yet take.  Otherwise every slot would be filled on the
 * strength of one reading.
 */
#include "run/pace.h"

#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/cgroup.h"
#include "base/procfs.h"
#include "common/clock.h"
#include "common/jobserver.h"
#include "output/writer.h"

enum { SAMPLE_MS = 100, WAKING_MS = 100, GROWING_MS = 5000, EVICTION_WAIT_MS = 60000 };

/* Where versions 1 and 2 of cgroups have the figures.  Those of a group include its descendants. */
static const struct cgroup_files {
	const char *limits[2], *usage, *file_pages[2];
} VERSIONS[] = {
	{ { "memory.limit_in_bytes" }, "memory.usage_in_bytes",
	    { "total_active_file ", "total_inactive_file " } },
	{ { "memory.max", "memory.high" }, "memory.current", { "active_file ", "inactive_file " } },
};

/* The number on the first line that begins with the key; -1 if there is none, as for "max". */
static int64_t
read_figure(int directory, const char *name, const char *key)
{
	struct procfs_text text;
	const char *line = procfs_line(procfs_read(&text, directory, name), key);
	char *end = NULL;
	int64_t figure = line != NULL ? strtoll(line, &end, 10) : -1;

	procfs_release(&text);
	return end != line ? figure : -1;
}

/* Lowers room to what the cgroup has left.  File pages are free, as the kernel can drop them. */
static int64_t
room_in_group(int directory, bool is_version_2, int64_t room)
{
	const struct cgroup_files *files = &VERSIONS[is_version_2];
	int64_t limit = INT64_MAX, figure, used;

	for (size_t i = 0; i < LENGTH(files->limits) && files->limits[i] != NULL; i++)
		if ((figure = read_figure(directory, files->limits[i], "")) >= 0)
			limit = MIN(limit, figure);

	if (limit == INT64_MAX || (used = read_figure(directory, files->usage, "")) < 0 ||
	    limit - used >= room)
		return room;
	for (size_t i = 0; i < LENGTH(files->file_pages); i++) {
		int64_t pages = read_figure(directory, "memory.stat", files->file_pages[i]);

		used -= MIN(MAX(pages, 0), used);
	}
	return MIN(room, MAX(limit - used, 0));
}

/* The bytes to be had without swapping, within the limit of every cgroup above weft; or -1. */
static int64_t
machine_free_memory(void)
{
	int64_t kilobytes = read_figure(AT_FDCWD, "/proc/meminfo", "MemAvailable:");

	return kilobytes < 0 ? -1 : cgroup_tightest("", "memory", room_in_group, kilobytes * 1024);
}

/* The other threads that run, or wait for a CPU or a disk, at this instant; or -1. */
static int64_t
machine_load(void)
{
	int64_t running = read_figure(AT_FDCWD, "/proc/stat", "procs_running ");
	int64_t blocked = read_figure(AT_FDCWD, "/proc/stat", "procs_blocked ");

	return running < 0 || blocked < 0 ? -1 : MAX(running - 1, 0) + blocked;
}

void
pace_init(struct pace *pace, const struct control_options *o, struct runner *runner)
{
	*pace = (struct pace){ .options = o, .runner = runner, .slots = o->slots };
	if (o->memfree > 0 && machine_free_memory() == -1)
		errx(EXIT_TROUBLE, "--memfree needs /proc/meminfo");
	if (o->load > 0 && machine_load() == -1)
		errx(EXIT_TROUBLE, "--load needs /proc/stat");
}

/* These return false, for the caller to pass on. */
static bool
wait_until(struct pace *pace, int64_t ms)
{
	pace->wake_ms = MIN(pace->wake_ms, ms);
	return false;
}

static bool
sample_again(struct pace *pace)
{
	return wait_until(pace, now_ms() + SAMPLE_MS);
}

/* An empty or missing file is one that is being rewritten. */
static void
reread_slots(struct pace *pace)
{
	int slots = slots_in_file(pace->options->slots_file);

	if (slots == 0 && !pace->has_bad_slots)
		writer_say("%s does not hold a number of slots; keeping %d",
		    quoted(pace->options->slots_file), pace->slots);
	pace->has_bad_slots = slots == 0;
	if (slots > 0)
		pace->slots = slots;
}

/* A job keeps its slots and its memory between tries, so that new jobs cannot starve it. */
static struct taken
taken_ahead(const struct runner *runner, bool is_new)
{
	struct taken taken = runner->by_running;

	if (is_new) {
		taken.slots += runner->by_retrying.slots;
		taken.memory += runner->by_retrying.memory;
	}
	return taken;
}

/* As in the library, a job that is heavier than the limit runs alone. */
static bool
has_slots(struct pace *pace, const struct job *job, uint64_t taken)
{
	bool may_change = pace->options->slots_file != NULL;

	if (pace->runner->queues_ahead)
		return pace->runner->submitted < pace->runner->capacity;
	if (may_change)
		reread_slots(pace);
	return taken == 0 || taken + job->needs[NEED_SLOTS] <= (uint64_t)pace->slots ||
	    (may_change && sample_again(pace));
}

static bool
is_within_total_memory(const struct pace *pace, const struct job *job, uint64_t taken)
{
	uint64_t total = pace->options->total_memory;

	return total == 0 || taken + job->needs[NEED_MEMORY] <= total;
}

/* While the disk is full, a new job waits until the earlier ones have been printed. */
static bool
has_disk(const struct pace *pace)
{
	return spool_emergency_bytes() == 0 ||
	    (pace->runner->ordering->count == 0 && writer_backlog() == 0);
}

static bool
has_waited(struct pace *pace)
{
	return pace->options->delay_ms == 0 || now_ms() >= pace->next_start_ms ||
	    wait_until(pace, pace->next_start_ms);
}

/* The sum of the times that the running jobs, or their slots, still need to reach the given age. */
static int64_t
time_left_to_grow_ms(const struct pace *pace, int64_t grown_ms, bool for_each_slot)
{
	int64_t now = now_ms(), sum = 0;
	const struct job *job;

	TAILQ_FOREACH(job, &pace->runner->running, run_link)
		sum += MAX(job->submitted_ms + grown_ms - now, 0) *
		    (for_each_slot ? (int64_t)job->needs[NEED_SLOTS] : 1);
	return sum;
}

static bool
has_cpu(struct pace *pace)
{
	int64_t load;

	if (pace->options->load == 0)
		return true;
	load = machine_load() + howmany(time_left_to_grow_ms(pace, WAKING_MS, true), WAKING_MS);
	return (double)load < pace->options->load || sample_again(pace);
}

/* A job that started right after an eviction would take the freed memory, and be evicted too. */
static bool
waits_after_eviction(const struct pace *pace)
{
	return now_ms() < pace->eviction_wait_ends_ms &&
	    pace->runner->done == pace->done_at_eviction;
}

static bool
has_memory(struct pace *pace)
{
	double needed;

	if (pace->options->memfree == 0 || pace->runner->submitted == 0)
		return true;
	needed = (double)pace->options->memfree *
	    (1 + (double)time_left_to_grow_ms(pace, GROWING_MS, false) / GROWING_MS);
	return (!waits_after_eviction(pace) && (double)machine_free_memory() >= needed) ||
	    sample_again(pace);
}

/* make has no tokens for more slots than its own. */
static size_t
slots_to_cover(const struct pace *pace, uint64_t more)
{
	return (size_t)MIN(pace->runner->by_running.slots + more, (uint64_t)pace->slots);
}

/*
 * With none running, a heavy job starts with the tokens that there are, and gets the rest as they
 * come.  They may never come, if another client is holding on to its own while it waits for more.
 */
static bool
has_tokens(struct pace *pace, const struct job *job)
{
	size_t slots = slots_to_cover(pace, job->needs[NEED_SLOTS]);

	if (pace->awaited_slots == 0 && !jobserver_cover(slots) && pace->runner->submitted > 0)
		pace->awaited_slots = slots;
	return pace->awaited_slots == 0;
}

/* The tokens come last, so that none is taken in vain. */
bool
pace_admit(struct pace *pace, const struct job *job)
{
	bool is_new = job->retry_ms == 0;
	struct taken taken = taken_ahead(pace->runner, is_new);

	if (pace->is_congested || pace->runner->state->needs_total ||
	    !has_slots(pace, job, taken.slots) || (is_new && !has_disk(pace)))
		return false;
	if (job->kept != NULL || job->refusal != NULL)
		return true; /* nothing will run */
	if (!is_new && now_ms() < job->retry_ms)
		return wait_until(pace, job->retry_ms);
	if (!is_within_total_memory(pace, job, taken.memory) || !has_waited(pace) ||
	    !has_cpu(pace) || !has_memory(pace) || !has_tokens(pace, job))
		return false;
	if (pace->options->delay_ms > 0)
		pace->next_start_ms = now_ms() + pace->options->delay_ms;
	return true;
}

void
pace_begin_round(struct pace *pace)
{
	pace->wake_ms = NEVER;
	pace->awaited_slots = 0;
}

/*
 * Picks the youngest job, but none while another is going, and not the one whose turn it is to
 * print.
 */
static struct job *
job_to_evict(const struct runner *runner)
{
	const struct ordering *ordering = runner->ordering;
	struct job *job, *youngest = NULL;

	TAILQ_FOREACH(job, &runner->running, run_link) {
		if (job->is_evicted)
			return NULL;
		if (!ordering->in_order || job != TAILQ_FIRST(&ordering->jobs))
			youngest = job;
	}
	return youngest;
}

/* Returns false if no job can go.  The try does not count, so its output is never printed. */
static bool
evict(struct runner *runner)
{
	struct job *job = runner->state->is_killing ? NULL : job_to_evict(runner);

	if (job == NULL || weft_abandon(runner->state->scope, job->index) == -1)
		return false;
	job->is_evicted = true;
	job->tries--;
	writer_say("%s: stopped for lack of memory; it will start again", job_name(job));
	return true;
}

static void
watch_memory(struct pace *pace)
{
	if (now_ms() >= pace->memory_sample_ms) {
		int64_t room = machine_free_memory();

		pace->memory_sample_ms = now_ms() + SAMPLE_MS;
		if (room != -1 && (uint64_t)room < pace->options->memfree / 2 &&
		    evict(pace->runner)) {
			pace->eviction_wait_ends_ms = now_ms() + EVICTION_WAIT_MS;
			pace->done_at_eviction = pace->runner->done;
		}
	}
	wait_until(pace, pace->memory_sample_ms);
}

void
pace_end_round(struct pace *pace)
{
	size_t slots = MAX(pace->awaited_slots, slots_to_cover(pace, 0));

	jobserver_keep(slots);
	pace->awaits_token = pace->awaited_slots > 0 || !jobserver_cover(slots);
	if (pace->options->memfree > 0 && pace->runner->submitted > 1)
		watch_memory(pace);
}
