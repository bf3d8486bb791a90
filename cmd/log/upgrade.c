#include "log/upgrade.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/quote.h"
#include "log/format.h"
#include "log/sidecar.h"

static void
convert_lines(FILE *old, FILE *new)
{
	size_t capacity = 0;
	char *line = NULL;
	ssize_t size;

	rewind(old);
	for (bool is_header = true; (size = getline(&line, &capacity, old)) > 0;
	     is_header = false) {
		size -= size > 1 && line[size - 2] == '\r' ? 2 : 1;
		line[size] = '\0';
		if (is_header)
			fprintf(new, LOG_HEADER "%s\n", line + strlen(LOG_HEADER_1));
		else if (size > 0)
			fprintf(new, "%s" LOG_PADDING_1 "\n", line);
	}
	free(line);
}

static int
convert(int from, int to)
{
	FILE *old = fdopen(dup(from), "r"), *new = fdopen(dup(to), "w");
	bool is_whole = false;

	if (old != NULL && new != NULL) {
		convert_lines(old, new);
		is_whole = feof(old) && !ferror(new);
	}
	if (old != NULL)
		fclose(old);
	return new != NULL &&fclose(new) == 0 && is_whole ? 0 : -1;
}

/* Only root may give a file away, but anyone may keep its group. */
static int
copy_access(int from, int to)
{
	struct stat status;

	if (fstat(from, &status) == -1)
		return -1;
	if (fchown(to, geteuid() == 0 ? status.st_uid : (uid_t)-1, status.st_gid) == -1 &&
	    errno != EPERM && errno != EINVAL)
		return -1;
	return fchmod(to, status.st_mode & ACCESSPERMS) == -1 && errno != EPERM ? -1 : 0;
}

int
upgrade_log(const char *path, int fd)
{
	struct sidecar copy;

	sidecar_find(&copy, path, ".upgrade", LOG_HEADER);
	sidecar_remove(&copy);
	if (sidecar_create(&copy) == 0)
		flock(copy.fd, LOCK_EX | LOCK_NB);
	if (copy.fd == -1 || convert(fd, copy.fd) == -1 || copy_access(fd, copy.fd) == -1 ||
	    fcntl(copy.fd, F_SETFL, O_APPEND) == -1 || fsync(copy.fd) == -1 ||
	    rename(copy.path.data, path) == -1) {
		warn("cannot convert the log to version 2 in %s", quoted(copy.path.data));
		sidecar_remove(&copy);
		exit(EXIT_TROUBLE);
	}
	text_free(&copy.path);
	return copy.fd;
}
