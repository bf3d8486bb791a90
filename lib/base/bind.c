#include "base/bind.h"

#include <unistd.h>

#include "base/fd.h"
#include "base/kernel.h"

/* The kernel's header for these cannot be included beside glibc's. */
enum { CLONE_TREE = 1, WHOLE_TREE = 0x8000, FROM_DESCRIPTOR = 0x4, TO_DESCRIPTOR = 0x40 };

struct mount_change {
	uint64_t set, clear, propagation, user_namespace;
};

int
bind_mount(int from, int to, unsigned restrictions)
{
	const struct mount_change change = { .set = restrictions };
	int tree = (int)syscall(
	    SYS_open_tree, from, "", CLONE_TREE | WHOLE_TREE | AT_EMPTY_PATH | O_CLOEXEC);
	long result = tree;

	if (result != -1)
		result = syscall(SYS_mount_setattr, tree, "", WHOLE_TREE | AT_EMPTY_PATH, &change,
		    sizeof(change));
	if (result != -1)
		result = syscall(SYS_move_mount, tree, "", to, "", FROM_DESCRIPTOR | TO_DESCRIPTOR);
	fd_close(&tree);
	return (int)result;
}
