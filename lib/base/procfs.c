#include "base/procfs.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"

int
procfs_number(const char *path, int field, uint64_t *number)
{
	char line[2048] = "";
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t size = fd != -1 ? read(fd, line, sizeof(line) - 1) : -1;
	/* The second field of stat is a name in parentheses, which may hold spaces. */
	const char *name_end = strrchr(line, ')'), *at = name_end != NULL ? name_end : line;

	fd_close(&fd);
	if (size == -1)
		return -1;
	for (int i = name_end != NULL ? 2 : 1; i < field; i++)
		if ((at = strchr(at + 1, ' ')) == NULL)
			return fail(ENOSYS);
	*number = strtoull(at, NULL, 10);
	return 0;
}
