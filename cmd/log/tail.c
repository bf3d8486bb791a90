#include "log/tail.h"

#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/file.h"

enum { CONTEXT_BYTES = 512 };

static struct digest
digest_before(uint64_t offset, int reader)
{
	uint64_t size = MIN(offset, CONTEXT_BYTES);

	return digest_file(reader, offset - size, size);
}

void
tail_begin(struct tail *tail, int fd, int reader)
{
	struct stat status = { 0 };

	fstat(fd, &status);
	tail->inode = status.st_ino;
	tail->offset = (uint64_t)next_write_offset(fd);
	tail->before = digest_before(tail->offset, reader);
}

/* A copy of the file is known by what precedes the tail.  Device numbers differ between hosts. */
bool
tail_is_intact(const struct tail *tail, struct span piece, int reader)
{
	uint64_t end = tail->offset + tail->bytes.size, size;
	struct digest arrived = { 0 };
	struct stat status;

	if (fstat(reader, &status) == -1 || !S_ISREG(status.st_mode))
		return false;
	size = (uint64_t)status.st_size;
	if (status.st_ino == tail->inode && size == 0)
		return true;
	if ((status.st_ino != tail->inode && tail->before.size == 0) ||
	    !digests_agree(tail->before, digest_before(tail->offset, reader)))
		return false;
	if (size == tail->offset)
		return true;
	if (size < end || size - end > piece.size)
		return false;
	digest_add(&arrived, (struct span){ piece.data, (size_t)(size - end) });
	return digests_agree(arrived, digest_file(reader, end, size - end)) &&
	    digests_agree(tail->bytes, digest_file(reader, tail->offset, tail->bytes.size));
}

/* A descriptor that does not append would otherwise go on beyond the end. */
int
tail_cut(const struct tail *tail, int fd)
{
	struct stat status;

	if (fstat(fd, &status) == -1)
		return -1;
	if ((uint64_t)status.st_size <= tail->offset)
		return 0;
	if (ftruncate(fd, (off_t)tail->offset) == -1)
		return -1;
	return lseek(fd, 0, SEEK_END) == -1 ? -1 : 0;
}
