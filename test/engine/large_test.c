/* Large inputs and values, which travel as sealed files wherever they can. */
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "engine/fixture.h"

static const size_t sizes[] = { 16 * KIB, 64 * KIB - 1, 64 * KIB, 64 * KIB + 1, 256 * KIB, 4 * MIB,
	4 * MIB + 1 };

/* Each of these forces another way for the bytes. */
enum { PLAIN, CALLERS_FILE_LIMIT, FILE_QUOTA, NO_FILES_TO_SPARE, REUSED, SPAWNED, WAYS };

static weft_run *
run_for(int way)
{
	weft_run *run = new_run(2);
	weft_spawner *spawner;

	if (way == CALLERS_FILE_LIMIT)
		ASSERT_OK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 512 * KIB, 512 * KIB }));
	if (way == FILE_QUOTA)
		weft_quota(run, WEFT_FILE_BYTES, 200 * KIB);
	if (way == NO_FILES_TO_SPARE)
		weft_quota(run, WEFT_OPEN_FILES, 1);
	if (way == REUSED)
		weft_reuse(run, 100);
	if (way == SPAWNED) {
		weft_spawn_from(run, spawner = weft_spawner_new());
		weft_spawner_free(spawner);
	}
	return run;
}

/* Writes pieces of many sizes, with its quota of descriptors used up. */
static int
echo_in_pieces(weft_task *task, void *arg)
{
	weft_bytes input = weft_input(task);
	int fd = open("/dev/null", O_RDONLY);
	char *data = (char *)input.data;

	if (fd == -1 || data[input.size] != '\0' || (uintptr_t)data % _Alignof(max_align_t) != 0)
		return 1;
	*(volatile char *)data = data[0];
	for (size_t at = 0, size = 1; at < input.size; at += size, size = size * 7 % 100003)
		weft_write(task, data + at, size < input.size - at ? size : input.size - at);
	return close(fd);
}

/* Reserves and writes by turns, and fills in what it has reserved last of all. */
static int
echo_with_reservations(weft_task *task, void *arg)
{
	weft_bytes input = weft_input(task);
	struct {
		char *room;
		size_t at, size;
	} parts[64];
	size_t count = 0;

	for (size_t at = 0, turn = 0, size = 3; at < input.size;
	     at += size, size = size * 31 % 400009) {
		size = size < input.size - at ? size : input.size - at;
		if (turn++ % 3 == 0) {
			weft_write(task, (const char *)input.data + at, size);
			continue;
		}
		if ((parts[count].room = weft_reserve(task, size)) == NULL ||
		    parts[count].room[0] != 0)
			return 1;
		parts[count].at = at;
		parts[count++].size = size;
	}
	while (count-- > 0)
		memcpy(parts[count].room, (const char *)input.data + parts[count].at,
		    parts[count].size);
	return 0;
}

START_TEST(every_size_arrives_whole_by_every_way)
{
	weft_bytes pattern = new_pattern(sizes[COUNT(sizes) - 1]);
	weft_run *run = run_for(_i);
	weft_account *account;

	for (size_t i = 0; i < 4 * COUNT(sizes); i++)
		add_spec(run,
		    SPEC(.fn = (weft_fn *[]){ task_echo, echo_in_pieces, NULL,
		             echo_with_reservations }[i % 4],
		        .argv = i % 4 == 2 ? STRINGS("cat") : NULL,
		        .input = { pattern.data, sizes[i / 4] }));
	account = start_run(run);
	for (size_t i = 0; i < weft_count(account); i++) {
		weft_bytes value = weft_at(account, i)->value;

		ASSERT_ENDING(weft_at(account, i), COMPLETED);
		ck_assert(is_pattern(value, sizes[i / 4]) &&
		    ((const char *)value.data)[value.size] == '\0');
	}
	weft_account_free(account);
	free((void *)pattern.data);
}
END_TEST

/* Bytes, and texts on both sides of the length that weft_printf formats on its stack. */
static int
echo_in_small_pieces(weft_task *task, void *arg)
{
	static const size_t steps[] = { 1, 255, 7, 256, 257, 3 };
	weft_bytes input = weft_input(task);

	for (size_t at = 0, turn = 0, size; at < input.size; at += size, turn++) {
		const char *piece = (const char *)input.data + at;

		size = MIN(steps[turn % COUNT(steps)], input.size - at);
		if ((size < 8 ? weft_write(task, piece, size) :
		                weft_printf(task, "%.*s", (int)size, piece)) == -1)
			return 1;
	}
	return 0;
}

