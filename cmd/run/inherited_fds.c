#include "run/inherited_fds.h"

#include <bsd/stdlib.h>
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/select.h>
#include <sys/stat.h>
#include <unistd.h>

static bool
same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* Would reading it take items from weft?  Not if weft opens a regular file for itself. */
static bool
drains(int fd, const char *path)
{
	bool is_stdin = strcmp(path, "-") == 0;
	struct stat held, list;

	if ((fcntl(fd, F_GETFL) & O_ACCMODE) == O_WRONLY || fstat(fd, &held) == -1 ||
	    (is_stdin ? fstat(STDIN_FILENO, &list) : stat(path, &list)) == -1)
		return false;
	return same_file(&held, &list) && !S_ISCHR(list.st_mode) &&
	    (is_stdin || !S_ISREG(list.st_mode));
}

/* All that weft opens is close-on-exec, and nothing that came through an exec is. */
static void
offer(weft_run *run, const struct options *o, int fd)
{
	if (fd <= STDERR_FILENO || fcntl(fd, F_GETFD) != 0)
		return;
	for (size_t i = 0; i < o->input.source_count; i++)
		if (o->input.sources[i].path != NULL && drains(fd, o->input.sources[i].path))
			return;
	weft_keep_fd(run, fd);
}

void
inherited_fds_keep(weft_run *run, const struct options *o)
{
	DIR *directory = opendir("/proc/self/fd");
	const struct dirent *entry;

	if (directory == NULL) { /* as in a chroot, where a jobserver must still be found */
		for (int fd = 0; fd < FD_SETSIZE; fd++)
			offer(run, o, fd);
		return;
	}
	while ((entry = readdir(directory)) != NULL)
		offer(run, o, (int)strtonum(entry->d_name, 0, INT_MAX, NULL));
	closedir(directory);
}

bool
outputs_are_one_file(void)
{
	struct stat out, err;

	return fstat(STDOUT_FILENO, &out) == 0 && fstat(STDERR_FILENO, &err) == 0 &&
	    same_file(&out, &err);
}
