/* Putting a question to the caller, on the task's direct channel. */
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/error.h"
#include "proto/answer.h"
#include "worker/direct.h"
#include "worker/task.h"

/* An answer that cannot be stored is still read, so that the next is not mistaken for it. */
static int
read_inline(int channel, char *room, size_t size)
{
	char waste[256];

	for (ssize_t got; size > 0; size -= (size_t)got, room += room != NULL ? got : 0)
		if ((got = direct_receive(channel, room != NULL ? room : waste,
		         room != NULL || size < sizeof(waste) ? size : sizeof(waste))) == -1)
			return -1;
	return 0;
}

static int
store_answer(weft_task *task, const struct answer *answer, struct passed_fds *passed)
{
	size_t size = (size_t)answer->size;
	char *room = task->answer = malloc(size + 1);

	if (size <= LARGEST_INLINE_ANSWER && read_inline(task->direct, room, size) == -1)
		task_give_up(task, errno);
	if (answer->error != 0 || room == NULL || passed->is_short)
		return fail(answer->error != 0 ? answer->error : room == NULL ? ENOMEM : EMFILE);
	room[size] = '\0';
	return size > LARGEST_INLINE_ANSWER ?
	    fd_read_at(passed->fds[passed->count - 1], room, size, 0) :
	    0;
}

int
weft_ask(weft_task *task, weft_bytes question, weft_bytes *answer)
{
	struct passed_fds passed;
	struct answer head;
	ssize_t size;
	int result;

	if (task == NULL || (question.data == NULL && question.size > 0))
		return fail(EINVAL);
	if (!task_is_in_worker(task))
		return fail(EPERM);
	if (!task->parent->image->settings.takes_questions)
		return fail(ENOTSUP);
	if (question.size > WEFT_MAX_QUESTION_BYTES)
		return fail(EMSGSIZE);
	if (task->call != NULL)
		atomic_fetch_or(&task->call->state, CALL_ASKING);
	if (direct_send(task->direct, task->packed->index,
	        &(struct direct_frame){ FRAME_QUESTION, question.size > 0 ? question : no_bytes },
	        1) == -1)
		return -1;
	size = message_receive(task->direct, &head, sizeof(head), &passed, MSG_WAITALL);
	/* An answer that was left unread would pass for that of the next question. */
	if (size == -1 && errno != ECONNRESET)
		task_give_up(task, errno);
	if (size != sizeof(head))
		return fail(EPIPE);
	/* Not sooner, since the question may have been a part of it. */
	free(task->answer);
	if ((result = store_answer(task, &head, &passed)) == 0 && head.has_descriptor) {
		result = fd_lift(passed.fds[0]);
		passed.fds[0] = -1;
	}
	passed_fds_close(&passed);
	if (result != -1 && answer != NULL)
		*answer = (weft_bytes){ task->answer, (size_t)head.size };
	return result;
}
