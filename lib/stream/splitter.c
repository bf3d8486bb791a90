#include "stream/splitter.h"

#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"

enum { READ_SIZE = 64 << 10 };

int
cutter_for_records(struct cutter *cutter, char delimiter, size_t max)
{
	*cutter = (struct cutter){
		.fd = -1,
		.delimiter = delimiter,
		.max = max != 0 ? max : WEFT_DEFAULT_RECORD_BYTES,
	};
	return max > WEFT_MAX_INPUT_BYTES ? fail(EINVAL) : 0;
}

int
cutter_for_blocks(struct cutter *cutter, size_t size)
{
	*cutter = (struct cutter){ .fd = -1, .cuts_blocks = true, .max = size };
	return size == 0 || size > WEFT_MAX_INPUT_BYTES ? fail(EINVAL) : 0;
}

void
cutter_close(struct cutter *cutter)
{
	fd_close(&cutter->fd);
	buffer_free(&cutter->bytes);
}

static enum step
lend(struct cutter *cutter, struct element *element, size_t size, size_t delimiter_size)
{
	element_lend(
	    element, cutter->position++, (weft_bytes){ buffer_data(&cutter->bytes), size });
	cutter->lent = size + delimiter_size;
	cutter->scanned = 0;
	return STEP_ELEMENT;
}

/* Returns how many bytes are left. */
static size_t
end_loan(struct cutter *cutter)
{
	if (cutter->lent > 0)
		buffer_consume(&cutter->bytes, cutter->lent);
	cutter->lent = 0;
	return buffer_size(&cutter->bytes);
}

static enum step
cut_record(struct cutter *cutter, struct element *element, size_t held)
{
	const char *data = buffer_data(&cutter->bytes), *end;
	size_t reach = MIN(held, cutter->max + 1);

	end = memchr(data + cutter->scanned, cutter->delimiter, reach - cutter->scanned);
	if (end != NULL)
		return lend(cutter, element, (size_t)(end - data), 1);
	cutter->scanned = reach;
	return held > cutter->max ? fail(EMSGSIZE) : STEP_WAIT;
}

enum step
cutter_cut(struct cutter *cutter, struct element *element)
{
	size_t held = end_loan(cutter);

	if (cutter->cuts_blocks)
		return held >= cutter->max ? lend(cutter, element, cutter->max, 0) : STEP_WAIT;
	return held > 0 ? cut_record(cutter, element, held) : STEP_WAIT;
}

enum step
cutter_finish(struct cutter *cutter, struct element *element)
{
	size_t held = end_loan(cutter);

	return held > 0 ? lend(cutter, element, held, 0) : STEP_END;
}

/* A read that ends where a block does leaves nothing to be moved to the front. */
static size_t
read_size(const struct cutter *cutter)
{
	if (!cutter->cuts_blocks)
		return READ_SIZE;
	return roundup((size_t)READ_SIZE, cutter->max) - buffer_size(&cutter->bytes);
}

/* O_NONBLOCK would show in every copy of the descriptor, so poll says when a read is safe. */
int
cutter_read(struct cutter *cutter)
{
	struct pollfd event = { .fd = cutter->fd, .events = POLLIN };
	size_t wanted = read_size(cutter);
	ssize_t size;
	void *room;
	int ready;

	if (cutter->is_at_end)
		return 0;
	if ((ready = (int)TEMP_FAILURE_RETRY(poll(&event, 1, 0))) != 1)
		return ready;
	if ((room = buffer_reserve(&cutter->bytes, wanted)) == NULL)
		return -1;
	if ((size = TEMP_FAILURE_RETRY(read(cutter->fd, room, wanted))) == -1)
		return errno == EAGAIN ? 0 : -1;
	buffer_commit(&cutter->bytes, (size_t)size);
	cutter->is_at_end = size == 0;
	return size > 0;
}
