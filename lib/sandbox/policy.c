#include "sandbox/policy.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/error.h"
#include "caller/run.h"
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
	if (sandbox == NULL)
		return;
	for (size_t i = 0; i < sandbox->count; i++)
		free(sandbox->grants[i].path);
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
make_room(weft_sandbox *sandbox)
{
	size_t capacity = MAX(sandbox->capacity * 2, 16);
	struct grant *grants = reallocarray(sandbox->grants, capacity, sizeof(*grants));

	if (grants == NULL)
		return -1;
	sandbox->grants = grants;
	sandbox->capacity = capacity;
	return 0;
}

/* Takes over path, which is NULL if making it failed. */
static int
add_grant(weft_sandbox *sandbox, char *path, unsigned access)
{
	if (path == NULL || (sandbox->count == sandbox->capacity && make_room(sandbox) == -1)) {
		free(path);
		return -1;
	}
	sandbox->grants[sandbox->count++] = (struct grant){ path, access };
	return 0;
}

static int
add_present(weft_sandbox *sandbox, const char *const *paths, unsigned access)
{
	for (; *paths != NULL; paths++)
		if (add_grant(sandbox, realpath(*paths, NULL), access) == -1 && errno != ENOENT &&
		    errno != EACCES)
			return -1;
	return 0;
}

weft_sandbox *
sandbox_copy(const weft_sandbox *sandbox)
{
	weft_sandbox *copy = weft_sandbox_new();

	if (copy == NULL)
		return NULL;
	copy->permissions = sandbox->permissions;
	copy->has_system = sandbox->has_system;
	for (size_t i = 0; i < sandbox->count; i++) {
		const struct grant *grant = &sandbox->grants[i];

		if (add_grant(copy, strdup(grant->path), grant->access) == -1) {
			weft_sandbox_free(copy);
			return NULL;
		}
	}
	return copy;
}

int
weft_allow_path(weft_sandbox *sandbox, const char *path, unsigned access)
{
	if (sandbox == NULL || path == NULL || access == 0 || access > ANY_ACCESS)
		return sandbox_fail(sandbox, EINVAL);
	if (add_grant(sandbox, realpath(path, NULL), access) == -1)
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
	if (sandbox == NULL || (unsigned)permission > WEFT_CALLER_MEMORY)
		return sandbox_fail(sandbox, EINVAL);
	sandbox->permissions |= 1U << permission;
	return 0;
}

int
weft_confine(weft_run *run, const weft_sandbox *sandbox)
{
	weft_sandbox *copy;

	if (run == NULL || sandbox == NULL)
		return run_fail(run, EINVAL);
	if (sandbox->error != 0)
		return run_fail(run, sandbox->error);
	if ((copy = sandbox_copy(sandbox)) == NULL)
		return run_fail(run, errno);
	weft_sandbox_free(run->sandbox);
	run->sandbox = copy;
	if (!copy->has_system && add_present(copy, locale_files, WEFT_READ) == -1)
		return run_fail(run, errno);
	if (copy->has_system && permits(copy->permissions, WEFT_NETWORK) &&
	    add_present(copy, network_files, WEFT_READ) == -1)
		return run_fail(run, errno);
	return 0;
}

int
weft_contain(weft_run *run)
{
	if (run == NULL)
		return fail(EINVAL);
	run->settings.is_contained = true;
	return 0;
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

static const char *
missing_for_sandbox(void)
{
	if (!filter_is_available())
		return "seccomp filters are not available";
	if (ruleset_abi() == 0)
		return "Landlock is not available (it needs Linux 5.13 and has to be enabled)";
	return NULL;
}

const char *
weft_missing(const weft_run *run)
{
	int error = errno;
	const char *missing = run != NULL && run->sandbox != NULL ? missing_for_sandbox() : NULL;

	if (missing == NULL && run != NULL && run->settings.is_contained && contain_check() == -1 &&
	    errno == ENOTSUP)
		missing = "PID namespaces with a /proc of their own are not available";
	errno = error;
	return missing;
}

bool
sandbox_admits_functions(const weft_run *run)
{
	return run->sandbox == NULL || run->spawner != NULL ||
	    permits(run->sandbox->permissions, WEFT_CALLER_MEMORY);
}

int
sandbox_check(const weft_run *run)
{
	if (run->settings.reuse > 1)
		return fail(EINVAL);
	if (run->list != NULL && run->list->has_functions && !sandbox_admits_functions(run))
		return fail(EPERM);
	return missing_for_sandbox() == NULL ? 0 : fail(ENOTSUP);
}

int
sandbox_prepare(const weft_sandbox *sandbox, struct settings *settings)
{
	settings->sandbox = (struct confinement){ true, sandbox->permissions, ruleset_abi() };
	for (int i = 0; i < 2; i++)
		if (settings->routes[i] == WEFT_ROUTE_DEFAULT)
			settings->routes[i] = WEFT_ROUTE_CAPTURE;
	return ruleset_build(sandbox->grants, sandbox->count, settings->sandbox.landlock_abi);
}
