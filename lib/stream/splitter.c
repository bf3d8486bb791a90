#include "stream/splitter.h"

#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"

enum { READ_SIZE = 64 << 10 };

int
splitter_for_records(struct splitter *splitter, char delimiter, size_t max)
{
	*splitter = (struct splitter){
		.fd = -1,
		.delimiter = delimiter,
		.max = max != 0 ? max : WEFT_DEFAULT_RECORD_BYTES,
	};
	return max > WEFT_MAX_INPUT_BYTES ? fail(EINVAL) : 0;
}

int
splitter_for_blocks(struct splitter *splitter, size_t size)
{
	*splitter = (struct splitter){ .fd = -1, .cuts_blocks = true, .max = size };
	return size == 0 || size > WEFT_MAX_INPUT_BYTES ? fail(EINVAL) : 0;
}

void
splitter_close(struct splitter *splitter)
{
	fd_close(&splitter->fd);
	buffer_free(&splitter->bytes);
}

static enum step
cut_off(struct splitter *splitter, struct element *element, size_t size, size_t delimiter_size)
{
	element_lend(
	    element, splitter->position++, (weft_bytes){ buffer_data(&splitter->bytes), size });
	splitter->last_size = size + delimiter_size;
	splitter->scanned = 0;
	return STEP_ELEMENT;
}

/* Drops the last element's bytes, and returns how many are left. */
static size_t
drop_last(struct splitter *splitter)
{
	if (splitter->last_size > 0)
		buffer_consume(&splitter->bytes, splitter->last_size);
	splitter->last_size = 0;
	return buffer_size(&splitter->bytes);
}

static enum step
cut_record(struct splitter *splitter, struct element *element, size_t held)
{
	const char *data = buffer_data(&splitter->bytes), *end;
	size_t limit = MIN(held, splitter->max + 1);

	end = memchr(data + splitter->scanned, splitter->delimiter, limit - splitter->scanned);
	if (end != NULL)
		return cut_off(splitter, element, (size_t)(end - data), 1);
	splitter->scanned = limit;
	return held > splitter->max ? fail(EMSGSIZE) : STEP_WAIT;
}

enum step
splitter_cut(struct splitter *splitter, struct element *element)
{
	size_t held = drop_last(splitter);

	if (splitter->cuts_blocks)
		return held >= splitter->max ? cut_off(splitter, element, splitter->max, 0) :
		                               STEP_WAIT;
	return held > 0 ? cut_record(splitter, element, held) : STEP_WAIT;
}

enum step
splitter_finish(struct splitter *splitter, struct element *element)
{
	size_t held = drop_last(splitter);

	return held > 0 ? cut_off(splitter, element, held, 0) : STEP_END;
}

/* A read that ends where a block does leaves nothing to be moved to the front. */
static size_t
read_size(const struct splitter *splitter)
{
	if (!splitter->cuts_blocks)
		return READ_SIZE;
	return roundup((size_t)READ_SIZE, splitter->max) - buffer_size(&splitter->bytes);
}

/* O_NONBLOCK would show in every copy of the descriptor, so poll says when a read is safe. */
int
splitter_read(struct splitter *splitter)
{
	struct pollfd event = { .fd = splitter->fd, .events = POLLIN };
	size_t wanted = read_size(splitter);
	ssize_t size;
	void *room;
	int ready;

	if (splitter->is_at_end)
		return 0;
	if ((ready = (int)TEMP_FAILURE_RETRY(poll(&event, 1, 0))) != 1)
		return ready;
	if ((room = buffer_reserve(&splitter->bytes, wanted)) == NULL)
		return -1;
	if ((size = TEMP_FAILURE_RETRY(read(splitter->fd, room, wanted))) == -1)
		return errno == EAGAIN ? 0 : -1;
	buffer_commit(&splitter->bytes, (size_t)size);
	splitter->is_at_end = size == 0;
	return size > 0;
}
