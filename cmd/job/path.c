#include "job/path.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "common/file.h"

size_t
path_fixed_size(const char *word, struct syntax syntax)
{
	struct placeholder placeholder;
	size_t size = 0;

	for (size_t i = 0; word[i] != '\0' && placeholder_at(word + i, syntax, &placeholder) == 0;
	     i++)
		if (word[i] == '/')
			size = i + 1;
	return size;
}

/* Dropping "." and doubled slashes lets two spellings of one path compare as equal. */
bool
path_put_plain(struct text *path, const char *rest)
{
	for (size_t at = 0, size; rest[at] != '\0'; at += size + (rest[at + size] == '/')) {
		size = strcspn(rest + at, "/");
		if (size == 2 && memcmp(rest + at, "..", 2) == 0)
			return false;
		if (size > 1 || (size == 1 && rest[at] != '.'))
			text_add(path, rest + at, size + (rest[at + size] == '/'));
	}
	return true;
}

/* Under O_NOFOLLOW the kernel reports a link as "Not a directory", which would puzzle the user. */
static int
step_down(int at, const char *name, int flags, bool makes)
{
	int next = openat(at, name, flags);
	struct stat status;

	if (next == -1 && errno == ENOENT && makes &&
	    (mkdirat(at, name, ACCESSPERMS) == 0 || errno == EEXIST))
		next = openat(at, name, flags);
	if (next == -1 && errno == ENOTDIR && (flags & O_NOFOLLOW) != 0)
		errno = fstatat(at, name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
		        S_ISLNK(status.st_mode) ?
		    ELOOP :
		    ENOTDIR;
	return next;
}

int
path_open_parent(int from, const char *path, int flags, bool makes)
{
	int at = openat(from, *path == '/' ? "/" : ".", O_PATH | O_CLOEXEC);

	flags |= O_PATH | O_DIRECTORY | O_CLOEXEC;
	for (size_t size; at != -1 && path[size = strcspn(path, "/")] == '/'; path += size + 1) {
		char *name = checked(size > 0 ? strndup(path, size) : strdup("."));
		int next = step_down(at, name, flags, makes);

		free(name);
		at = close_keeping_errno(at, next);
	}
	return at;
}

const char *
path_error(int error)
{
	return error == ELOOP ? "it goes through a symbolic link" : strerror(error);
}
