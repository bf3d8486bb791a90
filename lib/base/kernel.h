/* What the headers of Linux 5.10 and glibc 2.31 lack.  The kernel may be newer than they are. */
#ifndef BASE_KERNEL_H
#define BASE_KERNEL_H

#include <stdint.h>
#include <sys/syscall.h>
#include <sys/wait.h>

/* Since Linux 5.1 a new call has one number everywhere, but for an offset on some processors. */
#define SYS_NUMBERED(number) (SYS_pidfd_open - 434 + (number))

#if !__GLIBC_PREREQ(2, 36)
#define P_PIDFD ((idtype_t)3)
#endif

#ifndef SYS_close_range
#define SYS_close_range SYS_NUMBERED(436)
#endif
#ifndef SYS_openat2
#define SYS_openat2 SYS_NUMBERED(437)
#endif
#ifndef SYS_mount_setattr
#define SYS_mount_setattr SYS_NUMBERED(442)
#endif
#ifndef SYS_landlock_create_ruleset
#define SYS_landlock_create_ruleset SYS_NUMBERED(444)
#define SYS_landlock_add_rule SYS_NUMBERED(445)
#define SYS_landlock_restrict_self SYS_NUMBERED(446)
#endif

#if __has_include(<linux/landlock.h>)
#include <linux/landlock.h>
#else
enum { LANDLOCK_CREATE_RULESET_VERSION = 1, LANDLOCK_RULE_PATH_BENEATH = 1 };

enum {
	LANDLOCK_ACCESS_FS_EXECUTE = 1 << 0,
	LANDLOCK_ACCESS_FS_WRITE_FILE = 1 << 1,
	LANDLOCK_ACCESS_FS_READ_FILE = 1 << 2,
	LANDLOCK_ACCESS_FS_READ_DIR = 1 << 3,
	LANDLOCK_ACCESS_FS_REMOVE_DIR = 1 << 4,
	LANDLOCK_ACCESS_FS_REMOVE_FILE = 1 << 5,
	LANDLOCK_ACCESS_FS_MAKE_CHAR = 1 << 6,
	LANDLOCK_ACCESS_FS_MAKE_DIR = 1 << 7,
	LANDLOCK_ACCESS_FS_MAKE_REG = 1 << 8,
	LANDLOCK_ACCESS_FS_MAKE_SOCK = 1 << 9,
	LANDLOCK_ACCESS_FS_MAKE_FIFO = 1 << 10,
	LANDLOCK_ACCESS_FS_MAKE_BLOCK = 1 << 11,
	LANDLOCK_ACCESS_FS_MAKE_SYM = 1 << 12,
};

struct landlock_path_beneath_attr {
	uint64_t allowed_access;
	int32_t parent_fd;
} __attribute__((packed));
#endif

#endif