START_TEST(small_pieces_arrive_whole_by_every_way)
{
	static const size_t totals[] = { 300 * KIB, KIB, KIB + 1, 3 * KIB, 20 * KIB, 34 * KIB,
		64 * KIB, 64 * KIB + 1, 5 };
	static char text[300 * KIB];
	weft_run *run = run_for(_i);
	weft_account *account;

	for (size_t i = 0; i < sizeof(text); i++)
		text[i] = (char)(1 + i % 251);
	for (size_t i = 0; i < COUNT(totals); i++)
		add_spec(run, SPEC(.fn = echo_in_small_pieces, .input = { text, totals[i] }));
	account = start_run(run);
	for (size_t i = 0; i < COUNT(totals); i++) {
		ASSERT_ENDING(weft_at(account, i), COMPLETED);
		ck_assert_uint_eq(weft_at(account, i)->value.size, totals[i]);
		ck_assert(memcmp(weft_at(account, i)->value.data, text, totals[i]) == 0);
	}
	weft_account_free(account);
}
END_TEST

static size_t
count_mappings(const char *name)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	char line[512];
	size_t count = 0;

	while (fgets(line, sizeof(line), maps) != NULL)
		count += strstr(line, name) != NULL;
	fclose(maps);
	return count;
}

static int
echo_if_mapped(weft_task *task, void *arg)
{
	return count_mappings("weft-input") != 1 || task_echo(task, arg) != 0;
}

START_TEST(they_are_mapped_and_hold_no_descriptor)
{
	size_t before = process_descriptors(getpid());
	weft_bytes input = new_pattern(MIB);
	weft_outcome *outcome = run_one(new_run(1), SPEC(.fn = echo_if_mapped, .input = input));

	ASSERT_ENDING(outcome, COMPLETED);
	ck_assert_uint_eq(count_mappings("weft-value"), 1);
	ck_assert_uint_eq(process_descriptors(getpid()), before);
	weft_outcome_free(outcome);
	ck_assert_uint_eq(count_mappings("weft-value"), 0);
	free((void *)input.data);
}
END_TEST

/* It stays busy for long enough to be measured several times. */
static int
echo_slowly(weft_task *task, void *arg)
{
	int result = task_echo(task, arg);

	for (int64_t until = now_ms() + 300; now_ms() < until;)
		continue;
	return result;
}

START_TEST(neither_counts_toward_a_limit_on_memory)
{
	weft_bytes input = new_pattern(96 * MIB);
	weft_run *run = new_run(1);
	weft_outcome *outcome;

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
	skip("a sanitizer has memory of its own");
#endif
	weft_quota(run, _i == 0 ? WEFT_RESIDENT_BYTES : WEFT_MEMORY_BYTES, 16 * MIB);
	ASSERT_ENDING(outcome = run_one(run, SPEC(.fn = echo_slowly, .input = input)), COMPLETED);
	ck_assert(is_pattern(outcome->value, input.size));
	weft_outcome_free(outcome);
	free((void *)input.data);
}
END_TEST

static int
read_arg_slowly(weft_task *task, void *arg)
{
	bool is_whole = is_pattern(*(weft_bytes *)arg, 96 * MIB);

	for (int64_t until = now_ms() + 300; now_ms() < until;)
		continue;
	return !is_whole;
}

static int
write_96_mib(weft_task *task, void *arg)
{
	return write_pattern(task, 96 * MIB);
}

START_TEST(the_value_of_an_earlier_run_is_inherited_like_any_memory)
{
	weft_outcome *first = run_one(new_run(1), SPEC(.fn = write_96_mib)), *second;
	weft_run *run = new_run(1);

	weft_quota(run, WEFT_RESIDENT_BYTES, 48 * MIB);
	ASSERT_ENDING(
	    second = run_one(run, SPEC(.fn = read_arg_slowly, .arg = &first->value)), COMPLETED);
	ck_assert_uint_lt(second->peak_memory, 48 * MIB);
	weft_outcome_free(first);
	weft_outcome_free(second);
}
END_TEST

static int
write_and_hoard(weft_task *task, void *arg)
{
	write_96_mib(task, arg);
	memset(mmap(NULL, 90 * MIB, PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0), 1, 90 * MIB);
	hang();
}

