#include "sandbox/inherited.h"

#include <fcntl.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/procfs.h"
#include "base/threads.h"

/* Other names that begin with LC_ may hold secrets, since ssh passes all such variables on. */
static const char *const prefixes[] = { "TZ=", "TZDIR=", "LANG=", "LANGUAGE=", "LOCPATH=",
	"LC_ALL=", "LC_ADDRESS=", "LC_COLLATE=", "LC_CTYPE=", "LC_IDENTIFICATION=",
	"LC_MEASUREMENT=", "LC_MESSAGES=", "LC_MONETARY=", "LC_NAME=", "LC_NUMERIC=", "LC_PAPER=",
	"LC_TELEPHONE=", "LC_TIME=" };

enum { PREFIX_COUNT = sizeof(prefixes) / sizeof(*prefixes) };

static const char *
find_variable(const char *prefix)
{
	for (char **entry = environ; entry != NULL && *entry != NULL; entry++)
		if (strncmp(*entry, prefix, strlen(prefix)) == 0)
			return *entry;
	return NULL;
}

char **
inherited_copy_locale(void)
{
	const char *found[PREFIX_COUNT];
	size_t count = 0, size = 0;
	char **copies, *text;

	for (size_t i = 0; i < PREFIX_COUNT; i++)
		if ((found[count] = find_variable(prefixes[i])) != NULL)
			size += strlen(found[count++]) + 1;
	if ((copies = calloc(1, (count + 1) * sizeof(*copies) + size)) == NULL)
		return NULL;
	text = (char *)(copies + count + 1);
	for (size_t i = 0; i < count; i++) {
		copies[i] = text;
		text = mempcpy(text, found[i], strlen(found[i]) + 1);
	}
	return copies;
}

/* libc keeps what it has loaded, and finds it again by name. */
void
inherited_load_locale(void)
{
	/* Both take a lock, which another thread may have held at the fork. */
	if (!threads_were_none())
		return;
	if (find_variable("TZ=") != NULL)
		tzset();
	if (find_variable("LOCPATH=") != NULL)
		(void)newlocale(LC_ALL_MASK, "", (locale_t)0);
}

static int
unshare_mapping(const struct mapping *mapping)
{
	const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED;
	size_t size = (size_t)(mapping->end - mapping->start);

	/* It can never be written to if its file was opened for reading, as libc's tables are. */
	if (mapping->mode[1] != 'w' &&
	    mprotect(mapping->start, size, PROT_READ | PROT_WRITE) == -1 && errno == EACCES)
		return 0;
	/* The addresses stay taken, so that a stale pointer faults. */
	return mmap(mapping->start, size, PROT_NONE, flags, -1, 0) == MAP_FAILED ? -1 : 0;
}

static bool
is_kept(const struct mapping *mapping, const void *const kept[OWN_MAPPINGS])
{
	for (int i = 0; i < OWN_MAPPINGS; i++)
		if (mapping->start == kept[i])
			return true;
	return false;
}

int
inherited_unshare_memory(const void *const kept[OWN_MAPPINGS])
{
	FILE *maps = procfs_open_maps();
	struct mapping mapping;
	int result;

	while ((result = procfs_next_mapping(maps, &mapping)) == 1)
		if (mapping.mode[3] == 's' && !is_kept(&mapping, kept) &&
		    (result = unshare_mapping(&mapping)) == -1)
			break;
	procfs_close_maps(maps);
	return result;
}

/* A string from putenv may be a constant.  Writing to it would crash, but read only fails. */
static int
wipe_strings(char **strings)
{
	int zeros = open("/dev/zero", O_RDONLY | O_CLOEXEC), result = 0;

	if (zeros == -1)
		return -1;
	for (; strings != NULL && *strings != NULL && result == 0; strings++)
		if (read(zeros, *strings, strlen(*strings)) == -1 && errno != EFAULT)
			result = -1;
	fd_close(&zeros);
	return result;
}

int
inherited_wipe_environment(void)
{
	uint64_t stat[STAT_ENVIRONMENT_END + 1];

	if (procfs_fields(AT_FDCWD, "/proc/self/stat", stat, STAT_ENVIRONMENT_END) == -1 ||
	    wipe_strings(environ) == -1)
		return -1;
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel gives it as a number */
	explicit_bzero((void *)(uintptr_t)stat[STAT_ENVIRONMENT_START],
	    (size_t)(stat[STAT_ENVIRONMENT_END] - stat[STAT_ENVIRONMENT_START]));
	return 0;
}
