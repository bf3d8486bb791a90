#include "caller/sender.h"

#include <errno.h>
#include <sched.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/sealed.h"

enum {
	LARGEST_INLINE = 16 << 10,
	SMALLEST_FILE = 64 << 10,
	MOST_PER_FLUSH = 256 << 10, /* so that no call holds up an event loop for long */
	FILES_SHARE = 8, /* inputs may take one in so many of the descriptors that can wait */
};

void
sender_init(struct sender *sender, struct link *link)
{
	*sender = (struct sender){ .link = link, .head.is_nofork = true };
	TAILQ_INIT(&sender->lent);
}

static struct request
request_for(const struct pending_task *task, enum request_type type)
{
	return (
	    struct request){ .type = (uint8_t)type, .mark = task->mark, .index = task->key.index };
}

static weft_bytes
part_of(weft_bytes bytes, size_t offset, size_t most)
{
	return (weft_bytes){ (const char *)bytes.data + offset, MIN(bytes.size - offset, most) };
}

static int
attach(struct link *link, struct request request, const struct passed_fds *passed)
{
	return outbox_attach(&link->outbox, link->is_line ? NULL : link->shared, request, passed);
}

/* ---- The input ---- */

static void
open_file(struct sender *sender, struct pending_task *task)
{
	if (task->input.size < SMALLEST_FILE ||
	    sender->file_count >= sender->link->outbox.most_waiting / FILES_SHARE)
		return;
	task->input_file = sealed_create("weft-input", task->input.size + 1);
	sender->file_count += task->has_had_file = task->input_file != -1;
}

static int
attach_file(struct sender *sender, struct pending_task *task)
{
	const struct passed_fds passed = { .count = 1, .fds = { task->input_file } };
	struct request request = request_for(task, REQUEST_INPUT_FILE);
	struct link *link = sender->link;

	if (sealed_finish(task->input_file) == -1 || attach(link, request, &passed) == -1)
		return -1;
	request.has_attachment = true;
	outbox_add(&link->outbox, request, no_bytes, no_bytes);
	fd_close(&task->input_file);
	return 0;
}

/*
 * After any failure it starts again with pieces, which also find out whether the input is
 * readable.
 */
static size_t
write_to_file(struct sender *sender, struct pending_task *task, size_t most)
{
	weft_bytes part = part_of(task->input, task->input_sent, most);
	ssize_t size = TEMP_FAILURE_RETRY(write(task->input_file, part.data, part.size));

	if (size <= 0 ||
	    ((task->input_sent += (size_t)size) == task->input.size &&
	        attach_file(sender, task) == -1)) {
		fd_close(&task->input_file);
		task->input_sent = 0;
	}
	return part.size;
}

/* The scope is told when the last piece has gone, since even that one may turn out unreadable. */
static size_t
send_piece(struct sender *sender, struct pending_task *task)
{
	weft_bytes part = part_of(task->input, task->input_sent, REQUEST_MAX);
	struct outbox *outbox = &sender->link->outbox;
	bool is_readable = outbox_send(outbox, request_for(task, REQUEST_PIECE), part) == 0;

	task->input_sent = is_readable ? task->input_sent + part.size : task->input.size;
	if (task->input_sent == task->input.size)
		outbox_add(outbox,
		    request_for(task, is_readable ? REQUEST_MORE : REQUEST_UNREADABLE), no_bytes,
		    no_bytes);
	return part.size;
}

static bool
has_input_left(const struct pending_task *task)
{
	return task->input_sent < task->input.size;
}

/* Returns how many bytes it has dealt with. */
static size_t
send_some(struct sender *sender, struct pending_task *task, size_t most)
{
	return task->input_file != -1 ? write_to_file(sender, task, most) :
	                                send_piece(sender, task);
}

void
sender_flush(struct sender *sender)
{
	struct pending_task *task;

	outbox_flush(&sender->link->outbox);
	/* A supervisor or worker that wakes on this CPU would wait behind the copying. */
	if (sender_is_busy(sender))
		sched_yield();
	for (size_t done = 0;
	     done < MOST_PER_FLUSH && (task = TAILQ_FIRST(&sender->lent)) != NULL;) {
		done += send_some(sender, task, MOST_PER_FLUSH - done);
		TAILQ_REMOVE(&sender->lent, task, lent_link);
		if (has_input_left(task))
			TAILQ_INSERT_TAIL(&sender->lent, task, lent_link);
	}
	outbox_flush(&sender->link->outbox);
}

void
sender_forget(struct sender *sender, struct pending_task *task)
{
	if (has_input_left(task))
		TAILQ_REMOVE(&sender->lent, task, lent_link);
	fd_close(&task->input_file);
	sender->file_count -= task->has_had_file;
	task->has_had_file = false;
	task->input.size = task->input_sent = 0;
}

/* ---- The spec ---- */

static int
attach_descriptors(
    struct link *link, const struct pending_task *task, const struct packed *packed, int direct)
{
	struct passed_fds passed;

	passed.count = 0;
	for (size_t i = 0; i < packed->descriptor_count; i++)
		passed_fds_add(&passed, packed_descriptors(packed)[i].fd);
	if (direct != -1)
		passed_fds_add(&passed, direct);
	return passed.count > 0 ? attach(link, request_for(task, REQUEST_TASK), &passed) : 0;
}

static void
send_head(struct outbox *outbox, struct request request, weft_bytes head, weft_bytes inline_input)
{
	const size_t most = REQUEST_MAX - LARGEST_INLINE;

	for (size_t at = 0; at < head.size; at += most) {
		outbox_add(outbox, request, part_of(head, at, most),
		    at + most < head.size ? no_bytes : inline_input);
		request.type = REQUEST_MORE;
		request.has_attachment = false;
	}
}

int
sender_send(struct sender *sender, struct pending_task *task, const struct packed *packed,
    weft_bytes input, enum input_use use, int direct)
{
	struct link *link = sender->link;
	struct request request = request_for(task, REQUEST_TASK);
	/* Only the kernel reads a lent input, so that one that has gone gives an error and no
	 * signal. */
	bool is_inline = input.size <= (use == INPUT_COPIED ? LARGEST_INLINE : 0);

	shared_set_mark(link->shared, task->mark, MARK_CLEAR);
	if (attach_descriptors(link, task, packed, direct) == -1)
		return -1;
	request.has_attachment = packed->descriptor_count > 0 || direct != -1;
	send_head(&link->outbox, request, (weft_bytes){ packed, packed->input_offset },
	    is_inline && input.size > 0 ? input : no_bytes);
	if (is_inline)
		return 0;
	/* Earlier tasks must not wait while this input is copied. */
	outbox_flush(&link->outbox);
	task->input = input;
	open_file(sender, task);
	if (use == INPUT_LENT)
		TAILQ_INSERT_HEAD(&sender->lent, task, lent_link);
	while (use == INPUT_COPIED && has_input_left(task))
		send_some(sender, task, SIZE_MAX);
	return 0;
}
