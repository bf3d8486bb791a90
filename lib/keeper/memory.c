/*
 * Runs in the keeper.  The kernel divides each shared page among those who map it, so the sum over
 * the task's processes counts their own pages once.  But a function also gets a share of all that
 * it still has in common with the caller.  The keeper maps the same pages and so has the same
 * share, and that much is taken off.  Shares change whenever a neighbour forks or ends, though, so
 * what remains is believed only as far as the process has more shared pages than it inherited.
 */
#include "keeper/memory.h"

#include <fcntl.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/fd.h"

enum { KIB = 1024, NEVER_CALLED_EXEC = 0x40 };

/* Anonymous memory, in KiB. */
struct shares {
	uint64_t sole, common;
	uint64_t undivided; /* the pages of which common is its share */
	uint64_t shmem;
};

struct sum {
	uint64_t keeper_stack; /* 0 for a command, which shares nothing with it */
	struct shares keeper;
	uint64_t bytes, shmem;
	pid_t counted; /* the last process */
};

uint64_t
memory_at_most(const struct process *process)
{
	char status[4096];

	fd_read_text(process->folder, "status", status, sizeof(status));
	return KIB *
	    (procfs_sum(status, "RssAnon:") + procfs_sum(status, "RssShmem:") +
	        procfs_sum(status, "VmSwap:"));
}

uint64_t
memory_inherited(const struct process *process, struct last_parent *last)
{
	pid_t pid = (pid_t)process->stat[STAT_PARENT];
	struct process parent;

	if (!(process->stat[STAT_FLAGS] & NEVER_CALLED_EXEC))
		return 0;
	if (last->pid != pid && process_open(&parent, pid) == 0) {
		*last = (struct last_parent){ pid, memory_at_most(&parent) };
		fd_close(&parent.folder);
	}
	return last->at_most;
}

static int
read_shares(int folder, const char *path, struct shares *shares)
{
	char text[2048];
	uint64_t anonymous;

	if (fd_read_text(folder, path, text, sizeof(text)) <= 0)
		return -1;
	anonymous = procfs_sum(text, "Pss_Anon:");
	shares->sole = MIN(anonymous, procfs_sum(text, "Private_Dirty:"));
	shares->common = anonymous - shares->sole + procfs_sum(text, "SwapPss:");
	shares->undivided =
	    procfs_sum(text, "Anonymous:") - shares->sole + procfs_sum(text, "Swap:");
	shares->shmem = procfs_sum(text, "Pss_Shmem:");
	return 0;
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
	fd_close(&forker.folder);
	return forker.stat[STAT_SIZE] == process->stat[STAT_SIZE] &&
	    (forker.state == 'D' || forker.stat[STAT_RESIDENT] == process->stat[STAT_RESIDENT]);
}

static uint64_t
excess(uint64_t amount, uint64_t over)
{
	return amount - MIN(amount, over);
}

/* Once its first thread has ended, a process shows its memory only through the others. */
static void
add_thread(void *context, const struct process *process, pid_t id)
{
	struct sum *sum = context;
	struct process thread;
	struct shares shares;

	if (sum->counted == process->pid || process_open(&thread, id) == -1)
		return;
	if (thread.stat[STAT_SIZE] != 0) {
		sum->counted = process->pid;
		if (borrows_memory(process))
			shares = (struct shares){ 0 };
		else if (read_shares(thread.folder, "smaps_rollup", &shares) ==
		    -1) /* it is not dumpable */
			shares = (struct shares){ .sole = memory_at_most(&thread) / KIB };
		if (thread.stat[STAT_STACK] == sum->keeper_stack)
			shares.common = MIN(excess(shares.common, sum->keeper.common),
			    excess(shares.undivided, sum->keeper.undivided));
		sum->bytes += KIB * (shares.sole + shares.common);
		sum->shmem += KIB * shares.shmem;
	}
	fd_close(&thread.folder);
}

uint64_t
memory_held(int tree, bool is_command, uint64_t files)
{
	struct sum sum = { 0 };

	if (!is_command && procfs_number("/proc/self/stat", STAT_STACK, &sum.keeper_stack) == 0)
		read_shares(AT_FDCWD, "/proc/self/smaps_rollup", &sum.keeper);
	tree_walk(tree, &(struct visitor){ .on_thread = add_thread, .context = &sum });
	/* The shared pages that are mapped may be those very files. */
	return sum.bytes + MAX(sum.shmem, files);
}
