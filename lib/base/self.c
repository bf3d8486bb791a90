/*
 * The id is kept in a page that the kernel empties in every forked copy, however that was made.  A
 * fork handler would miss _Fork and clone.  The page is static, so that it goes with dlclose.
 */
#include "base/self.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PLAIN_CALLS = 64, LARGEST_PAGE = 64 << 10, NO_SUCH_ADVICE = -1 };

static _Atomic pid_t room[2 * (size_t)LARGEST_PAGE / sizeof(pid_t)];
static _Atomic pid_t *_Atomic kept; /* within room, once the kernel has agreed */
static atomic_bool has_asked;

/* Some emulators accept any advice and follow none. */
static void
ask_for_page(void)
{
	_Atomic pid_t *page = room + -(uintptr_t)room % LARGEST_PAGE / sizeof(*room);
	size_t size = (size_t)getpagesize();
	int error = errno;

	if (size <= LARGEST_PAGE && madvise((void *)page, size, NO_SUCH_ADVICE) == -1 &&
	    errno == EINVAL && madvise((void *)page, size, MADV_WIPEONFORK) == 0)
		atomic_store(&kept, page);
	errno = error;
}

pid_t
self_id(unsigned *calls)
{
	_Atomic pid_t *page;
	pid_t id;

	if (*calls < PLAIN_CALLS) {
		++*calls;
		return getpid();
	}
	if ((page = atomic_load(&kept)) == NULL) {
		if (!atomic_exchange(&has_asked, true))
			ask_for_page();
		return getpid();
	}
	if ((id = atomic_load(page)) == 0)
		atomic_store(page, id = getpid());
	return id;
}
