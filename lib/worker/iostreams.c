/*
 * After sync_with_stdio(false), libstdc++ gives cout and its kin buffers that stdio knows nothing
 * of; libc++ never does.  Weak symbols reach them without linking the C++ runtime.  The members
 * mirrored here cannot move, since inline functions compile their places into every C++ program.
 */
#include "worker/iostreams.h"

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>
#include <unistd.h>

struct type_info {
	const void *methods;
	const char *name;
};

/* What the Itanium C++ ABI puts in front of a class's virtual functions. */
struct class_header {
	ptrdiff_t to_virtual_base, to_top;
	const struct type_info *type; /* NULL under -fno-rtti */
};

struct ostream {
	const struct class_header *header_end; /* NULL until it is constructed */
};

struct ios {
	const void *methods;
	ptrdiff_t precision, width;
	int flags, exceptions, state;
};

struct streambuf {
	const struct class_header *header_end;
	char *get_area[3], *put_start, *put_next;
};

enum { UNITBUF = 1 << 13, BADBIT = 1 << 0 };

typedef struct streambuf *rdbuf_method(const struct ios *ios);
typedef int pubsync_method(struct streambuf *buffer);

#define WEAK(symbol) __asm__(symbol) __attribute__((weak))

extern struct ostream cout WEAK("_ZSt4cout"), wcout WEAK("_ZSt5wcout");
extern struct ostream cerr WEAK("_ZSt4cerr"), wcerr WEAK("_ZSt5wcerr");
extern struct ostream clog_ WEAK("_ZSt4clog"), wclog WEAK("_ZSt5wclog");
extern rdbuf_method rdbuf WEAK("_ZNKSt9basic_iosIcSt11char_traitsIcEE5rdbufEv");
extern rdbuf_method wrdbuf WEAK("_ZNKSt9basic_iosIwSt11char_traitsIwEE5rdbufEv");
extern pubsync_method pubsync WEAK("_ZNSt15basic_streambufIcSt11char_traitsIcEE7pubsyncEv");
extern pubsync_method wpubsync WEAK("_ZNSt15basic_streambufIwSt11char_traitsIwEE7pubsyncEv");

static const struct standard_stream {
	struct ostream *object;
	rdbuf_method *rdbuf;
	pubsync_method *pubsync;
	int fd;
} streams[] = {
	{ &cout, rdbuf, pubsync, STDOUT_FILENO },
	{ &wcout, wrdbuf, wpubsync, STDOUT_FILENO },
	{ &cerr, rdbuf, pubsync, STDERR_FILENO },
	{ &wcerr, wrdbuf, wpubsync, STDERR_FILENO },
	{ &clog_, rdbuf, pubsync, STDERR_FILENO },
	{ &wclog, wrdbuf, wpubsync, STDERR_FILENO },
};

enum { STREAM_COUNT = sizeof(streams) / sizeof(*streams) };

/* A program may set badbit to silence a stream, which is no failure of its tasks. */
static bool was_bad[STREAM_COUNT];

static struct ios *
ios_of(const struct standard_stream *stream)
{
	struct ostream *object = stream->object;

	return (struct ios *)((char *)object + object->header_end[-1].to_virtual_base);
}

/* Any other kind of buffer may be the program's own data, as a stringstream's is. */
static struct streambuf *
file_buffer_of(const struct standard_stream *stream)
{
	const struct type_info *type;
	struct streambuf *buffer;

	if (stream->object == NULL || stream->rdbuf == NULL || stream->pubsync == NULL ||
	    stream->object->header_end == NULL ||
	    (buffer = stream->rdbuf(ios_of(stream))) == NULL ||
	    (type = buffer->header_end[-1].type) == NULL)
		return NULL;
	if (strstr(type->name, "stdio_filebuf") == NULL &&
	    strstr(type->name, "basic_filebuf") == NULL)
		return NULL;
	return buffer;
}

void
iostreams_purge(void)
{
	for (size_t i = 0; i < STREAM_COUNT; i++) {
		struct streambuf *buffer = file_buffer_of(&streams[i]);

		if (buffer != NULL) {
			buffer->put_next = buffer->put_start;
			was_bad[i] = (ios_of(&streams[i])->state & BADBIT) != 0;
		}
	}
}

/* C++ has no buffering by line. */
void
iostreams_unbuffer(int fd)
{
	for (size_t i = 0; i < STREAM_COUNT; i++)
		if (streams[i].fd == fd && file_buffer_of(&streams[i]) != NULL)
			ios_of(&streams[i])->flags |= UNITBUF;
}

static int
flush(size_t i)
{
	struct streambuf *buffer = file_buffer_of(&streams[i]);

	if (buffer == NULL)
		return 0;
	errno = 0;
	if (buffer->put_next != buffer->put_start && streams[i].pubsync(buffer) == -1)
		return errno != 0 ? errno : EIO;
	return (ios_of(&streams[i])->state & BADBIT) != 0 && !was_bad[i] ? EIO : 0;
}

int
iostreams_flush(void)
{
	int first = 0;

	for (size_t i = 0; i < STREAM_COUNT; i++) {
		int error = flush(i);

		if (first == 0 && streams[i].fd != STDERR_FILENO)
			first = error;
	}
	return first;
}
