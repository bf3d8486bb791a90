#include "base/procfs.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"

enum { LARGE_READ = 32 << 10 };

static char *
read_overflow(struct procfs_text *text, int fd)
{
	ssize_t size = 0;
	char *end;

	if (buffer_append(&text->overflow, text->room, sizeof(text->room)) == -1)
		return NULL;
	do {
		buffer_commit(&text->overflow, (size_t)size);
		if ((end = buffer_reserve(&text->overflow, LARGE_READ)) == NULL)
			return NULL;
	} while ((size = read(fd, end, LARGE_READ)) > 0);
	*end = '\0';
	return size == 0 ? buffer_data(&text->overflow) : NULL;
}

/* The kernel makes each of these files in one piece, so a short read means the end. */
char *
procfs_read(struct procfs_text *text, int directory, const char *path)
{
	int fd = openat(directory, path, O_RDONLY | O_OWN);
	ssize_t size = fd != -1 ? read(fd, text->room, sizeof(text->room)) : -1;
	char *whole = size != -1 ? text->room : NULL;

	text->overflow = (struct buffer){ 0 };
	if (size == sizeof(text->room))
		whole = read_overflow(text, fd);
	else if (size != -1)
		text->room[size] = '\0';
	fd_close(&fd);
	return whole;
}

void
procfs_release(struct procfs_text *text)
{
	buffer_free(&text->overflow);
}

/*
 * In stat, the second field is a name in parentheses that may hold spaces, and the third a letter.
 */
static int
split(const char *line, uint64_t *fields, int count)
{
	const char *at = line, *name_end = strrchr(line, ')');
	int field = 1;

	if (name_end != NULL) {
		at = name_end + strlen(") S");
		fields[STAT_STATE] = (uint64_t)at[-1];
		field = STAT_STATE + 1;
	}
	for (; field <= count; field++, at = strchr(at + 1, ' ')) {
		if (at == NULL || *at == '\0')
			return fail(ENOSYS);
		fields[field] = strtoull(at, NULL, 10);
	}
	return 0;
}

int
procfs_fields(int directory, const char *path, uint64_t *fields, int count)
{
	struct procfs_text text;
	const char *line = procfs_read(&text, directory, path);
	int result = line != NULL ? split(line, fields, count) : -1;

	procfs_release(&text);
	return result;
}

int
procfs_number(const char *path, int field, uint64_t *number)
{
	uint64_t fields[STAT_ENVIRONMENT_END + 1] = { 0 };
	int result = procfs_fields(AT_FDCWD, path, fields, field);

	*number = fields[field];
	return result;
}

const char *
procfs_line(const char *text, const char *label)
{
	for (const char *at = text; at != NULL && (at = strstr(at, label)) != NULL; at++)
		if (at == text || at[-1] == '\n')
			return at + strlen(label);
	return NULL;
}

uint64_t
procfs_value(const char *text, const char *label)
{
	const char *line = procfs_line(text, label);

	return line != NULL ? strtoull(line, NULL, 10) : 0;
}

uint64_t
procfs_read_value(int directory, const char *path, const char *label)
{
	struct procfs_text text;
	uint64_t value = procfs_value(procfs_read(&text, directory, path), label);

	procfs_release(&text);
	return value;
}

/* It is not /proc/self, which shows no memory once the main thread has ended. */
FILE *
procfs_open_maps(void)
{
	FILE *maps = fopen("/proc/thread-self/maps", "re");

	return maps == NULL && errno == ENOENT ? fail_null(ENOSYS) : maps;
}

int
procfs_next_mapping(FILE *maps, struct mapping *mapping)
{
	if (maps == NULL)
		return -1;
	/* NOLINTNEXTLINE(cert-err34-c): the kernel's numbers fit */
	if (fscanf(maps, "%p-%p %4s %*x %*s %" SCNu64 "%4095[^\n]%*[^\n]", (void **)&mapping->start,
	        (void **)&mapping->end, mapping->mode, &mapping->inode, mapping->path) == 5)
		return 1;
	return feof(maps) && !ferror(maps) ? 0 : fail(EIO);
}

void
procfs_close_maps(FILE *maps)
{
	int error = errno;

	if (maps != NULL)
		fclose(maps);
	errno = error;
}
