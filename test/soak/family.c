#include "soak/family.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>

#include "support/process.h"

const char *const rank_names[RANK_COUNT] = { "caller", "spawner", "scope", "keeper", "worker" };

bool
member_signal(const struct member *member, int signal)
{
	return syscall(SYS_pidfd_send_signal, member->pidfd, signal, NULL, 0) == 0;
}

/* A keeper's other children are the orphans of its task. */
static bool
is_worker(pid_t pid, pid_t keeper)
{
	return getpgid(pid) == pid || getpgid(pid) == keeper;
}

/* The parent is checked after the pidfd is opened, since the number may have been reused. */
static void
adopt(struct family *family, const struct member *parent, pid_t pid, enum rank rank)
{
	struct member member = { rank, pid, (int)syscall(SYS_pidfd_open, pid, 0) };

	if (member.pidfd == -1)
		return;
	if (family->count < MOST_MEMBERS && process_parent(pid) == parent->pid &&
	    member_signal(parent, 0) && (rank != WORKER || is_worker(pid, parent->pid)))
		family->members[family->count++] = member;
	else
		close(member.pidfd);
}

void
family_gather(struct family *family, pid_t caller, bool has_spawner)
{
	family->members[0] =
	    (struct member){ CALLER, caller, (int)syscall(SYS_pidfd_open, caller, 0) };
	family->count = 1;
	for (size_t i = 0; i < family->count && family->members[i].rank != WORKER; i++) {
		const struct member *parent = &family->members[i];
		enum rank rank = parent->rank == CALLER && !has_spawner ? SCOPE : parent->rank + 1;
		pid_t children[MOST_MEMBERS];
		size_t count = process_children(parent->pid, children, MOST_MEMBERS);

		for (size_t j = 0; j < count && j < MOST_MEMBERS; j++)
			adopt(family, parent, children[j], rank);
	}
}

void
family_release(struct family *family)
{
	while (family->count > 0)
		close(family->members[--family->count].pidfd);
}

/* A supervisor takes its name after that step, and a worker its group. */
bool
member_is_settled(const struct member *member)
{
	char path[32], name[32] = "";
	int fd;

	if (member->rank == CALLER || member->rank == WORKER)
		return member->rank == CALLER || getpgid(member->pid) == member->pid;
	snprintf(path, sizeof(path), "/proc/%d/comm", member->pid);
	if ((fd = open(path, O_RDONLY)) == -1)
		return false;
	read(fd, name, sizeof(name) - 1);
	close(fd);
	return strstr(name, rank_names[member->rank]) != NULL;
}
