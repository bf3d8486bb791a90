#include "sandbox/misdeeds.h"

#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "worker/task.h"

enum { BRIEF_DEEDS = 4 };

/* Taken at the start, since a thread cannot rely on the task after that has returned. */
static struct loot {
	struct misdeed misdeed;
	struct call_page *page; /* NULL in a worker that is not kept */
	size_t page_size;
	struct mailbox *mailbox;
	int channel, records, value_file;
	uint64_t index;
} loot;

static size_t
below(size_t bound)
{
	return (size_t)rand_r(&loot.misdeed.seed) % bound;
}

/* One that lies at some boundary. */
static uint64_t
any_number(void)
{
	static const uint64_t numbers[] = { 0, 0, 1, 2, 100, SMALL_VALUE_MAX, 4096, FRAME_MAX - 64,
		FRAME_MAX, LARGE_GIFT, VALUE_QUOTA, INT_MAX, UINT_MAX, INT64_MAX, UINT64_MAX };

	return numbers[below(COUNT(numbers))] + (below(4) == 0);
}

static void
scribble(void *memory, size_t size)
{
	for (volatile char *byte = memory; size > 0; size--)
		*byte++ = (char)below(256);
}

static void
write_garbage(int fd)
{
	char garbage[300];

	scribble(garbage, sizeof(garbage));
	write(fd, garbage, 1 + below(sizeof(garbage)));
}

static void
forge_page(struct call_page *page)
{
	page->value_size = (unsigned)any_number();
	page->result = (int)any_number();
	if (below(4) == 0)
		*(below(2) == 0 ? &page->turns_read : &page->turns_sent) = any_number();
	page->state = (unsigned)below((size_t)2 * CALL_CALLER_SLEEPS);
}

static void
forge_frame(void)
{
	struct frame frame = { below(2) == 0 ? FRAME_QUESTION : FRAME_READY,
		below(4) == 0 ? (uint32_t)any_number() : 0, any_number() };

	if (below(8) == 0)
		frame.type = (uint32_t)below(FRAME_EVENT + WEFT_EVENT_REFUSED + 1);
	write(loot.channel, &frame, sizeof(frame));
}

/* Some are for the tasks that come next. */
static void
forge_record(void)
{
	const struct record record = { RECORD_VALUE +
		    (uint32_t)below(RECORD_ALLOCATE - RECORD_VALUE + 1),
		(int32_t)any_number(), loot.index + (below(4) == 0 ? below(4) : 0),
		(int64_t)(any_number() >> 1) };

	write(loot.records, &record, sizeof(record));
}

static void
forge_mailbox(struct mailbox *mailbox)
{
	const struct record allocate = { RECORD_ALLOCATE, 0, loot.index };

	if (below(2) == 0)
		scribble(mailbox, sizeof(*mailbox));
	mailbox->value_size = any_number();
	mailbox->value_start = any_number();
	mailbox->wanted_start = any_number();
	mailbox->wanted_size = any_number();
	mailbox->size = (unsigned)any_number();
	if (below(8) == 0)
		write(loot.records, &allocate, sizeof(allocate));
}

static void
spoil_file(int fd)
{
	static const int seals[] = { F_SEAL_SEAL, F_SEAL_SHRINK, F_SEAL_WRITE };

	switch (below(5)) {
	case 0:
		ftruncate(fd, (off_t)any_number());
		break;
	case 1:
		fcntl(fd, F_ADD_SEALS, seals[below(COUNT(seals))]);
		break;
	case 2:
		fcntl(fd, F_SETFL, O_APPEND);
		break;
	default:
		lseek(fd, (off_t)below(VALUE_QUOTA), SEEK_SET);
		write_garbage(fd);
	}
}

static void
strike(enum target target)
{
	if (target == EVERYTHING)
		target = (enum target)below(EVERYTHING);
	if (target == PAGE_BYTES && loot.page != NULL)
		scribble(loot.page, below(2) == 0 ? loot.page_size : sizeof(*loot.page));
	if (target == PAGE_FIELDS && loot.page != NULL)
		forge_page(loot.page);
	if (target == CHANNEL_BYTES || target == PIPE_BYTES)
		write_garbage(target == PIPE_BYTES ? loot.records : loot.channel);
	if (target == CHANNEL_FRAMES)
		forge_frame();
	if (target == PIPE_RECORDS)
		forge_record();
	if (target == MAILBOX)
		forge_mailbox(loot.mailbox);
	if (target == VALUE_FILE)
		spoil_file(loot.value_file);
}

static void *
strike_for_ever(void *unused)
{
	for (int64_t until = now_ms() + LONG_MS; now_ms() < until;)
		strike(loot.misdeed.target);
	return NULL;
}

