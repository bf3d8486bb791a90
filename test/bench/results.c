/* Large results.  Each contender sends memory that it already has, into memory that is new. */
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench/bench.h"

enum { SIZE = 64 << 20, SAMPLE_STEP = 4093 };

static char *payload;

static void
make_payload(void)
{
	payload = touched_memory(SIZE);
	for (size_t i = 0; i < SIZE; i += SAMPLE_STEP)
		payload[i] = (char)(i / SAMPLE_STEP);
}

static void
require_payload(const char *data, size_t size)
{
	require(size == SIZE, "the result is whole");
	for (size_t i = 0; i < SIZE; i += SAMPLE_STEP)
		require(data[i] == payload[i], "the result is right");
}

struct transfer {
	char *data;
	size_t size;
};

static int
begin_transfer(struct transfer *transfer)
{
	int ends[2];
	pid_t pid;

	require(pipe(ends) == 0 && (pid = fork()) != -1, "fork");
	if (pid == 0)
		_exit(write(ends[1], payload, SIZE) != SIZE);
	close(ends[1]);
	transfer->size = 0;
	transfer->data =
	    mmap(NULL, SIZE + 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	require(transfer->data != MAP_FAILED, "mmap");
	return ends[0];
}

/* Returns whether it is finished. */
static bool
continue_transfer(struct transfer *transfer, int fd)
{
	ssize_t size = read(fd, transfer->data + transfer->size, SIZE + 1 - transfer->size);

	require(size != -1, "read");
	transfer->size += (size_t)size;
	if (size > 0)
		return false;
	require_payload(transfer->data, transfer->size);
	munmap(transfer->data, SIZE + 1);
	close(fd);
	wait(NULL);
	return true;
}

static double
direct_pipes(size_t count)
{
	struct transfer transfers[SLOTS];
	struct pollfd pipes[SLOTS];
	size_t begun = 0, finished = 0;
	double start;

	make_payload();
	start = now();
	for (; begun < SLOTS; begun++)
		pipes[begun] = (struct pollfd){ begin_transfer(&transfers[begun]), POLLIN };
	while (finished < count) {
		require(poll(pipes, SLOTS, -1) > 0, "poll");
		for (size_t i = 0; i < SLOTS; i++) {
			if (pipes[i].revents == 0 || !continue_transfer(&transfers[i], pipes[i].fd))
				continue;
			finished++;
			pipes[i].fd = begun++ < count ? begin_transfer(&transfers[i]) : -1;
		}
	}
	return now() - start;
}

static int
write_payload(weft_task *task, void *arg)
{
	return weft_write(task, payload, SIZE);
}

static weft_step
check_payload(void *seen, const weft_outcome *outcome)
{
	require_payload(outcome->value.data, outcome->value.size);
	++*(size_t *)seen;
	return WEFT_CONTINUE;
}

static double
through_weft(size_t count)
{
	weft_run *run = run_of(write_payload, count, SLOTS);
	size_t seen = 0;
	double start;

	make_payload();
	start = now();
	require(weft_fold(run, &seen, check_payload) == 0 && seen == count, "weft_fold");
	return now() - start;
}

static double
through_pool(size_t count)
{
	return python_pool("large", count);
}

static double
sealed_by_hand(size_t count)
{
	double start;

	make_payload();
	start = now();
	while (count-- > 0) {
		int file = memfd_create("value", MFD_ALLOW_SEALING), status;
		char *value;
		pid_t pid;

		require(file != -1 && (pid = fork()) != -1, "fork");
		if (pid == 0)
			_exit(write(file, payload, SIZE) != SIZE);
		require(wait(&status) == pid && status == 0 &&
		        fcntl(file, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_SHRINK | F_SEAL_GROW) == 0 &&
		        (value = mmap(NULL, SIZE, PROT_READ, MAP_PRIVATE, file, 0)) != MAP_FAILED,
		    "a sealed file");
		close(file);
		require_payload(value, SIZE);
		munmap(value, SIZE);
	}
	return now() - start;
}

static int
reserve_payload(weft_task *task, void *arg)
{
	void *room = weft_reserve(task, SIZE);

	return room == NULL || memcpy(room, payload, SIZE) == NULL;
}

static double
time_calls(size_t count, weft_fn *fn)
{
	weft_scope *scope;
	double start;

	make_payload();
	scope = weft_open(run_of(NULL, 0, SLOTS));
	start = now();
	while (count-- > 0) {
		weft_outcome *outcome = weft_call(scope, &(weft_spec){ .fn = fn });

		require(outcome != NULL, "weft_call");
		require_payload(outcome->value.data, outcome->value.size);
		weft_outcome_free(outcome);
	}
	start = now() - start;
	weft_close(scope);
	return start;
}

static double
call_writing(size_t count)
{
	return time_calls(count, write_payload);
}

static double
call_reserving(size_t count)
{
	return time_calls(count, reserve_payload);
}

const struct contest one_value = { "one-value", "a call with a value of 64 MiB",
	.contenders = {
	    { "fork and a sealed memfd", sealed_by_hand, 6 },
	    { "weft_write", call_writing, 6 },
	    { "weft_reserve", call_reserving, 6 },
	} };

static int
write_size(weft_task *task, void *arg)
{
	return weft_write(task, &(size_t){ weft_input(task).size }, sizeof(size_t));
}

/* From the submit of an empty function to its outcome. */
static double
time_no_op(size_t count, ssize_t (*submit_large)(weft_scope *, const weft_spec *))
{
	weft_scope *scope = weft_open(run_of(NULL, 0, SLOTS));
	weft_outcome *outcome;
	double total = 0;

	make_payload();
	while (count-- > 0) {
		require(submit_large == NULL ||
		        submit_large(scope,
		            &(weft_spec){ .fn = write_size, .input = { payload, SIZE } }) != -1,
		    "a large submit");
		total -= now();
		require(weft_submit(scope, &(weft_spec){ .fn = write_size, .tag = &total }) != -1,
		    "weft_submit");
		for (; weft_next(scope, &outcome, -1) == 1; weft_outcome_free(outcome)) {
			total += outcome->tag != NULL ? now() : 0;
			require(outcome->kind == WEFT_COMPLETED &&
			        *(const size_t *)outcome->value.data ==
			            (outcome->tag != NULL ? 0 : SIZE),
			    "the input is whole");
		}
	}
	weft_close(scope);
	return total;
}

static double
no_op_alone(size_t count)
{
	return time_no_op(count, NULL);
}

static double
no_op_behind_copied(size_t count)
{
	return time_no_op(count, weft_submit);
}

static double
no_op_behind_lent(size_t count)
{
	return time_no_op(count, weft_submit_nocopy);
}

const struct contest behind_input = { "behind-input", "an empty function behind an input of 64 MiB",
	.contenders = {
	    { "alone", no_op_alone, 8 },
	    { "behind weft_submit", no_op_behind_copied, 8 },
	    { "behind weft_submit_nocopy", no_op_behind_lent, 8 },
	} };

const struct contest results = { "results", "a result of 64 MiB", "Pool",
	.contenders = {
	    { "one direct pipe each", direct_pipes, 8 },
	    { "weft_fold", through_weft, 8 },
	    { "Pool", through_pool, 4 },
	} };