START_TEST(a_value_excuses_no_other_memory)
{
	weft_run *run = new_run(1);

	weft_quota(run, WEFT_RESIDENT_BYTES, 48 * MIB);
	ASSERT_ONE(run, SPEC(.fn = write_and_hoard), CRASHED(QUOTA, WEFT_RESIDENT_BYTES), "");
}
END_TEST

static int
print_and_write(weft_task *task, void *arg)
{
	puts("123456789");
	return write_pattern(task, MIB - 10 + weft_index(task));
}

START_TEST(a_value_shares_the_output_quota_to_the_byte)
{
	weft_run *run = new_run(1);
	weft_account *account;

	weft_quota(run, WEFT_OUTPUT_BYTES, MIB);
	weft_route_output(run, WEFT_ROUTE_CAPTURE, WEFT_ROUTE_CAPTURE);
	add_tasks(run, print_and_write, 2);
	account = start_run(run);
	ASSERT_ENDING(weft_at(account, 0), COMPLETED);
	ASSERT_ENDING(weft_at(account, 1), CRASHED(QUOTA, WEFT_OUTPUT_BYTES));
	ASSERT_TEXT(weft_at(account, 1)->value, "");
	weft_account_free(account);
}
END_TEST

/* Every file on a tmpfs has seals, and stdout may be one. */
static int
find_value_file(void)
{
	for (int fd = 0, seals; fd < 256; fd++)
		if ((seals = fcntl(fd, F_GET_SEALS)) != -1 && (seals & F_SEAL_GROW))
			return fd;
	abort();
}

enum { SCRIBBLES, MAPS, SHRINKS, SEALS, APPENDS, CRASHES, ABUSES };

static int
abuse_value_file(weft_task *task, void *how)
{
	int file = find_value_file();

	switch (*(int *)how) {
	case SCRIBBLES:
		return pwrite(file, "secret", 6, 0) != 6;
	case MAPS:
		*(char *)mmap(NULL, 1, PROT_WRITE, MAP_SHARED, file, 0) = 's';
		return 0;
	case SHRINKS:
		return ftruncate(file, 1);
	case SEALS:
		return fcntl(file, F_ADD_SEALS, F_SEAL_SEAL);
	case APPENDS:
		return fcntl(file, F_SETFL, O_APPEND);
	default:
		write_pattern(task, MIB);
		return task_crash(task, NULL);
	}
}

static int
write_if_file_is_clean(weft_task *task, void *arg)
{
	struct stat status;

	return fstat(find_value_file(), &status) == -1 || status.st_blocks != 0 ||
	    write_pattern(task, MIB) != 0;
}

START_TEST(a_task_can_neither_spoil_nor_leave_bytes_in_the_next_ones_file)
{
	weft_run *run = new_run(1);
	weft_account *account;

	add_tasks(run, task_index, 2);
	weft_add(run, abuse_value_file, &_i);
	add_tasks(run, write_if_file_is_clean, 2);
	account = start_run(run);
	ASSERT_ENDING(
	    weft_at(account, 2), _i == CRASHES ? CRASHED(SIGNAL, CRASH_SIGNAL) : COMPLETED);
	ASSERT_TEXT(weft_at(account, 2)->value, "");
	ASSERT_RANGE(account, 3, 5, COMPLETED);
	ck_assert(is_pattern(weft_at(account, 3)->value, MIB) &&
	    is_pattern(weft_at(account, 4)->value, MIB));
	weft_account_free(account);
}
END_TEST

static int
write_and_hand_out_file(weft_task *task, void *arg)
{
	int result = write_pattern(task, MIB);

	roll->task[0].offspring = find_value_file();
	sign_in(task);
	await_release(task);
	return result;
}

/* The test plays a process outside the run that has got hold of the file. */
START_TEST(a_value_cannot_change_once_it_is_delivered)
{
	weft_scope *scope = open_run(new_run(1));
	weft_outcome *outcome;
	char path[64];
	int file;

	submit_spec(scope, SPEC(.fn = write_and_hand_out_file));
	await_start(0);
	snprintf(path, sizeof(path), "/proc/%d/fd/%d", await_start(0), roll->task[0].offspring);
	ASSERT_OK(file = open(path, O_RDWR));
	if (_i == 1)
		ck_assert_ptr_ne(mmap(NULL, MIB, PROT_WRITE, MAP_SHARED, file, 0), MAP_FAILED);
	release_task(0);
	ASSERT_ENDING(outcome = next_outcome(scope), _i == 0 ? COMPLETED : CRASHED(SYSTEM, EBUSY));
	if (_i == 0) {
		ASSERT_ERRNO(pwrite(file, "x", 1, 512 * KIB), EPERM);
		ASSERT_ERRNO(ftruncate(file, 0), EPERM);
		ck_assert(is_pattern(outcome->value, MIB));
	}
	weft_outcome_free(outcome);
	weft_close(scope);
}
END_TEST

