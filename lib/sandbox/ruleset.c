#include "sandbox/ruleset.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/kernel.h"

/* The kernel may be newer than the headers. */
enum { ACCESS_REFER = 1 << 13, ACCESS_TRUNCATE = 1 << 14 };
enum { SCOPE_ABSTRACT_SOCKETS = 1 << 0, SCOPE_SIGNALS = 1 << 1 };

struct ruleset_attributes {
	uint64_t files, network, scopes;
};

enum {
	READING = LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR,
	EXECUTING = LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_EXECUTE,
	WRITING = LANDLOCK_ACCESS_FS_WRITE_FILE | LANDLOCK_ACCESS_FS_REMOVE_FILE |
	    LANDLOCK_ACCESS_FS_REMOVE_DIR | LANDLOCK_ACCESS_FS_MAKE_REG |
	    LANDLOCK_ACCESS_FS_MAKE_DIR | LANDLOCK_ACCESS_FS_MAKE_SYM |
	    LANDLOCK_ACCESS_FS_MAKE_FIFO | ACCESS_REFER | ACCESS_TRUNCATE,
	NEVER_GRANTED = LANDLOCK_ACCESS_FS_MAKE_CHAR | LANDLOCK_ACCESS_FS_MAKE_BLOCK |
	    LANDLOCK_ACCESS_FS_MAKE_SOCK,
	OF_A_FILE = EXECUTING | LANDLOCK_ACCESS_FS_WRITE_FILE | ACCESS_TRUNCATE,
};

int
ruleset_abi(void)
{
	long abi = syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);

	return (int)MAX(abi, 0);
}

static uint64_t
known_rights(int abi)
{
	uint64_t rights = READING | EXECUTING | WRITING | NEVER_GRANTED;

	if (abi < ABI_REFER)
		rights &= ~(uint64_t)ACCESS_REFER;
	if (abi < ABI_TRUNCATE)
		rights &= ~(uint64_t)ACCESS_TRUNCATE;
	return rights;
}

static uint64_t
rights_for(unsigned access, mode_t mode)
{
	uint64_t rights = (access & WEFT_READ ? READING : 0U) |
	    (access & WEFT_WRITE ? WRITING : 0U) | (access & WEFT_EXECUTE ? EXECUTING : 0U);

	return S_ISDIR(mode) ? rights : rights & OF_A_FILE;
}

/* A task of an earlier run may have put a link in the path's place, to widen the next one's. */
static int
open_exactly(const char *path)
{
	struct open_how how = { .flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_NO_SYMLINKS };

	return (int)syscall(SYS_openat2, AT_FDCWD, path, &how, sizeof(how));
}

static int
add_rule(int ruleset, const char *grant, uint64_t known)
{
	int fd = open_exactly(grant + 1), result = -1;
	struct stat status;

	if (fd != -1 && fstat(fd, &status) == 0) {
		const struct landlock_path_beneath_attr rule = {
			.allowed_access = rights_for((unsigned)*grant, status.st_mode) & known,
			.parent_fd = fd,
		};

		result = (int)syscall(
		    SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0);
	}
	fd_close(&fd);
	return result;
}

int
ruleset_build(const char *grants, size_t size, int abi)
{
	const struct ruleset_attributes handled = {
		.files = known_rights(abi),
		.scopes = abi >= ABI_SCOPES ? SCOPE_ABSTRACT_SOCKETS | SCOPE_SIGNALS : 0,
	};
	int ruleset =
	    fd_lift((int)syscall(SYS_landlock_create_ruleset, &handled, sizeof(handled), 0));

	for (size_t i = 0; i < size && ruleset != -1; i += strlen(grants + i) + 1)
		if (add_rule(ruleset, &grants[i], handled.files) == -1)
			fd_close(&ruleset);
	return ruleset;
}

int
ruleset_enforce(int ruleset)
{
	return (int)syscall(SYS_landlock_restrict_self, ruleset, 0);
}
