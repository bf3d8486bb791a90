/*
 * Runs in the keeper.  The kernel divides each shared page among those who map it, so the sum of
 * the shares counts a task's own pages once.  But a function also has a share of the pages that it
 * inherited, and that changes whenever a neighbour forks or ends.  All that is certain of those
 * pages is that they are no more than the keeper has.  This gives two figures that cannot be too
 * high, and the task is charged the greater:
 *
 *	the sum of the shares, less all that the keeper has;
 *	the pages that only one process has, and the most that any one shares of what it has gained.
 *
 * The first is exact for a command, and the second for a function that has not forked.
 */
#include "keeper/memory.h"

#include <fcntl.h>
#include <linux/kcmp.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/fd.h"

enum { KIB = 1024, NEVER_CALLED_EXEC = 0x40 };

static uint64_t
excess(uint64_t amount, uint64_t over)
{
	return amount - MIN(amount, over);
}

static uint64_t
bytes(const char *text, const char *label)
{
	return KIB * procfs_value(text, label);
}

/* gained is all of its anonymous memory so far, here and in read_closely. */
static struct holding
read_quickly(int directory)
{
	struct procfs_text text;
	const char *status = procfs_read(&text, directory, "status");
	const struct holding holding = {
		.gained = bytes(status, "RssAnon:") + bytes(status, "VmSwap:"),
		.unknown = bytes(status, "RssShmem:"),
	};

	procfs_release(&text);
	return holding;
}

uint64_t
memory_at_most(const struct process *process)
{
	const struct holding holding = read_quickly(process->directory);

	return holding.gained + holding.unknown;
}

/* The private pages are not listed by kind, so all that might be of another kind are taken off. */
static bool
read_closely(int directory, const char *path, struct holding *holding)
{
	struct procfs_text text;
	const char *rollup = procfs_read(&text, directory, path);
	uint64_t lazy = holding->lazy = bytes(rollup, "LazyFree:");

	holding->shmem = bytes(rollup, "Pss_Shmem:");
	holding->sole = excess(bytes(rollup, "Private_Clean:") + bytes(rollup, "Private_Dirty:"),
	    bytes(rollup, "Pss_File:") + holding->shmem + lazy);
	holding->share = excess(bytes(rollup, "Pss_Anon:") + bytes(rollup, "SwapPss:"), lazy);
	holding->gained = excess(bytes(rollup, "Anonymous:") + bytes(rollup, "Swap:"), lazy);
	procfs_release(&text);
	return rollup != NULL;
}

uint64_t
memory_of_keeper(void)
{
	struct holding holding;

	return read_closely(AT_FDCWD, "/proc/self/smaps_rollup", &holding) ? holding.gained :
	                                                                     UINT64_MAX;
}

/*
 * Between vfork and exec a child has its parent's very pages, and the parent cannot be woken. Until
 * the parent has got as far as that, and after a clone with CLONE_VM, only their sizes show it.
 */
static bool
borrows_memory(const struct process *process)
{
	struct process forker;

	if (process->forker == 0 || !(process->stat[STAT_FLAGS] & NEVER_CALLED_EXEC) ||
	    process_open(&forker, process->forker) == -1)
		return false;
	fd_close(&forker.directory);
	if (forker.stat[STAT_SIZE] == process->stat[STAT_SIZE])
		return forker.state == 'D' ||
		    forker.stat[STAT_RESIDENT] == process->stat[STAT_RESIDENT];
	/* Another thread may have changed the size meanwhile.  Containers often forbid this call.
	 */
	return forker.state == 'D' &&
	    syscall(SYS_kcmp, forker.pid, process->pid, KCMP_VM, 0, 0) == 0;
}

void
memory_lower(struct holding *holding, const struct process *process, uint64_t inherited)
{
	struct holding now = { 0 };
	uint64_t anonymous;
	bool is_closed =
	    !borrows_memory(process) && !read_closely(process->directory, "smaps_rollup", &now);

	if (is_closed) /* it is not dumpable */
		now = read_quickly(process->directory);
	anonymous = now.gained;
	if (process->stat[STAT_FLAGS] & NEVER_CALLED_EXEC)
		now.gained = excess(anonymous, inherited);
	/* Each of its faults may have made an inherited page its own. */
	if (is_closed)
		now.unknown += MIN(anonymous,
		    MAX(now.gained, process->stat[STAT_MINOR_FAULTS] * (uint64_t)getpagesize()));
	*holding = (struct holding){ MIN(holding->sole, now.sole), MIN(holding->share, now.share),
		MIN(holding->gained, now.gained), MIN(holding->shmem, now.shmem),
		MIN(holding->lazy, now.lazy), MIN(holding->unknown, now.unknown) };
}

void
memory_add(struct memory_sum *sum, const struct holding *holding)
{
	sum->all.sole += holding->sole;
	sum->all.share += holding->share;
	sum->all.shmem += holding->shmem;
	sum->all.lazy += holding->lazy;
	sum->all.unknown += holding->unknown;
	sum->most_shared = MAX(sum->most_shared, excess(holding->gained, holding->sole));
}

struct memory_range
memory_total(const struct memory_sum *sum, uint64_t files)
{
	uint64_t shares = excess(sum->all.share, sum->inherited), sole = sum->all.sole;
	/* The shared pages that are mapped may be those very files. */
	uint64_t shared = MAX(sum->all.shmem, files);
	uint64_t certain = MAX(shares, sole + sum->most_shared) + shared;

	return (struct memory_range){ certain,
		MAX(certain, MAX(shares, sole) + sum->all.unknown + shared), sum->all.lazy != 0 };
}
