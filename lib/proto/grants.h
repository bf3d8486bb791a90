/*
 * A grant allows a task to read, write or run one file, or everything beneath one directory.
 *
 * Grants take two forms.  As the caller gives them they are only names, packed one after another
 * into a block that can travel with a spec.  Once a path has been opened for a Landlock rule, a
 * struct grant also records which file it led to, because the path may later lead to another.
 */
#ifndef PROTO_GRANTS_H
#define PROTO_GRANTS_H

#include "base/path.h"
#include "weft.h"

struct weft_sandbox {
	int error;            /* of the first call that failed */
	unsigned permissions; /* a bit for each weft_permission */
	bool has_system;
	char *grants; /* packed: each is a byte of flags that is never 0, a path and a NUL */
	size_t grants_size;
};

struct grant_request {
	const char *path; /* absolute, and without symbolic links */
	unsigned access;  /* WEFT_READ, WEFT_WRITE and WEFT_EXECUTE */
	bool is_named;    /* the caller named it, unlike the files of weft_allow_system */
	bool is_linked;   /* the caller's name for it had a link; see path_has_scratch_link */
};

/* The ruleset keeps the file's inode alive, so its number cannot pass to another file. */
struct grant {
	dev_t device;
	ino_t inode;
	mode_t type; /* the bits of S_IFMT */
	uint8_t access;
	bool is_named, is_linked;
	bool is_own_mount; /* it is for all of a file system that the slot has mounted for itself */
	char path[PATH_MAX];
};

/* Each struct grant in this list is cut off after its path.  All zeros is an empty list. */
struct grants {
	char *bytes; /* from malloc */
	size_t size;
};

#define GRANTS_FOREACH(each, grants)                                                               \
	for (const struct grant *(each) = grants_next(grants, NULL); (each) != NULL;               \
	     (each) = grants_next(grants, each))

int grants_pack(weft_sandbox *sandbox, const struct grant_request *request);
/* Reads one packed grant and steps past it.  A spec's grants end in a NUL, or are NULL. */
bool grants_unpack(const char **packed, struct grant_request *request);

/* Records the file that fd is open on.  It passes on a failure to open.  Safe after vfork. */
int grant_init(struct grant *grant, int fd, const struct grant_request *request);
size_t grant_size(const struct grant *grant);

static inline bool
grant_is_for(const struct grant *grant, const struct stat *status)
{
	return grant->device == status->st_dev && grant->inode == status->st_ino;
}

/* These compare only paths.  The second adds up the access of all grants at or above the path. */
bool grant_is_above(const struct grant *grant, const char *path);
unsigned grants_access(const struct grants *grants, const char *path);

int grants_add(struct grants *grants, const struct grant *grant);
const struct grant *grants_next(const struct grants *grants, const struct grant *previous);
void grants_free(struct grants *grants);

#endif
