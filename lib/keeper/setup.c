#include "keeper/setup.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/process.h"
#include "base/tree.h"
#include "base/wipe.h"
#include "keeper/spawn.h"
#include "sandbox/ruleset.h"
#include "worker/coverage.h"
#include "worker/crash.h"

/* Every fork copies the descriptor table up to the highest number in use. */
static void
renumber_low(int *fd)
{
	int copy = fd_copy(*fd);

	if (copy != -1 && copy < *fd) {
		close(*fd);
		*fd = copy;
	} else {
		fd_close(&copy);
	}
}

static int
drop_scope_descriptors(struct parent *parent)
{
	struct fd_list *keep = &parent->image->inherited;

	for (int i = 0; i < KEEPER_FD_COUNT; i++)
		if (parent->fds[i] != -1 && fd_list_add(keep, parent->fds[i]) == -1)
			return -1;
	if (fd_close_except(keep) == -1)
		return -1;
	renumber_low(&parent->fds[KEEPER_CONTROL]);
	renumber_low(&parent->fds[KEEPER_WATCHDOG]);
	return 0;
}

static int
build_switch(int *ends)
{
	if (pipe2(ends, O_CLOEXEC) == -1 || pipe2(ends + 2, O_CLOEXEC) == -1)
		return -1;
	/* They carry nothing, yet their size counts against the user: see scope/pipes.h. */
	fcntl(ends[0], F_SETPIPE_SZ, 1);
	fcntl(ends[2], F_SETPIPE_SZ, 1);
	for (int i = 0; i < SWITCH_ENDS; i++)
		if (process_signal_on_io(ends[i], SIGKILL) == -1)
			return -1;
	return 0;
}

/* Like the caller's other descriptors, it leaves a placeholder. */
static int
withhold_cancel_signal(struct image *image)
{
	int fd = image->signal_fd, placeholder, result;

	image->signal_fd = -1;
	if (fd == -1 || fd_list_has(&image->kept, fd))
		return 0;
	if ((placeholder = open("/dev/null", O_PATH | O_CLOEXEC)) == -1)
		return -1;
	result = dup3(placeholder, fd, O_CLOEXEC);
	fd_close(&placeholder);
	return result == -1 ? -1 : 0;
}

/* Whether the broker will have to read the calls of a task that has no grants of its own. */
static bool
has_requests(const struct image *image)
{
	GRANTS_FOREACH(grant, &image->grants)
		if ((grant->access & WEFT_WRITE) && !S_ISCHR(grant->type))
			return true;
	return image->settings.sandbox.explains || has_terminal(&image->settings);
}

static int
renew_ruleset(struct parent *parent)
{
	const struct image *image = parent->image;

	fd_close(&parent->fds[KEEPER_RULESET]);
	return parent->fds[KEEPER_RULESET] =
	           ruleset_rebuild(&image->grants, image->settings.sandbox.landlock_abi);
}

static int
confine(struct parent *parent)
{
	static const struct broker_message message = { .type = TELL_LISTENER };
	struct image *image = parent->image;
	int listener, result = 0;

	if (image->may_shorten_slice)
		process_shorten_slice();
	image->confine.own_mappings[0] = parent->gate;
	image->confine.own_mappings[1] = parent->broker_state;
	image->confine.own_mappings[2] = coverage_totals();
	if ((image->is_ruleset_stale && renew_ruleset(parent) == -1) ||
	    madvise(parent->broker_state, sizeof(*parent->broker_state), MADV_DONTFORK) == -1 ||
	    withhold_cancel_signal(image) == -1 ||
	    confine_keeper(&image->confine, &image->settings, &listener) == -1)
		return -1;
	if (listener != -1)
		result = broker_message_send(parent->fds[KEEPER_BROKER], &message, listener);
	fd_close(&listener);
	/* Not sooner, since the filter may hold this up for the broker. */
	if (result == 0 &&
	    ((image->confine.is_brokered && has_requests(image)) || !headcount_is_possible()))
		confine_make_dumpable(&image->confine);
	return result;
}

static int
set_up(struct keeper *keeper, const struct keeper_start *start)
{
	struct parent *parent = &keeper->parent;
	struct image *image = parent->image;
	int *fds = parent->fds;

	/* SIGCONT, because a stopped keeper would not see the scope go. */
	if (prctl(PR_SET_PDEATHSIG, SIGCONT) == -1 || prctl(PR_SET_CHILD_SUBREAPER, 1) == -1)
		return -1;
	prctl(PR_SET_NAME, KEEPER_NAME);
	wipe_stack_and_registers();
	/* A group of its own, so that one signal cannot take scope and keepers together. */
	if (setpgid(0, 0) == -1 || drop_scope_descriptors(parent) == -1)
		return -1;
	if ((fds[KEEPER_SIGNALS] = process_signal_fd()) == -1 ||
	    (fds[KEEPER_TREE] = tree_open()) == -1 || build_switch(&fds[KEEPER_SWITCH]) == -1)
		return -1;
	if (start->error != 0)
		return -1;
	if (*start->tmp != '\0' && private_tmp_open(&keeper->tmp, parent, start->tmp) == -1) {
		keeper->why = "its temporary directory cannot be made; check TMPDIR";
		return -1;
	}
	if (fds[KEEPER_OUTSIDE] != -1 &&
	    mounts_make(&keeper->mounts, parent, start->packed) == -1) {
		keeper->why = "its own /proc, /tmp and /dev/shm cannot be mounted";
		return -1;
	}
	if (image->settings.sandbox.is_on && confine(parent) == -1)
		return -1;
	/* After the sandbox, which covers every shared mapping. */
	if ((parent->mailbox = shared_map(sizeof(struct mailbox))) == NULL ||
	    crash_prepare(parent) == -1 || coverage_begin_keeper() == -1)
		return -1;
	return meter_init(parent);
}

void
keeper_set_up(struct keeper *keeper, const struct keeper_start *start)
{
	int *fds = keeper->parent.fds;

	*keeper = (struct keeper){
		.parent = { .image = start->image,
		    .pid = getpid(),
		    .gate = start->gate,
		    .broker_state = start->broker_state },
		.error = start->error,
		.fingerprint = start->fingerprint,
		.standard = { -1, -1, -1 },
	};
	memset(fds, -1, sizeof(keeper->parent.fds));
	fds[KEEPER_CONTROL] = start->control;
	fds[KEEPER_LIFELINE] = start->lifeline;
	fds[KEEPER_WATCHDOG] = start->watchdog;
	fds[KEEPER_BROKER] = start->broker;
	fds[KEEPER_BROKER_SWITCH] = start->broker_switch;
	fds[KEEPER_OUTSIDE] = start->outside;
	fds[KEEPER_CGROUP] = start->image->cgroup;
	memcpy(keeper->parent.cgroup, start->cgroup, sizeof(start->cgroup));
	fds[KEEPER_RULESET] = start->image->ruleset;
	if (set_up(keeper, start) == -1 && keeper->error == 0)
		keeper->error = errno;
}
