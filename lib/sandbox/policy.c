#include "sandbox/policy.h"

#include <glob.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/path.h"
#include "sandbox/ruleset.h"
#include "sandbox/system.h"

enum { ANY_ACCESS = WEFT_READ | WEFT_WRITE | WEFT_EXECUTE };

weft_sandbox *
weft_sandbox_new(void)
{
	return calloc(1, sizeof(weft_sandbox));
}

void
weft_sandbox_free(weft_sandbox *sandbox)
{
	if (sandbox != NULL)
		free(sandbox->grants);
	free(sandbox);
}

static int
sandbox_fail(weft_sandbox *sandbox, int error)
{
	if (sandbox != NULL && sandbox->error == 0)
		sandbox->error = error;
	return fail(error);
}

static int
append(weft_sandbox *sandbox, const char *grants, size_t size)
{
	char *all = realloc(sandbox->grants, sandbox->grants_size + size + 1);

	if (all == NULL)
		return -1;
	if (size > 0)
		memcpy(all + sandbox->grants_size, grants, size);
	sandbox->grants = all;
	sandbox->grants_size += size;
	return 0;
}

static int
add_grant(weft_sandbox *sandbox, const char *path, unsigned access)
{
	char grant[1 + PATH_MAX] = { (char)access };

	return realpath(path, grant + 1) != NULL ? append(sandbox, grant, strlen(grant) + 1) : -1;
}

static int
add_matches(weft_sandbox *sandbox, const char *pattern, unsigned access)
{
	glob_t found = { 0 };
	int result = glob(pattern, GLOB_NOSORT, NULL, &found) == GLOB_NOSPACE ? fail(ENOMEM) : 0;

	for (size_t i = 0; i < found.gl_pathc && result == 0; i++)
		if (add_grant(sandbox, found.gl_pathv[i], access) == -1 && errno != ENOENT &&
		    errno != EACCES)
			result = -1;
	globfree(&found);
	return result;
}

static int
add_present(weft_sandbox *sandbox, const char *const *patterns, unsigned access)
{
	for (; *patterns != NULL; patterns++)
		if (add_matches(sandbox, *patterns, access) == -1)
			return -1;
	return 0;
}

static unsigned
flags_for_name(const char *name)
{
	return GRANT_IS_NAMED | (path_has_scratch_link(name) ? GRANT_IS_LINKED : 0U);
}

int
weft_allow_path(weft_sandbox *sandbox, const char *path, unsigned access)
{
	if (sandbox == NULL || path == NULL || access == 0 || access > ANY_ACCESS)
		return sandbox_fail(sandbox, EINVAL);
	if (add_grant(sandbox, path, access | flags_for_name(path)) == -1)
		return sandbox_fail(sandbox, errno);
	return 0;
}

/* Appends the components of path, less those that mean nothing. */
static int
descend(char directory[PATH_MAX], const char *path)
{
	size_t start = strcmp(directory, "/") == 0 ? 0 : strlen(directory), end = start, length;

	for (; *(path += strspn(path, "/")) != '\0'; path += length) {
		length = strcspn(path, "/");
		if (length == 2 && strncmp(path, "..", 2) == 0)
			return fail(EINVAL);
		if (length == 1 && *path == '.')
			continue;
		if (end + 1 + length >= PATH_MAX)
			return fail(ENAMETOOLONG);
		directory[end++] = '/';
		memcpy(directory + end, path, length);
		directory[end += length] = '\0';
	}
	return end > start ? 0 : fail(EINVAL);
}

/* No grant is ever opened through a link, so it is enough not to resolve this one. */
int
weft_allow_beneath(weft_sandbox *sandbox, const char *directory, const char *path, unsigned access)
{
	char grant[1 + PATH_MAX] = { 0 };

	if (sandbox == NULL || directory == NULL || path == NULL || access == 0 ||
	    access > ANY_ACCESS)
		return sandbox_fail(sandbox, EINVAL);
	*grant = (char)(access | flags_for_name(directory));
	if (realpath(directory, grant + 1) == NULL || descend(grant + 1, path) == -1 ||
	    append(sandbox, grant, strlen(grant) + 1) == -1)
		return sandbox_fail(sandbox, errno);
	return 0;
}

int
weft_allow_system(weft_sandbox *sandbox)
{
	if (sandbox == NULL)
		return fail(EINVAL);
	if (add_present(sandbox, system_programs, WEFT_READ | WEFT_EXECUTE) == -1 ||
	    add_present(sandbox, system_settings, WEFT_READ) == -1 ||
	    add_present(sandbox, system_devices, WEFT_READ) == -1 ||
	    add_present(sandbox, system_sinks, WEFT_READ | WEFT_WRITE) == -1)
		return sandbox_fail(sandbox, errno);
	sandbox->has_system = true;
	return 0;
}

int
weft_allow(weft_sandbox *sandbox, weft_permission permission)
{
	if (sandbox == NULL || (unsigned)permission > WEFT_SHARED_WORKERS)
		return sandbox_fail(sandbox, EINVAL);
	sandbox->permissions |= 1U << permission;
	return 0;
}

int
policy_complete(weft_sandbox *copy, const weft_sandbox *sandbox)
{
	*copy = (weft_sandbox){ .permissions = sandbox->permissions,
		.has_system = sandbox->has_system };
	if (append(copy, sandbox->grants, sandbox->grants_size) == -1)
		return -1;
	if (!sandbox->has_system)
		return add_present(copy, system_locale, WEFT_READ);
	return permits(copy->permissions, WEFT_NETWORK) ?
	    add_present(copy, system_network, WEFT_READ) :
	    0;
}

/* It can hold credentials, and git gives up if it is there and may not be read. */
static bool
is_git_config_closed(const struct grants *grants)
{
	char path[PATH_MAX];

	return realpath("/etc/gitconfig", path) != NULL &&
	    !(grants_access(grants, path) & (WEFT_READ | WEFT_EXECUTE));
}

int
policy_prepare(const weft_sandbox *sandbox, struct settings *settings, struct grants *grants)
{
	int ruleset;

	settings->sandbox.is_on = true;
	settings->sandbox.permissions = sandbox->permissions;
	settings->sandbox.landlock_abi = ruleset_abi();
	if (settings->quota[WEFT_PIDS] == 0)
		settings->quota[WEFT_PIDS] = WEFT_DEFAULT_CONFINED_PIDS;
	for (int i = 0; i < 2; i++)
		if (settings->routes[i] == WEFT_ROUTE_DEFAULT)
			settings->routes[i] = WEFT_ROUTE_CAPTURE;
	ruleset = ruleset_build(
	    sandbox->grants, sandbox->grants_size, settings->sandbox.landlock_abi, grants);
	settings->sandbox.hides_git_config =
	    ruleset != -1 && sandbox->has_system && is_git_config_closed(grants);
	return ruleset;
}