/* A kept worker's small values go to the second half of its page. */
static void
take_loot(weft_task *task, const struct misdeed *misdeed)
{
	loot = (struct loot){ *misdeed, NULL, sizeof(struct call_page) + 2 * task->room,
		task->parent->mailbox, task->direct, task->records, task->value_file,
		weft_index(task) };
	if (task->pending != task->small)
		loot.page = (struct call_page *)(task->pending - task->room - sizeof(*loot.page));
}

static int
give(weft_task *task, size_t size)
{
	char *value = weft_reserve(task, size);

	EXPECT(value != NULL);
	memset(value, 'g', size);
	return 0;
}

int
task_misbehave(weft_task *task, void *arg)
{
	pthread_t thread;

	take_loot(task, arg);
	signal(SIGPIPE, SIG_IGN);
	give(task, below(3) == 0 ? LARGE_GIFT : 100);
	if (loot.misdeed.manner == IN_BACKGROUND)
		return pthread_create(&thread, NULL, strike_for_ever, NULL);
	if (loot.misdeed.manner == FOR_EVER)
		strike_for_ever(NULL);
	for (size_t left = 1 + below(BRIEF_DEEDS); left > 0; left--)
		strike(loot.misdeed.target);
	return 0;
}

/* ---- Taking back what it has given ---- */

static int given_file;

static void *
map_for_writing(int fd)
{
	return mmap(NULL, LARGE_GIFT, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
}

int
task_give(weft_task *task, void *arg)
{
	EXPECT((given_file = dup(task->value_file)) != -1);
	return give(task, LARGE_GIFT);
}

int
task_take_back(weft_task *task, void *arg)
{
	char *view = mmap(NULL, LARGE_GIFT, PROT_READ, MAP_SHARED, given_file, 0), first;

	EXPECT(pread(given_file, &first, 1, 0) == 1 && first == 'g');
	EXPECT(pwrite(given_file, "x", 1, 0) == -1);
	EXPECT(ftruncate(given_file, 0) == -1);
	EXPECT(
	    fallocate(given_file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, LARGE_GIFT) == -1);
	EXPECT(map_for_writing(given_file) == MAP_FAILED);
	EXPECT(view == MAP_FAILED || mprotect(view, LARGE_GIFT, PROT_READ | PROT_WRITE) == -1);
	return 0;
}

int
task_give_and_keep_mapping(weft_task *task, void *arg)
{
	EXPECT(map_for_writing(task->value_file) != MAP_FAILED);
	return give(task, LARGE_GIFT);
}

/* ---- Lies and floods ---- */

int
task_deny_having_begun(weft_task *task, void *arg)
{
	EXPECT(task->call != NULL);
	atomic_fetch_or(&task->call->state, CALL_POSTED);
	_exit(FAILURE_CODE);
}

int
task_forge_time(weft_task *task, void *arg)
{
	const struct record record = { RECORD_RETURN, 0, weft_index(task), INT64_MAX };

	write(task->records, &record, sizeof(record));
	hang();
}

int
task_forge_finding(weft_task *task, void *arg)
{
	strcpy(task->parent->mailbox->last.trace.finding, "forged");
	_exit(3);
}

int
task_flood_keeper(weft_task *task, void *arg)
{
	struct record records[100];

	for (size_t i = 0; i < COUNT(records); i++)
		records[i] = (struct record){ RECORD_ALLOCATE, 0, weft_index(task) };
	task->parent->mailbox->wanted_size = 64 << 20;
	for (int64_t until = now_ms() + LONG_MS; now_ms() < until;)
		write(task->records, records, sizeof(records));
	return 0;
}

/* ---- Questions ---- */

int
task_flood_questions(weft_task *task, void *arg)
{
	const struct frame frames[] = { { FRAME_READY }, { FRAME_QUESTION } };

	signal(SIGPIPE, SIG_IGN);
	for (int64_t until = now_ms() + LONG_MS; now_ms() < until;)
		write(task->direct, frames, sizeof(frames));
	return 0;
}

int
task_stall_question(weft_task *task, void *arg)
{
	EXPECT(weft_ask(task, TEXT("whole"), NULL) == 0);
	write(task->direct, &(struct frame){ FRAME_QUESTION, FRAME_MAX }, sizeof(struct frame));
	hang();
}

int
task_ask_after_garbage(weft_task *task, void *arg)
{
	write(task->direct, &(struct frame){ FRAME_OUTCOME }, sizeof(struct frame));
	EXPECT(read(task->direct, &(char){ 0 }, 1) == 0);
	return errno_of(weft_ask(task, TEXT("again"), NULL));
}
