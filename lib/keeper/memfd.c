/* Runs in the keeper.  A file's name is read first, since a stat could wait for a slow disk. */
#include "keeper/memfd.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/sealed.h"

#define PREFIX "/memfd:"

struct memfd {
	ino_t inode;
	uint64_t size, bytes;
};

void
memfd_note_given(struct given_files *given, const struct launch *launch)
{
	struct stat status;

	given->count = 0;
	for (size_t i = 0; i < launch->count; i++)
		if (fcntl(launch->moves[i].fd, F_GET_SEALS) != -1 &&
		    fstat(launch->moves[i].fd, &status) == 0)
			given->inodes[given->count++] = status.st_ino;
}

/* The worker says how much of the value file it has mapped, and is believed up to what is in it. */
uint64_t
memfd_transport_bytes(const struct given_files *given)
{
	uint64_t bytes = given->input_size > 0 ? given->input_size + (uint64_t)getpagesize() : 0;
	uint64_t claimed = given->parent->mailbox->value_mapped;
	struct stat status;

	if (claimed > 0 && fstat(given->parent->fds[KEEPER_VALUE], &status) == 0)
		bytes += MIN(claimed, (uint64_t)status.st_blocks * S_BLKSIZE);
	return bytes + sealed_mapped_bytes();
}

static bool
is_memfd(int directory, const char *number)
{
	char name[sizeof(PREFIX) - 1];

	return readlinkat(directory, number, name, sizeof(name)) == sizeof(name) &&
	    memcmp(name, PREFIX, sizeof(name)) == 0;
}

static void
collect(struct buffer *list, int from, const char *path, bool is_charged)
{
	int directory = openat(from, path, O_RDONLY | O_DIRECTORY | O_OWN);
	DIR *entries = directory != -1 ? fdopendir(directory) : NULL;
	const struct dirent *entry;
	struct stat status;

	if (entries == NULL) {
		fd_close(&directory);
		return;
	}
	while ((entry = readdir(entries)) != NULL) {
		if (!is_memfd(directory, entry->d_name) ||
		    fstatat(directory, entry->d_name, &status, 0) == -1)
			continue;

		const struct memfd file = { status.st_ino, (uint64_t)status.st_size,
			is_charged ? (uint64_t)status.st_blocks * S_BLKSIZE : 0 };

		buffer_append(list, &file, sizeof(file));
	}
	closedir(entries);
}

void
memfd_collect(struct buffer *list, const struct process *process)
{
	collect(list, process->directory, "fd", true);
}

/* Of the entries for one file the smallest comes first, so one of 0 bytes exempts the file. */
static int
compare(const void *left, const void *right)
{
	const struct memfd *a = left, *b = right;

	if (a->inode != b->inode)
		return a->inode < b->inode ? -1 : 1;
	return (a->bytes > b->bytes) - (a->bytes < b->bytes);
}

uint64_t
memfd_total(struct buffer *list, const struct given_files *given)
{
	struct memfd *files;
	uint64_t total = 0, input = 0;
	size_t count;

	if (buffer_size(list) == 0)
		return 0;
	/* What the run gives to every task, the keeper holds too. */
	collect(list, AT_FDCWD, "/proc/self/fd", false);
	for (size_t i = 0; i < given->count; i++)
		buffer_append(
		    list, &(struct memfd){ .inode = given->inodes[i] }, sizeof(struct memfd));
	files = (struct memfd *)buffer_data(list);
	count = buffer_size(list) / sizeof(*files);
	qsort(files, count, sizeof(*files), compare);
	for (size_t i = 0; i < count; i++) {
		if (i > 0 && files[i].inode == files[i - 1].inode)
			continue;
		total += files[i].bytes;
		/* A kept worker holds its input, which ends in a NUL, until it has mapped it. */
		if (given->input_size > 0 && files[i].size == given->input_size + 1)
			input = files[i].bytes;
	}
	buffer_free(list);
	return total - input;
}
