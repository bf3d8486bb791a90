#include "input/parts.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/file.h"

enum { SEARCH_BYTES = 16 << 10, DIGEST_BYTES = 1 << 20 };

bool
parts_open(struct parts *parts, int fd, uint64_t size, size_t count)
{
	struct stat status;
	off_t start, end;
	char byte;

	if (fstat(fd, &status) == -1 || !(S_ISREG(status.st_mode) || S_ISBLK(status.st_mode)))
		return false;
	start = lseek(fd, 0, SEEK_CUR);
	if ((end = lseek(fd, 0, SEEK_END)) == -1 || lseek(fd, start, SEEK_SET) == -1)
		return false;
	*parts = (struct parts){ .next = { fd, .header.offset = (uint64_t)start,
		                     .body.offset = (uint64_t)start },
		.end = (uint64_t)end,
		.size = size,
		.count = count };
	return end > 0 || pread(fd, &byte, 1, 0) == 0; /* files in /proc only claim to be empty */
}

static enum pull
read_window(struct parts *parts, struct reader *reader, uint64_t offset, size_t size)
{
	text_resize(&parts->window, 0);
	if (read_at(parts->next.fd, text_reserve(&parts->window, size), size, offset) == -1)
		return reader_refuse(reader, strerror(errno));
	text_resize(&parts->window, size);
	return PULL_READY;
}

static enum pull
pass_header(struct parts *parts, struct blocks *blocks, struct reader *reader)
{
	struct file_part *next = &parts->next;
	enum pull pull = blocks_read_header(blocks, reader);

	if (pull == PULL_WAIT)
		reader_fill(reader, next->fd);
	if (pull != PULL_READY)
		return pull;
	next->header.size = blocks->header.size;
	next->body.offset = MAX(next->body.offset, next->header.offset + next->header.size);
	if (next->body.offset >= parts->end)
		return PULL_END;
	if (parts->size == 0)
		parts->size = howmany(parts->end - next->body.offset, parts->count);
	return PULL_READY;
}

static enum pull
find_end(struct parts *parts, const struct block_rules *rules, struct reader *reader)
{
	struct extent *body = &parts->next.body;
	uint64_t left = parts->end - body->offset, from = MIN(parts->size, left) + parts->searched;
	size_t size = (size_t)MIN(left - from, SEARCH_BYTES + rules->boundary.size);
	const char *found;

	if (read_window(parts, reader, body->offset + from, size) == PULL_ERROR)
		return PULL_ERROR;
	found = memmem(parts->window.data, size, rules->boundary.data, rules->boundary.size);
	if (found == NULL && from + size < left) {
		parts->searched += SEARCH_BYTES;
		return PULL_WAIT;
	}
	body->size =
	    found != NULL ? from + (size_t)(found - parts->window.data) + rules->cut_at : left;
	parts->searched = 0;
	return PULL_READY;
}

static enum pull
digest_body(struct parts *parts, struct reader *reader)
{
	struct extent body = parts->next.body;
	uint64_t done = parts->digest.size;

	if (read_window(parts, reader, body.offset + done,
	        (size_t)MIN(body.size - done, DIGEST_BYTES)) == PULL_ERROR)
		return PULL_ERROR;
	digest_add(&parts->digest, text_span(&parts->window));
	return parts->digest.size < body.size ? PULL_WAIT : PULL_READY;
}

enum pull
parts_next(struct parts *parts, struct blocks *blocks, struct reader *reader,
    struct file_part *part, struct digest *digest)
{
	struct extent *body = &parts->next.body;
	enum pull pull = pass_header(parts, blocks, reader);

	if (pull == PULL_READY && body->size == 0)
		pull = find_end(parts, &blocks->rules, reader);
	if (pull == PULL_READY && parts->wants_digests)
		pull = digest_body(parts, reader);
	if (pull != PULL_READY)
		return pull;
	*part = parts->next;
	*digest = parts->digest;
	*body = (struct extent){ body->offset + body->size, 0 };
	parts->digest = (struct digest){ 0 };
	return PULL_READY;
}

double
parts_progress(const struct parts *parts)
{
	return parts->end > 0 ? (double)parts->next.body.offset / (double)parts->end : 0;
}
