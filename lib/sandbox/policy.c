#include "sandbox/policy.h"

#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/path.h"
#include "sandbox/ruleset.h"

enum { ANY_ACCESS = WEFT_READ | WEFT_WRITE | WEFT_EXECUTE };

/* These are patterns for glob(3), which need not match.  weft_sandbox_new(3) repeats them. */
static const char *const system_programs[] = { "/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64",
	NULL };

/*
 * A task under root owns all of /etc, so no mode would hide a file in a directory that is listed
 * here.  These stay out, because passwords, tokens or keys are kept there: gitconfig, pip.conf,
 * npmrc, environment, maven, php, R, perl (CPAN's proxy), Java's management, and all ssl/certs.
 */
/* clang-format off */
static const char *const system_settings[] = {
	/* Names, time and language */
	"/etc/passwd", "/etc/group", "/etc/nsswitch.conf", "/etc/localtime", "/etc/timezone",
	"/etc/locale.alias", "/etc/locale.conf", "/etc/default/locale",
	/* The system and the machine */
	"/etc/ld.so.cache", "/etc/ld.so.conf", "/etc/ld.so.conf.d", "/etc/alternatives",
	"/etc/os-release", "/etc/debian_version", "/etc/terminfo", "/proc/cpuinfo", "/proc/meminfo",
	"/proc/filesystems", "/sys/devices/system/cpu",
	/* Certificates */
	"/etc/ssl/openssl.cnf", "/etc/ssl/certs/ca-certificates.crt", "/etc/ssl/certs/java/cacerts",
	"/etc/pki/ca-trust/extracted", "/etc/crypto-policies",
	/* Fonts and converters */
	"/etc/fonts", "/var/cache/fontconfig", "/etc/ghostscript", "/var/lib/ghostscript",
	"/etc/ImageMagick-6", "/etc/ImageMagick-7", "/etc/groff", "/etc/texmf", "/var/lib/texmf",
	"/etc/xml", "/etc/papersize", "/etc/mime.types", "/etc/magic",
	/* Runtimes and editors */
	"/etc/python3*/sitecustomize.py", "/etc/vim", "/etc/inputrc", "/etc/gitattributes",
	NULL
};

/* These are beneath each directory of Java's, so that /etc is searched only once for all. */
static const char JAVA_DIRECTORIES[] = "/etc/java-*-openjdk";
static const char *const java_settings[] = {
	"jvm-*.cfg", "*.properties", "security/*.policy", "security/policy", "security/java.security",
	"security/nss.cfg", "security/blocked.certs", "security/public_suffix_list.dat", NULL
};
/* clang-format on */
static const char *const system_devices[] = { "/dev/zero", "/dev/random", "/dev/urandom", NULL };
static const char *const system_sinks[] = { "/dev/null", "/dev/full", NULL };
static const char *const system_locale[] = { "/etc/localtime", "/usr/share/zoneinfo",
	"/usr/lib/locale", "/usr/share/locale", NULL };
static const char *const system_network[] = { "/etc/hosts", "/etc/host.conf", "/etc/resolv.conf",
	"/etc/gai.conf", "/etc/services", "/etc/protocols", "/etc/ssl/certs", "/etc/pki/tls/certs",
	"/etc/pki/ca-trust", NULL };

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
add_resolved(weft_sandbox *sandbox, struct grant_request request)
{
	char real[PATH_MAX];

	request.path = realpath(request.path, real);
	return request.path != NULL ? grants_pack(sandbox, &request) : -1;
}

static int
add_present(weft_sandbox *sandbox, const char *const *patterns, unsigned access)
{
	int result = 0;

	for (; *patterns != NULL && result == 0; patterns++) {
		glob_t found = { 0 };

		if (glob(*patterns, GLOB_NOSORT | GLOB_NOMAGIC, NULL, &found) == GLOB_NOSPACE)
			result = fail(ENOMEM);
		for (size_t i = 0; i < found.gl_pathc && result == 0; i++) {
			struct grant_request match = { .path = found.gl_pathv[i],
				.access = access };

			if (add_resolved(sandbox, match) == -1 && errno != ENOENT &&
			    errno != ENOTDIR && errno != EACCES)
				result = -1;
		}
		globfree(&found);
	}
	return result;
}

static int
add_java(weft_sandbox *sandbox)
{
	glob_t found = { 0 };
	int result =
	    glob(JAVA_DIRECTORIES, GLOB_NOSORT, NULL, &found) == GLOB_NOSPACE ? fail(ENOMEM) : 0;
	char pattern[PATH_MAX];

	for (size_t i = 0; i < found.gl_pathc; i++)
		for (const char *const *name = java_settings; *name != NULL && result == 0;
		     name++) {
			snprintf(pattern, sizeof(pattern), "%s/%s", found.gl_pathv[i], *name);
			result =
			    add_present(sandbox, (const char *const[]){ pattern, NULL }, WEFT_READ);
		}
	globfree(&found);
	return result;
}

