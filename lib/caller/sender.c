#include "caller/sender.h"

#include <errno.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/sealed.h"

enum {
	LARGEST_INLINE = 16 << 10,
	SMALLEST_FILE = 64 << 10,
	MOST_PER_FLUSH = 1 << 20, /* so that no call holds up an event loop for long */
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
	return (struct request){ .type = (uint16_t)type, .mark = task->mark, .index = task->index };
}

static weft_bytes
part_of(weft_bytes bytes, size_t offset, size_t most)
{
	return (weft_bytes){ (const char *)bytes.data + offset, MIN(bytes.size - offset, most) };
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
	const struct request request = request_for(task, REQUEST_INPUT_FILE);
	struct link *link = sender->link;

	if (sealed_finish(task->input_file) == -1 ||
	    outbox_attach(&link->outbox, link->shared, request, &passed) == -1)
		return -1;
	outbox_add(&link->outbox, request, no_bytes, no_bytes);
	fd_close(&task->input_file);
	return 0;
}

/* After any failure it starts again with pieces, which also find out whether the input is readable.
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

static size_t
send_piece(struct sender *sender, struct pending_task *task)
{
	weft_bytes part = part_of(task->input, task->input_sent, REQUEST_MAX);
	struct outbox *outbox = &sender->link->outbox;

	task->input_sent += part.size;
	if (outbox_send(outbox, request_for(task, REQUEST_MORE), part) == -1) {
		outbox_add(outbox, request_for(task, REQUEST_UNREADABLE), no_bytes, no_bytes);
		task->input_sent = task->input.size;
	}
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

	for (size_t done = 0;
	     done < MOST_PER_FLUSH && (task = TAILQ_FIRST(&sender->lent)) != NULL;) {
		done += send_some(sender, task, MOST_PER_FLUSH - done);
		TAILQ_REMOVE(&sender->lent, task, link);
		if (has_input_left(task))
			TAILQ_INSERT_TAIL(&sender->lent, task, link);
	}
	outbox_flush(&sender->link->outbox);
}

void
sender_forget(struct sender *sender, struct pending_task *task)
{
	if (has_input_left(task))
		TAILQ_REMOVE(&sender->lent, task, link);
	fd_close(&task->input_file);
	sender->file_count -= task->has_had_file;
}

/* ---- The job ---- */

static int
attach_descriptors(
    struct link *link, const struct pending_task *task, const struct job *job, int direct)
{
	struct passed_fds passed;

	passed.count = 0;
	for (size_t i = 0; i < job->descriptor_count; i++)
		passed_fds_add(&passed, job_descriptors(job)[i].fd);
	if (direct != -1)
		passed_fds_add(&passed, direct);
	return passed.count > 0 ?
	    outbox_attach(&link->outbox, link->shared, request_for(task, REQUEST_TASK), &passed) :
	    0;
}

static void
send_head(struct outbox *outbox, const struct pending_task *task, weft_bytes head,
    weft_bytes inline_input)
{
	const size_t most = REQUEST_MAX - LARGEST_INLINE;

	for (size_t at = 0; at < head.size; at += most)
		outbox_add(outbox, request_for(task, at == 0 ? REQUEST_TASK : REQUEST_MORE),
		    part_of(head, at, most), at + most < head.size ? no_bytes : inline_input);
}

int
sender_send(struct sender *sender, struct pending_task *task, const struct job *job,
    weft_bytes input, enum input_use use, int direct)
{
	struct link *link = sender->link;
	bool is_inline = input.size <= LARGEST_INLINE;

	shared_set_mark(link->shared, task->mark, MARK_CLEAR);
	if (attach_descriptors(link, task, job, direct) == -1)
		return -1;
	send_head(&link->outbox, task, (weft_bytes){ job, job->input_offset },
	    is_inline && input.size > 0 ? input : no_bytes);
	if (is_inline)
		return 0;
	/* Earlier tasks must not wait while this input is copied. */
	outbox_flush(&link->outbox);
	task->input = input;
	open_file(sender, task);
	if (use == INPUT_LENT)
		TAILQ_INSERT_HEAD(&sender->lent, task, link);
	while (use == INPUT_COPIED && has_input_left(task))
		send_some(sender, task, SIZE_MAX);
	return 0;
}
