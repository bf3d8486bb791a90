/*
 * gcov writes its counters out at exit, which weft's processes never reach: they call _exit or
 * exec, or are killed, and a confined one may open no file.  So the counters are put in shared
 * memory, where every fork counts as it goes, and only the program's first process writes them out.
 */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* The linker's --wrap gives these their names. */
void real_gcov_exit(void) __asm__("__real___gcov_exit");
void write_counters(void) __asm__("__wrap___gcov_exit");
void *real_mmap(void *, size_t, int, int, int, off_t) __asm__("__real_mmap64");
void *spare_counters(void *, size_t, int, int, int, off_t) __asm__("__wrap_mmap64");

extern char counters_start[], counters_end[];

static pid_t first_process;

static __attribute__((constructor)) void
share_counters(void)
{
	size_t size = (size_t)(counters_end - counters_start);

	first_process = getpid();
	if (size > 0 &&
	    real_mmap(counters_start, size, PROT_READ | PROT_WRITE,
	        MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED)
		abort();
}

void
write_counters(void)
{
	if (getpid() == first_process)
		real_gcov_exit();
}

/* The sandbox covers every shared mapping. */
void *
spare_counters(void *at, size_t size, int access, int flags, int fd, off_t offset)
{
	return at == counters_start ? at : real_mmap(at, size, access, flags, fd, offset);
}