static struct grant_request
named(const char *name, unsigned access)
{
	return (struct grant_request){ name, access, true, path_has_scratch_link(name) };
}

int
weft_allow_path(weft_sandbox *sandbox, const char *path, unsigned access)
{
	if (sandbox == NULL || path == NULL || access == 0 || access > ANY_ACCESS)
		return sandbox_fail(sandbox, EINVAL);
	return add_resolved(sandbox, named(path, access)) == 0 ? 0 : sandbox_fail(sandbox, errno);
}

/* Appends the steps of path, less "." and empty ones.  It must have a step, and no "..". */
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

/*
 * path is not resolved.  If it has a link, the grant will fail, since none is opened through one.
 */
int
weft_allow_beneath(weft_sandbox *sandbox, const char *directory, const char *path, unsigned access)
{
	struct grant_request request;
	char whole[PATH_MAX];

	if (sandbox == NULL || directory == NULL || path == NULL || access == 0 ||
	    access > ANY_ACCESS)
		return sandbox_fail(sandbox, EINVAL);
	request = named(directory, access);
	if ((request.path = realpath(directory, whole)) == NULL || descend(whole, path) == -1 ||
	    grants_pack(sandbox, &request) == -1)
		return sandbox_fail(sandbox, errno);
	return 0;
}

int
weft_allow_system(weft_sandbox *sandbox)
{
	if (sandbox == NULL)
		return fail(EINVAL);
	if (add_present(sandbox, system_programs, WEFT_READ | WEFT_EXECUTE) == -1 ||
	    add_present(sandbox, system_settings, WEFT_READ) == -1 || add_java(sandbox) == -1 ||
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
	*copy = (weft_sandbox){ 0, sandbox->permissions, sandbox->has_system, NULL, 0 };
	if (sandbox->grants_size > 0) {
		if ((copy->grants = malloc(sandbox->grants_size)) == NULL)
			return -1;
		memcpy(copy->grants, sandbox->grants, copy->grants_size = sandbox->grants_size);
	}
	if (!sandbox->has_system)
		return add_present(copy, system_locale, WEFT_READ);
	return permits(copy->permissions, WEFT_NETWORK) ?
	    add_present(copy, system_network, WEFT_READ) :
	    0;
}

/* That file is not granted, as it can hold credentials.  But git fails if it cannot read it. */
static bool
is_git_config_closed(const struct grants *grants)
{
	char path[PATH_MAX];

	return realpath("/etc/gitconfig", path) != NULL &&
	    !(grants_access(grants, path) & (WEFT_READ | WEFT_EXECUTE));
}

static int
allow_terminal(int ruleset, const struct settings *settings, struct grants *grants)
{
	const char *const paths[] = { settings->terminal, "/dev/tty" };
	struct grant found;

	for (size_t i = 0; i < sizeof(paths) / sizeof(*paths); i++) {
		const struct grant_request request = { .path = paths[i],
			.access = WEFT_READ | WEFT_WRITE };

		if (ruleset_add(ruleset, path_open_exactly(paths[i]), &request,
		        settings->sandbox.landlock_abi, &found) == -1 ||
		    grants_add(grants, &found) == -1)
			return -1;
	}
	return 0;
}

int
policy_prepare(const weft_sandbox *sandbox, struct settings *settings, struct grants *grants)
{
	int ruleset;

	settings->sandbox.is_on = true;
	settings->sandbox.has_terminal = has_terminal(settings);
	settings->sandbox.permissions = sandbox->permissions;
	settings->sandbox.landlock_abi = ruleset_abi();
	if (settings->quota[WEFT_PIDS] == 0)
		settings->quota[WEFT_PIDS] = WEFT_DEFAULT_CONFINED_PIDS;
	for (int i = 0; i < 2; i++)
		if (settings->routes[i] == WEFT_ROUTE_DEFAULT)
			settings->routes[i] = WEFT_ROUTE_CAPTURE;
	ruleset = ruleset_build(sandbox, settings->sandbox.landlock_abi, grants);
	if (ruleset != -1 && has_terminal(settings) &&
	    allow_terminal(ruleset, settings, grants) == -1)
		fd_close(&ruleset);
	settings->sandbox.hides_git_config =
	    ruleset != -1 && sandbox->has_system && is_git_config_closed(grants);
	return ruleset;
}
