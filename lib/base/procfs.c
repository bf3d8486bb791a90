#include "base/procfs.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/fd.h"

/* The second field of stat is a name in parentheses, which may hold spaces, and the third a letter.
 */
int
procfs_fields(int folder, const char *path, uint64_t *fields, int count)
{
	char line[1280];
	const char *at = line, *name_end;
	int field = 1;

	if (fd_read_text(folder, path, line, sizeof(line)) == -1)
		return -1;
	if ((name_end = strrchr(line, ')')) != NULL) {
		at = name_end + strlen(") S");
		fields[3] = (uint64_t)at[-1];
		field = 4;
	}
	for (; field <= count; field++, at = strchr(at + 1, ' ')) {
		if (at == NULL || *at == '\0')
			return fail(ENOSYS);
		fields[field] = strtoull(at, NULL, 10);
	}
	return 0;
}

int
procfs_number(const char *path, int field, uint64_t *number)
{
	uint64_t fields[STAT_ENVIRONMENT_END + 1] = { 0 };
	int result = procfs_fields(AT_FDCWD, path, fields, field);

	*number = fields[field];
	return result;
}

uint64_t
procfs_sum(const char *text, const char *label)
{
	uint64_t sum = 0;

	for (const char *at = text; (at = strstr(at, label)) != NULL; at++)
		if (at == text || at[-1] == '\n')
			sum += strtoull(at + strcspn(at, " \t"), NULL, 10);
	return sum;
}
