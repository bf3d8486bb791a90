#include "worker/stdio.h"

#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <unistd.h>
#include <wchar.h>

#include "base/stdio_list.h"
#include "worker/iostreams.h"

/* glibc exports this but declares it nowhere. */
extern wint_t wide_overflow(FILE *stream, wint_t character) __asm__("__woverflow");

/*
 * These go through the streams by hand.  fflush(NULL) cannot stand in: it does not discard, it
 * writes to every stream's lock, and newer versions rewind inputs.
 */
void
stdio_purge(void)
{
	iostreams_purge();
	for (FILE *stream = open_streams; stream != NULL; stream = stream->_chain) {
		if (stream->_fileno >= 0 || __fwriting(stream)) {
			__fpurge(stream);
			clearerr_unlocked(stream);
		}
	}
}

/* Standard error gets its buffer of one byte only when it is first used. */
static bool
is_fully_buffered(FILE *stream)
{
	size_t size = __fbufsize(stream);

	return !__flbf(stream) && (size > 1 || (size == 0 && stream != stderr));
}

/* setvbuf leaves a used stream its free space, which putc would fill without minding newlines. */
static void
buffer_by_line(FILE *stream)
{
	setvbuf(stream, NULL, _IOLBF, 0);
	if (stream->_mode > 0)
		wide_overflow(stream, WEOF);
	else
		stream->_IO_write_end = stream->_IO_write_ptr;
}

void
stdio_pass_lines(int fd)
{
	iostreams_unbuffer(fd);
	for (FILE *stream = open_streams; stream != NULL; stream = stream->_chain)
		if (stream->_fileno == fd && __fwriting(stream) && is_fully_buffered(stream))
			buffer_by_line(stream);
}

/* If a write failed earlier, the stream remembers that but not the errno. */
static int
flush(FILE *stream)
{
	errno = 0;
	if (__fpending(stream) > 0 && fflush_unlocked(stream) == EOF)
		return errno != 0 ? errno : EIO;
	return ferror_unlocked(stream) ? EIO : 0;
}

/* A stream that was never used has no mode yet, and looking at that takes no page fault. */
int
stdio_flush(void)
{
	int first = iostreams_flush();

	for (FILE *stream = open_streams; stream != NULL; stream = stream->_chain) {
		int error = stream->_mode != 0 && __fwriting(stream) ? flush(stream) : 0;

		if (error != 0 && (first == 0 || first == EIO) && stream->_fileno != STDERR_FILENO)
			first = error;
	}
	return first;
}
