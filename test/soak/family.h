/* The processes beneath a caller at one moment, each held by a pidfd so that no stranger is hit. */
#ifndef SOAK_FAMILY_H
#define SOAK_FAMILY_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

enum rank { CALLER, SPAWNER, SCOPE, KEEPER, WORKER, RANK_COUNT };

enum { MOST_MEMBERS = 32 };

struct family {
	struct member {
		enum rank rank;
		pid_t pid;
		int pidfd;
	} members[MOST_MEMBERS];
	size_t count;
};

extern const char *const rank_names[RANK_COUNT];

/* caller must be a child that has not been reaped. */
void family_gather(struct family *family, pid_t caller, bool has_spawner);
void family_release(struct family *family);

/* Returns whether it was still there. */
bool member_signal(const struct member *member, int signal);
/* Whether it has come far enough from its fork to have tied itself to its parent. */
bool member_is_settled(const struct member *member);

#endif
