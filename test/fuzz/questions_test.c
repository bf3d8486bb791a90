/*
 * What the caller reads from a task that asks, in pieces of any size.  Each question must be the
 * bytes that were sent, and the caller must hang up exactly at the first frame that is not sound or
 * that comes before the last answer has been read.
 */
#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#include "caller/asker.h"
#include "fuzz/target.h"
#include "proto/answer.h"
#include "proto/frame.h"

enum { INDEX = 3 };

/* The first byte holds one of these for each of four questions in turn. */
enum treatment { ANSWERED, DECLINED, LEFT_UNREAD, LEFT_OPEN };

struct conversation {
	uint8_t treatments, cut;
	struct frame first;
	char first_bytes[5];
	struct frame ready, empty, last;
	char last_bytes[40];
} __attribute__((packed));

#define CONVERSATION(treatments, cut)                                                              \
	{                                                                                          \
		treatments, cut, { FRAME_QUESTION, 5 }, "more", { FRAME_READY },                   \
		    { FRAME_QUESTION }, { FRAME_QUESTION, 40, 9 }, "a file"                        \
	}

static const struct conversation conversations[] = { CONVERSATION(DECLINED << 2, 6),
	CONVERSATION(LEFT_UNREAD << 2, 0), CONVERSATION(LEFT_OPEN, 20),
	CONVERSATION(ANSWERED, 255) };

#define AS_SEED(i)                                                                                 \
	{                                                                                          \
		(const char *)&conversations[i], sizeof(struct conversation)                       \
	}

const struct input seeds[] = { AS_SEED(0), AS_SEED(1), AS_SEED(2), AS_SEED(3), { 0 } };

/* What the task knows of the conversation. */
struct model {
	struct input arrived; /* and not yet taken as a whole frame */
	bool is_waiting, has_ended;
};

/* Returns the question that the frames so far should give, with NULL for its data if none. */
static struct input
expect(struct model *model)
{
	struct input question = { 0 };
	struct frame frame;

	while (!model->has_ended && model->arrived.size >= sizeof(frame)) {
		memcpy(&frame, model->arrived.data, sizeof(frame));
		if ((model->has_ended = frame.size > WEFT_MAX_QUESTION_BYTES) ||
		    model->arrived.size < sizeof(frame) + frame.size)
			break;
		take_bytes(&model->arrived, sizeof(frame));

		struct input body = take_bytes(&model->arrived, frame.size);

		if (frame.type == FRAME_QUESTION && !model->is_waiting) {
			question = body;
			model->is_waiting = true;
		} else {
			model->has_ended = frame.type != FRAME_READY;
		}
	}
	return question;
}

static void
reply(struct model *model, weft_question *question, enum treatment treatment, int task_end)
{
	struct {
		struct answer head;
		char bytes[2];
	} got;
	bool is_declined = treatment == DECLINED;
	int result = is_declined ? weft_decline(question, EDOM) :
	                           weft_answer(question, (weft_bytes){ "a", 1 }, -1);

	REQUIRE(model->has_ended ? result == -1 && errno == EPIPE : result == 0);
	if (model->has_ended || treatment == LEFT_UNREAD)
		return;
	REQUIRE(recv(task_end, &got, sizeof(got), MSG_DONTWAIT) ==
	    (ssize_t)sizeof(got.head) + !is_declined);
	REQUIRE(got.head.error == (is_declined ? EDOM : 0) && got.head.size == !is_declined);
	model->is_waiting = false;
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct input wire = { (const char *)data, size };
	unsigned treatments = take_byte(&wire), cut = 1U + take_byte(&wire), count = 0;
	struct model model = { .arrived.data = wire.data };
	weft_question *left_open = NULL;
	int task_end;
	struct asker *asker = asker_new(-1, &task_end);

	REQUIRE(asker != NULL);
	asker->index = INDEX;
	while (wire.size > 0 && !model.has_ended) {
		struct input piece = take_bytes(&wire, cut);

		REQUIRE(write(task_end, piece.data, piece.size) == (ssize_t)piece.size);
		model.arrived.size += piece.size;

		struct input expected = expect(&model);
		weft_question *question = asker_read(asker);

		REQUIRE(asker->has_ended == model.has_ended);
		REQUIRE(model.has_ended || buffer_size(&asker->inbox) == model.arrived.size);
		REQUIRE((question == NULL) == (expected.data == NULL));
		if (question == NULL)
			continue;
		REQUIRE(question->index == INDEX && question->bytes.size == expected.size);
		REQUIRE(memcmp(question->bytes.data, expected.data, expected.size) == 0);
		REQUIRE(((const char *)question->bytes.data)[expected.size] == '\0');

		enum treatment treatment = treatments >> (count++ % 4 * 2) & 3;

		if (treatment == LEFT_OPEN)
			left_open = question;
		else
			reply(&model, question, treatment, task_end);
	}
	asker_close(asker);
	model.has_ended = true;
	if (left_open != NULL)
		reply(&model, left_open, ANSWERED, task_end);
	close(task_end);
	return 0;
}
