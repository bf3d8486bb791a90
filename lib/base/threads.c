#include "base/threads.h"

#if __has_include(<sys/single_threaded.h>)

#include <sys/single_threaded.h>

void
threads_note(void)
{
}

bool
threads_were_none(void)
{
	return __libc_single_threaded;
}

#else /* before glibc 2.32 */

#include <stdatomic.h>

#include "base/procfs.h"

/* Never cleared: a lock that was held at one fork stays held in every descendant. */
static atomic_bool were_some;

void
threads_note(void)
{
	uint64_t count;

	if (!were_some &&
	    (procfs_number("/proc/self/stat", STAT_THREADS, &count) == -1 || count > 1))
		were_some = true;
}

bool
threads_were_none(void)
{
	return !were_some;
}

#endif
