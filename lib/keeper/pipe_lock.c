/*
 * SIGSTOP makes a thread leave its call, and so drop the lock; after SIGCONT the kernel restarts
 * splice and sendfile unnoticed.  A few other calls would fail with EINTR, and the timer also rings
 * if the scope has merely lost its CPU.  So only threads in those two are touched, unless the spell
 * goes on: then it is a call that was not recognised, as of a 32-bit program or io_uring.
 */
#include "keeper/pipe_lock.h"

#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/process.h"
#include "base/tree.h"

#define SPELL_GAP (50 * MILLISECOND)
#define LONG_SPELL (500 * MILLISECOND)

struct search {
	bool takes_all, has_found;
};

static bool
is_splicing(const struct process *thread)
{
	uint64_t call = procfs_read_value(thread->directory, "syscall", "");

	return call == SYS_splice || call == SYS_sendfile;
}

/* One that is not asleep holds no lock for long, and one that is stopped has to stay so. */
static void
interrupt(void *context, const struct process *process, pid_t id)
{
	struct search *search = context;
	struct process thread;
	bool is_found;

	if (process_open(&thread, id) == -1)
		return;
	is_found = thread.state == 'S' && is_splicing(&thread);
	if (is_found || (thread.state == 'S' && search->takes_all)) {
		tgkill(process->pid, id, SIGSTOP);
		process_signal(process->directory, SIGCONT);
	}
	search->has_found |= is_found;
	fd_close(&thread.directory);
}

bool
pipe_lock_break(struct stall *stall, int timer, int tree)
{
	int64_t now = clock_now();
	struct search search = { 0 };
	uint64_t rings;

	if (read(timer, &rings, sizeof(rings)) == -1) /* the scope has got through meanwhile */
		return false;
	if (now - stall->until > SPELL_GAP)
		stall->since = now;
	search.takes_all = now - stall->since > LONG_SPELL;
	tree_walk(tree, &(struct visitor){ .on_thread = interrupt, .context = &search });
	stall->until = search.has_found ? 0 : clock_now();
	return search.has_found;
}
