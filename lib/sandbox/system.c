/* weft_sandbox_new(3) repeats these lists. */
#include "sandbox/system.h"

#include <stddef.h>

const char *const system_programs[] = { "/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", NULL };

/*
 * A task under root owns all of /etc, so a mode does not hide a file in a directory that is listed.
 * These stay out, because passwords, tokens or keys are kept there: gitconfig, pip.conf, npmrc,
 * environment, maven, php, R, perl (CPAN's proxy), Java's management, and ssl/certs as a whole.
 */
/* clang-format off */
const char *const system_settings[] = {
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
	"/etc/ImageMagick-[67]", "/etc/groff", "/etc/texmf", "/var/lib/texmf", "/etc/xml",
	"/etc/papersize", "/etc/mime.types", "/etc/magic",
	/* Runtimes and editors */
	"/etc/python3*/sitecustomize.py", "/etc/vim", "/etc/gitattributes",
	"/etc/java-*-openjdk/jvm-*.cfg", "/etc/java-*-openjdk/*.properties",
	"/etc/java-*-openjdk/security/*.policy", "/etc/java-*-openjdk/security/policy",
	"/etc/java-*-openjdk/security/java.security", "/etc/java-*-openjdk/security/nss.cfg",
	"/etc/java-*-openjdk/security/blocked.certs",
	"/etc/java-*-openjdk/security/public_suffix_list.dat",
	NULL
};
/* clang-format on */

const char *const system_devices[] = { "/dev/zero", "/dev/random", "/dev/urandom", NULL };

const char *const system_sinks[] = { "/dev/null", "/dev/full", NULL };

const char *const system_locale[] = { "/etc/localtime", "/usr/share/zoneinfo", "/usr/lib/locale",
	"/usr/share/locale", NULL };

const char *const system_network[] = { "/etc/hosts", "/etc/host.conf", "/etc/resolv.conf",
	"/etc/gai.conf", "/etc/services", "/etc/protocols", "/etc/ssl/certs", "/etc/pki/tls/certs",
	"/etc/pki/ca-trust", NULL };
