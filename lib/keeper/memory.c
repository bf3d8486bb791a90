/*
 * Runs in the keeper.  The kernel divides each shared page among the processes that map it, so the
 * sum of their shares counts each of a task's own pages once.  But a function also has a share of
 * the pages that it inherited, and that share changes whenever another worker starts or ends.  All
 * that is certain of those pages is that there are no more than the keeper has.
 *
 * That leaves two figures that cannot be too high, and the task is charged the greater.  One is the
 * sum of the shares, less all that the keeper has; it is exact for a command.  The other is the
 * pages that only one process has, plus the most that any one process shares of what it has gained
 * since its fork; it is exact for a function that has not forked.
 */
#include "keeper/memory.h"

#include <linux/kcmp.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/fd.h"

#define UNREADABLE UINT64_MAX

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

/* These two return the process's anonymous memory.  This one is quick, and is open to everyone. */
static uint64_t
read_status(int directory, uint64_t *shmem)
{
	struct procfs_text text;
	const char *status = procfs_read(&text, directory, "status");
	uint64_t anonymous = bytes(status, "RssAnon:") + bytes(status, "VmSwap:");

	*shmem = bytes(status, "RssShmem:");
	procfs_release(&text);
	return anonymous;
}

/* Private pages are not listed by kind, so all that might not be anonymous are subtracted. */
static uint64_t
read_rollup(int directory, const char *path, struct memory_use *use)
{
	struct procfs_text text;
	const char *rollup = procfs_read(&text, directory, path);
	uint64_t lazy = use->lazy = bytes(rollup, "LazyFree:");
	uint64_t anonymous = excess(bytes(rollup, "Anonymous:") + bytes(rollup, "Swap:"), lazy);

	use->shmem = bytes(rollup, "Pss_Shmem:");
	use->sole = excess(bytes(rollup, "Private_Clean:") + bytes(rollup, "Private_Dirty:"),
	    bytes(rollup, "Pss_File:") + use->shmem + lazy);
	use->share = excess(bytes(rollup, "Pss_Anon:") + bytes(rollup, "SwapPss:"), lazy);
	procfs_release(&text);
	return rollup != NULL ? anonymous : UNREADABLE;
}

uint64_t
memory_at_most(const struct process *process)
{
	uint64_t shmem, anonymous = read_status(process->directory, &shmem);

	return anonymous + shmem;
}

uint64_t
memory_of_keeper(void)
{
	return read_rollup(AT_FDCWD, "/proc/self/smaps_rollup", &(struct memory_use){ 0 });
}

/*
 * Between vfork and exec a child runs in its parent's memory, which must not be counted twice.  The
 * signs are equal sizes and a parent that sleeps in state D.  Before the parent has got that far,
 * and after a clone with CLONE_VM, the only sign is that the resident sizes are equal too.
 */
static bool
uses_parents_memory(const struct process *process)
{
	struct process forker;

	if (process->forker == 0 || !(process->stat[STAT_FLAGS] & NEVER_CALLED_EXEC) ||
	    process_open(&forker, process->forker) == -1)
		return false;
	fd_close(&forker.directory);
	if (forker.stat[STAT_SIZE] == process->stat[STAT_SIZE])
		return forker.state == 'D' ||
		    forker.stat[STAT_RESIDENT] == process->stat[STAT_RESIDENT];
	/*
	 * Another thread may have changed the size.  kcmp comes last, as containers often ban it.
	 */
	return forker.state == 'D' &&
	    syscall(SYS_kcmp, forker.pid, process->pid, KCMP_VM, 0, 0) == 0;
}

void
memory_lower(struct memory_use *use, const struct process *process, uint64_t inherited)
{
	struct memory_use now = { 0 };
	uint64_t anonymous = uses_parents_memory(process) ?
	    0 :
	    read_rollup(process->directory, "smaps_rollup", &now);
	bool is_undumpable = anonymous == UNREADABLE;

	if (is_undumpable)
		anonymous = read_status(process->directory, &now.unknown);
	now.gained =
	    excess(anonymous, process->stat[STAT_FLAGS] & NEVER_CALLED_EXEC ? inherited : 0);
	/* Each of its faults may have turned an inherited page into one of its own. */
	if (is_undumpable)
		now.unknown += MIN(anonymous,
		    MAX(now.gained, process->stat[STAT_MINOR_FAULTS] * (uint64_t)getpagesize()));
	*use = (struct memory_use){ MIN(use->sole, now.sole), MIN(use->share, now.share),
		MIN(use->gained, now.gained), MIN(use->shmem, now.shmem), MIN(use->lazy, now.lazy),
		MIN(use->unknown, now.unknown) };
}

void
memory_add(struct memory_sum *sum, const struct memory_use *use)
{
	sum->all.sole += use->sole;
	sum->all.share += use->share;
	sum->all.shmem += use->shmem;
	sum->all.lazy += use->lazy;
	sum->all.unknown += use->unknown;
	sum->most_shared = MAX(sum->most_shared, excess(use->gained, use->sole));
}

void
memory_exempt(struct memory_sum *sum, uint64_t bytes)
{
	sum->all.unknown = excess(sum->all.unknown, excess(bytes, sum->all.shmem));
	sum->all.shmem = excess(sum->all.shmem, bytes);
}

struct memory_range
memory_total(const struct memory_sum *sum, uint64_t files)
{
	uint64_t shares = excess(sum->all.share, sum->inherited), sole = sum->all.sole;
	/* The shared pages that are mapped may be those of the files, so the two are not added. */
	uint64_t shared = MAX(sum->all.shmem, files);
	uint64_t certain = MAX(shares, sole + sum->most_shared) + shared;

	return (struct memory_range){ certain,
		MAX(certain, MAX(shares, sole) + sum->all.unknown + shared), sum->all.lazy != 0 };
}
