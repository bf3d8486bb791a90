/*
 * A task has one question open at a time, and has read each answer before it asks again.  So what
 * is held for it is bounded, and an answer always finds room.  One that does otherwise is hung up
 * on.
 */
#include "caller/asker.h"

#include <linux/sockios.h>
#include <pthread.h>
#include <stdalign.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/message.h"
#include "base/sealed.h"
#include "caller/inbox.h"
#include "proto/answer.h"
#include "proto/packed.h"

struct open_question {
	weft_question question;
	struct asker *asker;
	alignas(max_align_t) char bytes[];
};

_Static_assert(WEFT_MAX_QUESTION_BYTES == FRAME_MAX, "a question is one frame");

struct asker *
asker_new(int epoll, int *other_end)
{
	struct asker *asker = malloc(sizeof(*asker));
	int ends[2];

	if (asker == NULL || fd_socket_pair(SOCK_STREAM, ends) == -1) {
		free(asker);
		return NULL;
	}
	*asker = (struct asker){ .references = 1, .channel = ends[0], .epoll = epoll };
	*other_end = ends[1];
	if (epoll == -1 ||
	    epoll_ctl(epoll, EPOLL_CTL_ADD, ends[0],
	        &(struct epoll_event){ EPOLLIN, { .ptr = asker } }) == 0)
		return asker;
	fd_close_all(ends, 2);
	free(asker);
	return NULL;
}

void
asker_stop_watching(struct asker *asker)
{
	if (asker->epoll != -1)
		epoll_ctl(asker->epoll, EPOLL_CTL_DEL, asker->channel, NULL);
	asker->epoll = -1;
}

static void
hang_up(struct asker *asker)
{
	asker_stop_watching(asker);
	shutdown(asker->channel, SHUT_RDWR);
	asker->has_ended = true;
}

static void
release(struct asker *asker)
{
	int cancellable;

	if (atomic_fetch_sub(&asker->references, 1) > 1)
		return;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellable);
	fd_close(&asker->channel);
	pthread_setcancelstate(cancellable, NULL);
	free(asker);
}

void
asker_disown(struct asker *asker)
{
	if (asker == NULL)
		return;
	buffer_free(&asker->inbox);
	release(asker);
}

void
asker_close(struct asker *asker)
{
	int error = errno;

	if (asker != NULL)
		hang_up(asker);
	asker_disown(asker);
	errno = error;
}

/* ---- Answers ---- */

static int
send_answer(
    struct asker *asker, struct answer head, weft_bytes bytes, const struct passed_fds *passed)
{
	const struct iovec parts[] = { { &head, sizeof(head) },
		{ (void *)bytes.data, bytes.size } };
	ssize_t sent = message_send_parts(asker->channel, parts, 2, passed, MSG_DONTWAIT);

	if (sent == -1)
		return errno == ECONNRESET ? fail(EPIPE) : -1;
	if ((size_t)sent == sizeof(head) + bytes.size)
		return 0;
	shutdown(asker->channel, SHUT_RDWR);
	return fail(ENOBUFS);
}

/* The task must not be left waiting, even if this cannot be sent. */
static int
send_error(struct asker *asker, int error)
{
	int result = send_answer(asker, (struct answer){ .error = error }, no_bytes, NULL);

	if (result == -1)
		shutdown(asker->channel, SHUT_RDWR);
	return result;
}

static int
send_bytes(struct asker *asker, weft_bytes bytes, int fd)
{
	const struct answer head = { 0, fd != -1, bytes.size };
	struct passed_fds passed = { .count = fd != -1, .fds = { fd } };
	int file, result;

	if ((bytes.data == NULL && bytes.size > 0) || fd < -1)
		return fail(EINVAL);
	if (bytes.size > WEFT_MAX_INPUT_BYTES)
		return fail(E2BIG);
	if (bytes.size <= LARGEST_INLINE_ANSWER)
		return send_answer(asker, head, bytes, &passed);
	if ((file = sealed_create("weft-answer", bytes.size)) == -1)
		return -1;
	passed_fds_add(&passed, file);
	result = fd_write_at(file, bytes.data, bytes.size, 0) == 0 ?
	    send_answer(asker, head, no_bytes, &passed) :
	    -1;
	fd_close(&file);
	return result;
}

/* error is 0 for an answer.  One that cannot be sent is declined with the reason. */
static int
conclude(weft_question *question, int error, weft_bytes bytes, int fd)
{
	struct asker *asker = ((struct open_question *)question)->asker;
	int cancellable, result;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellable);
	atomic_store(&asker->awaits_answer, false);
	result = error != 0 ? send_error(asker, error) : send_bytes(asker, bytes, fd);
	if (result == -1 && error == 0)
		send_error(asker, error = errno);
	else
		error = errno;
	release(asker);
	free(question);
	pthread_setcancelstate(cancellable, NULL);
	errno = error;
	return result;
}

int
weft_answer(weft_question *question, weft_bytes answer, int fd)
{
	return question != NULL ? conclude(question, 0, answer, fd) : fail(EINVAL);
}

int
weft_decline(weft_question *question, int error)
{
	int result =
	    question != NULL ? conclude(question, error > 0 ? error : EINVAL, no_bytes, -1) : 0;

	return question != NULL && error > 0 ? result : fail(EINVAL);
}

/* ---- Questions ---- */

static bool
may_ask(const struct asker *asker)
{
	int unread = 0;

	ioctl(asker->channel, SIOCOUTQ, &unread);
	return !atomic_load(&asker->awaits_answer) && unread == 0;
}

static weft_question *
open_question(struct asker *asker, weft_bytes bytes)
{
	struct open_question *open = malloc(sizeof(*open) + bytes.size + 1);

	if (open == NULL) {
		send_error(asker, ENOMEM);
		return NULL;
	}
	*(char *)mempcpy(open->bytes, bytes.data, bytes.size) = '\0';
	open->question = (weft_question){ asker->index, asker->tag, { open->bytes, bytes.size } };
	open->asker = asker;
	atomic_fetch_add(&asker->references, 1);
	atomic_store(&asker->awaits_answer, true);
	return &open->question;
}

/* FRAME_READY is there only to wake the caller of a direct call. */
weft_question *
asker_read(struct asker *asker)
{
	weft_question *question = NULL;
	int result = inbox_read(&asker->inbox, asker->channel);
	struct frame frame;
	weft_bytes body;

	while (result == 1 && (result = inbox_peek(&asker->inbox, &frame, &body)) == 1) {
		if (frame.type == FRAME_QUESTION && may_ask(asker))
			question = open_question(asker, body);
		else if (frame.type != FRAME_READY)
			result = -1;
		inbox_skip(&asker->inbox, &frame);
	}
	if (result == -1)
		hang_up(asker);
	return question;
}
