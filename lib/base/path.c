#include "base/path.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/kernel.h"

const char *const scratch_paths[SCRATCH_COUNT] = { "/tmp", "/dev/shm" };

static int
open_name(int directory, const char *start, size_t length, bool may_be_link)
{
	char name[NAME_MAX + 1];
	struct stat status;
	int fd;

	if (length > NAME_MAX)
		return fail(ENAMETOOLONG);
	*(char *)mempcpy(name, start, length) = '\0';
	if ((fd = openat(directory, name, O_PATH | O_NOFOLLOW | O_OWN)) == -1 || may_be_link)
		return fd;
	if (fstat(fd, &status) == -1 || (S_ISLNK(status.st_mode) && fail(ELOOP) == -1))
		fd_close(&fd);
	return fd;
}

int
path_walk(int directory, const char *path, bool may_end_in_link)
{
	int fd = openat(directory, *path == '/' ? "/" : ".", O_PATH | O_OWN);

	while (fd != -1 && *(path += strspn(path, "/")) != '\0') {
		size_t length = strcspn(path, "/");

		directory = fd;
		fd = open_name(directory, path, length, may_end_in_link && path[length] == '\0');
		fd_close(&directory);
		path += length;
	}
	return fd;
}

int
path_open_exactly(const char *path)
{
	struct open_how how = { .flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_NO_SYMLINKS };
	int fd = (int)syscall(SYS_openat2, AT_FDCWD, path, &how, sizeof(how));

	return fd == -1 && errno == ENOSYS ? path_walk(AT_FDCWD, path, false) : fd;
}

bool
path_has_scratch_link(const char *name)
{
	char directory[PATH_MAX];
	const char *start =
	    *name != '/' && getcwd(directory, sizeof(directory)) != NULL ? directory : name;
	int fd;

	for (size_t i = 0; i < SCRATCH_COUNT; i++)
		if (path_is_within(start, scratch_paths[i]))
			return (fd = path_walk(AT_FDCWD, name, false)) == -1 || close(fd) == -1;
	return false;
}

int
path_status(int root, const char *path, struct stat *status)
{
	return fstatat(root != -1 ? root : AT_FDCWD, path + (root != -1), status,
	    AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH);
}

bool
path_is_within(const char *path, const char *directory)
{
	size_t length = strlen(directory);

	return strncmp(path, directory, length) == 0 &&
	    (path[length] == '/' || path[length] == '\0' || strcmp(directory, "/") == 0);
}

bool
path_is_beneath(const char *path, const char *directory)
{
	return path_is_within(path, directory) && strcmp(path, directory) != 0;
}

/* It joins the two by hand, since snprintf needs more stack than there is after vfork. */
static bool
is_program_in(const char *directory, size_t length, const char *name, char path[PATH_MAX])
{
	struct stat status;
	char *end;

	if (length + strlen(name) + 2 > PATH_MAX)
		return false;
	end = mempcpy(path, directory, length);
	if (length > 0)
		*end++ = '/';
	memcpy(end, name, strlen(name) + 1);
	return fstatat(AT_FDCWD, path, &status, 0) == 0 && S_ISREG(status.st_mode) &&
	    access(path, X_OK) == 0;
}

bool
path_find_program(const char *name, bool absolute_only, char found[PATH_MAX])
{
	const char *entry = getenv("PATH");

	if (strchr(name, '/') != NULL)
		return is_program_in("", 0, name, found);
	for (entry = entry != NULL ? entry : "/bin:/usr/bin";; entry++) {
		size_t length = strcspn(entry, ":");

		if ((*entry == '/' || !absolute_only) && is_program_in(entry, length, name, found))
			return true;
		if (*(entry += length) == '\0')
			return false;
	}
}

char *
path_of_interpreter(char *head)
{
	if (strncmp(head, "#!", 2) != 0)
		return NULL;
	head += 2 + strspn(head + 2, " \t");
	head[strcspn(head, " \t\n")] = '\0';
	return head;
}