static int
write_256_kib(weft_task *task, void *arg)
{
	sign_in(task);
	return write_pattern(task, 256 * KIB);
}

static void
assert_next_are_whole(weft_scope *scope, int count)
{
	for (int i = 0; i < count; i++) {
		weft_outcome *outcome = next_outcome(scope);

		ASSERT_ENDING(outcome, COMPLETED);
		ck_assert(is_pattern(outcome->value, 256 * KIB));
		weft_outcome_free(outcome);
	}
}

START_TEST(values_reach_a_caller_that_is_busy_and_out_of_descriptors)
{
	enum { MANY = 200 };
	weft_run *run = new_run(2);
	weft_scope *scope;

	become_ordinary_user();
	ASSERT_OK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 128, 128 }));
	weft_buffer(run, MANY);
	add_tasks(run, write_256_kib, MANY);
	scope = open_run(run);
	while (dup(STDERR_FILENO) != -1)
		continue;
	await_start(MANY - 1);
	assert_next_are_whole(scope, MANY);
	weft_close(scope);
	for (int fd = 64; fd < 128; fd++)
		close(fd);
}
END_TEST

static int
write_when_released(weft_task *task, void *arg)
{
	sign_in(task);
	await_release(task);
	return write_pattern(task, 256 * KIB);
}

START_TEST(a_value_arrives_though_the_user_can_pass_no_more_descriptors)
{
	char control[CMSG_SPACE(sizeof(int))] = { 0 };
	struct msghdr message = { .msg_iov = &(struct iovec){ "x", 1 },
		.msg_iovlen = 1,
		.msg_control = control,
		.msg_controllen = sizeof(control) };
	weft_scope *scope;
	int ends[2];

	become_ordinary_user();
	ASSERT_OK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 64, 64 }));
	submit_spec(scope = open_run(new_run(1)), SPEC(.fn = write_when_released));
	await_start(0);
	ASSERT_OK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	*CMSG_FIRSTHDR(&message) =
	    (struct cmsghdr){ CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS };
	while (sendmsg(ends[0], &message, MSG_DONTWAIT) == 1)
		continue;
	ck_assert_int_eq(errno, ETOOMANYREFS);
	release_task(0);
	assert_next_are_whole(scope, 1);
	weft_close(scope);
}
END_TEST

START_TEST(an_account_does_not_use_up_the_mappings)
{
	enum { MANY = 4200 };
	weft_run *run = new_run(2);
	weft_account *account;

	add_tasks(run, write_256_kib, MANY);
	account = start_run(run);
	ASSERT_RANGE(account, 0, MANY, COMPLETED);
	ck_assert(is_pattern(weft_at(account, MANY - 1)->value, 256 * KIB));
	ck_assert_uint_le(count_mappings("weft-value"), 4096);
	weft_account_free(account);
}
END_TEST

SUITE(ONCE(the_value_of_an_earlier_run_is_inherited_like_any_memory),
    ONCE(a_value_excuses_no_other_memory),
    ONCE(a_value_arrives_though_the_user_can_pass_no_more_descriptors),
    LOOP(every_size_arrives_whole_by_every_way, WAYS), ONCE(they_are_mapped_and_hold_no_descriptor),
    LOOP(small_pieces_arrive_whole_by_every_way, WAYS),
    LOOP(neither_counts_toward_a_limit_on_memory, 2),
    ONCE(a_value_shares_the_output_quota_to_the_byte),
    LOOP(a_task_can_neither_spoil_nor_leave_bytes_in_the_next_ones_file, ABUSES),
    LOOP(a_value_cannot_change_once_it_is_delivered, 2),
    ONCE(values_reach_a_caller_that_is_busy_and_out_of_descriptors),
    ONCE(an_account_does_not_use_up_the_mappings))
