#include "sandbox/held.h"

#include <asm/termbits.h>
#include <fcntl.h>
#include <seccomp.h>
#include <sys/ioctl.h>

#define CALL(name, what, how) .number = SCMP_SYS(name), .kind = HELD_##what, .naming = BY_##how

const struct held_call held_calls[] = {
	{ CALL(chmod, MODE, PATH) },
	{ CALL(fchmod, MODE, FD) },
	{ CALL(fchmodat, MODE, BOTH) },
	{ CALL(chown, OWNER, PATH) },
	{ CALL(lchown, OWNER, PATH), .preset = AT_SYMLINK_NOFOLLOW },
	{ CALL(fchown, OWNER, FD) },
	{ CALL(fchownat, OWNER, BOTH), .flags = 4 },
	{ CALL(utimensat, TIMESPECS, BOTH), .flags = 3 },
	{ CALL(utimes, TIMEVALS, PATH) },
	{ CALL(futimesat, TIMEVALS, BOTH) },
	{ CALL(utime, SECONDS, PATH) },
	{ CALL(link, LINK, PATH), .preset = AT_SYMLINK_NOFOLLOW },
	{ CALL(linkat, LINK, BOTH), .flags = 4, .preset = AT_SYMLINK_NOFOLLOW },
	{ CALL(open, OPEN, PATH) },
	{ CALL(openat, OPEN, BOTH) },
	{ CALL(creat, CREAT, PATH) },
	{ CALL(truncate, TRUNCATE, PATH) },
	{ CALL(execve, EXECUTE, PATH) },
	{ CALL(execveat, EXECUTE, BOTH), .flags = 4 },
	{ CALL(mkdir, MAKE, PATH) },
	{ CALL(mkdirat, MAKE, BOTH) },
	{ CALL(mknod, MAKE, PATH) },
	{ CALL(mknodat, MAKE, BOTH) },
	{ CALL(symlink, MAKE, PATH), .first = 1 },
	{ CALL(symlinkat, MAKE, BOTH), .first = 1 },
	{ CALL(rmdir, REMOVE, PATH) },
	{ CALL(unlink, REMOVE, PATH) },
	{ CALL(unlinkat, REMOVE, BOTH) },
	{ CALL(rename, RENAME, PATH) },
	{ CALL(renameat, RENAME, BOTH) },
	{ CALL(renameat2, RENAME, BOTH) },
};

const size_t held_call_count = sizeof(held_calls) / sizeof(*held_calls);

const struct held_call *
held_find(int number)
{
	for (size_t i = 0; i < held_call_count && number >= 0; i++)
		if (held_calls[i].number == number)
			return &held_calls[i];
	return NULL;
}

const struct held_request held_requests[] = {
	{ TCSETS, sizeof(struct termios) }, { TCSETSW, sizeof(struct termios) },
	{ TCSETSF, sizeof(struct termios) },
#ifdef TCSETS2
	{ TCSETS2, sizeof(struct termios2) }, { TCSETSW2, sizeof(struct termios2) },
	{ TCSETSF2, sizeof(struct termios2) },
#endif
	{ TIOCSWINSZ, sizeof(struct winsize) }, { TCFLSH, 0 }, { TCXONC, 0 },
	{ TCSBRK, 0 }, /* tcdrain(3) */
};

const size_t held_request_count = sizeof(held_requests) / sizeof(*held_requests);

const struct held_request *
held_find_request(unsigned number)
{
	for (size_t i = 0; i < held_request_count; i++)
		if (held_requests[i].number == number)
			return &held_requests[i];
	return NULL;
}
