#include "sandbox/policy.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "sandbox/contain.h"
#include "sandbox/filter.h"
#include "sandbox/ruleset.h"

enum { ANY_ACCESS = WEFT_READ | WEFT_WRITE | WEFT_EXECUTE };

/* Each list ends in a NULL, and a system may lack any of its entries. */
static const char *const programs[] = { "/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", NULL };
static const char *const public_files[] = { "/etc/ld.so.cache", "/etc/localtime",
	"/etc/locale.alias", "/etc/ssl/openssl.cnf", "/dev/zero", "/dev/random", "/dev/urandom",
	NULL };
static const char *const locale_files[] = { "/etc/localtime", "/usr/share/zoneinfo",
	"/usr/lib/locale", "/usr/share/locale", NULL };
static const char *const sinks[] = { "/dev/null", NULL };
static const char *const network_files[] = { "/etc/hosts", "/etc/host.conf", "/etc/resolv.conf",
	"/etc/nsswitch.conf", "/etc/gai.conf", "/etc/services", "/etc/protocols", "/etc/ssl/certs",
	"/etc/pki/tls/certs", "/etc/pki/ca-trust", NULL };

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
add_present(weft_sandbox *sandbox, const char *const *paths, unsigned access)
{
	for (; *paths != NULL; paths++)
		if (add_grant(sandbox, *paths, access) == -1 && errno != ENOENT && errno != EACCES)
			return -1;
	return 0;
}

int
weft_allow_path(weft_sandbox *sandbox, const char *path, unsigned access)
{
	if (sandbox == NULL || path == NULL || access == 0 || access > ANY_ACCESS)
		return sandbox_fail(sandbox, EINVAL);
	if (add_grant(sandbox, path, access) == -1)
		return sandbox_fail(sandbox, errno);
	return 0;
}

int
weft_allow_system(weft_sandbox *sandbox)
{
	if (sandbox == NULL)
		return fail(EINVAL);
	if (add_present(sandbox, programs, WEFT_READ | WEFT_EXECUTE) == -1 ||
	    add_present(sandbox, public_files, WEFT_READ) == -1 ||
	    add_present(sandbox, sinks, WEFT_READ | WEFT_WRITE) == -1)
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
	*copy = (weft_sandbox){ .permissions = sandbox->permissions };
	if (append(copy, sandbox->grants, sandbox->grants_size) == -1)
		return -1;
	if (!sandbox->has_system)
		return add_present(copy, locale_files, WEFT_READ);
	return permits(copy->permissions, WEFT_NETWORK) ?
	    add_present(copy, network_files, WEFT_READ) :
	    0;
}

int
weft_probe(weft_feature feature)
{
	switch (feature) {
	case WEFT_FEATURE_SECCOMP:
		return filter_is_available();
	case WEFT_FEATURE_LANDLOCK:
		return ruleset_abi();
	case WEFT_FEATURE_CONTAINMENT:
		return contain_check() == 0;
	}
	errno = EINVAL;
	return 0;
}

const char *
policy_missing(void)
{
	if (!filter_is_available())
		return "seccomp filters are not available";
	if (ruleset_abi() == 0)
		return "Landlock is not available (it needs Linux 5.13 and has to be enabled)";
	return NULL;
}

int
policy_prepare(const weft_sandbox *sandbox, struct settings *settings)
{
	settings->sandbox = (struct confinement){ true, sandbox->permissions, ruleset_abi() };
	if (settings->quota[WEFT_PIDS] == 0)
		settings->quota[WEFT_PIDS] = WEFT_DEFAULT_CONFINED_PIDS;
	for (int i = 0; i < 2; i++)
		if (settings->routes[i] == WEFT_ROUTE_DEFAULT)
			settings->routes[i] = WEFT_ROUTE_CAPTURE;
	return ruleset_build(sandbox->grants, sandbox->grants_size, settings->sandbox.landlock_abi);
}
