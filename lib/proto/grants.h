/* Allowed paths: as the caller names them, and as they were found when a ruleset was built. */
#ifndef PROTO_GRANTS_H
#define PROTO_GRANTS_H

#include <limits.h>
#include <sys/stat.h>

#include "base/path.h"
#include "weft.h"

struct weft_sandbox {
	int error;            /* of the first call that failed */
	unsigned permissions; /* a bit for each weft_permission */
	bool has_system;
	char *grants; /* one block, as ruleset.h describes it */
	size_t grants_size;
};

/* What a grant can have besides WEFT_READ and its kin. */
enum {
	GRANT_IS_NAMED = 8,      /* by the caller, and not as part of the system */
	GRANT_IS_OWN_MOUNT = 16, /* a slot's, which covers its whole file system and nothing else */
	GRANT_IS_LINKED =
	    32, /* it was named through a link in /tmp or /dev/shm; see keeper/cover.h */
};

/* A path can come to mean another file.  A ruleset holds the inode, and so keeps its number. */
struct grant {
	dev_t device;
	ino_t inode;
	mode_t type;     /* the bits of S_IFMT */
	unsigned access; /* WEFT_READ and its kin */
	char path[PATH_MAX];
};

/* Grants one after another, each cut off after its path.  All zeros is none. */
struct grants {
	char *bytes; /* from malloc */
	size_t size;
};

#define GRANTS_FOREACH(each, grants)                                                               \
	for (const struct grant *(each) = grants_next(grants, NULL); (each) != NULL;               \
	     (each) = grants_next(grants, each))

/* Describes the file that fd is open on.  Safe after vfork. */
int grant_init(struct grant *grant, int fd, const char *path, unsigned access);
size_t grant_size(const struct grant *grant);

static inline bool
grant_is_for(const struct grant *grant, const struct stat *status)
{
	return grant->device == status->st_dev && grant->inode == status->st_ino;
}

/* These go by paths alone.  The second is the access of all grants at or above the path. */
bool grant_is_above(const struct grant *grant, const char *path);
unsigned grants_access(const struct grants *grants, const char *path);

int grants_add(struct grants *grants, const struct grant *grant);
const struct grant *grants_next(const struct grants *grants, const struct grant *previous);
void grants_free(struct grants *grants);

#endif
