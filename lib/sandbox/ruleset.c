#include "sandbox/ruleset.h"

#include <fcntl.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"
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

static int
create(int abi)
{
	const struct ruleset_attributes handled = {
		.files = known_rights(abi),
		.scopes = abi >= ABI_SCOPES ? SCOPE_ABSTRACT_SOCKETS | SCOPE_SIGNALS : 0,
	};

	return fd_lift((int)syscall(SYS_landlock_create_ruleset, &handled, sizeof(handled), 0));
}

static int
add_rule(int ruleset, int fd, const struct grant *grant, int abi)
{
	const struct landlock_path_beneath_attr rule = {
		.allowed_access = rights_for(grant->access, grant->type) & known_rights(abi),
		.parent_fd = fd,
	};

	return (int)syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0);
}

int
ruleset_add(int ruleset, int fd, const struct grant_request *request, int abi, struct grant *found)
{
	int result = grant_init(found, fd, request) == 0 ? add_rule(ruleset, fd, found, abi) : -1;

	fd_close(&fd);
	return result;
}

/* No link is followed: a task of an earlier run may have planted one, to widen this sandbox. */
int
ruleset_build(const weft_sandbox *sandbox, int abi, struct grants *found)
{
	const char *packed = sandbox->grants;
	struct grant_request request;
	int ruleset = create(abi);
	struct grant one;

	while (ruleset != -1 && (size_t)(packed - sandbox->grants) < sandbox->grants_size &&
	    grants_unpack(&packed, &request))
		if (ruleset_add(ruleset, path_open_exactly(request.path), &request, abi, &one) ==
		        -1 ||
		    grants_add(found, &one) == -1)
			fd_close(&ruleset);
	return ruleset;
}

static int
add_again(int ruleset, const struct grant *grant, int abi)
{
	int fd = open(grant->path, O_PATH | O_OWN), result;
	struct stat status;

	if (fd == -1)
		return errno == ENOENT || errno == ENOTDIR || errno == ELOOP || errno == EACCES ?
		    0 :
		    -1;
	if ((result = fstat(fd, &status)) == 0 && grant_is_for(grant, &status))
		result = add_rule(ruleset, fd, grant, abi);
	fd_close(&fd);
	return result;
}

int
ruleset_rebuild(const struct grants *grants, int abi)
{
	int ruleset = create(abi);

	GRANTS_FOREACH(grant, grants)
		if (ruleset != -1 && add_again(ruleset, grant, abi) == -1)
			fd_close(&ruleset);
	return ruleset;
}

int
ruleset_enforce(int ruleset)
{
	return (int)syscall(SYS_landlock_restrict_self, ruleset, 0);
}
