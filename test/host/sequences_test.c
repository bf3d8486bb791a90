/* The random numbers that tasks draw. */
#include <pthread.h>
#include <sys/mman.h>

#include "engine/fixture.h"

/* NOLINTBEGIN(cert-msc30-c,cert-msc32-c,cert-msc50-cpp,cert-msc51-cpp): these are the subject */
enum { TASKS = 40, DRAWS = 3 };

struct draws {
	long random[DRAWS], rand48[DRAWS];
};

static struct draws
draw(void)
{
	struct draws draws;

	for (int i = 0; i < DRAWS; i++) {
		draws.random[i] = i == 0 ? rand() : random();
		draws.rand48[i] = i == 0 ? (long)(drand48() * 1e9) : lrand48();
	}
	return draws;
}

/* What a task leaves behind in a reused worker must not matter to the next. */
static int
task_draw(weft_task *task, void *arg)
{
	struct draws draws = draw();

	for (size_t i = 0; i < weft_index(task); i++)
		draw();
	if (weft_index(task) % 7 == 3)
		srand(1);
	return weft_write(task, &draws, sizeof(draws));
}

static void
seed(unsigned number)
{
	srand(number);
	srand48(number);
}

static void
collect(weft_run *run, struct draws *all)
{
	weft_account *account;

	add_tasks(run, task_draw, TASKS);
	account = start_run(run);
	ASSERT_RANGE(account, 0, TASKS, COMPLETED);
	for (size_t i = 0; i < TASKS; i++)
		memcpy(&all[i], weft_at(account, i)->value.data, sizeof(*all));
	weft_account_free(account);
}

static void
assert_all_differ(const struct draws *all, size_t count)
{
	size_t repeats = 0;

	for (size_t i = 0; i < count * DRAWS; i++)
		for (size_t j = 0; j < i; j++)
			repeats +=
			    all[i / DRAWS].random[i % DRAWS] == all[j / DRAWS].random[j % DRAWS] ||
			    all[i / DRAWS].rand48[i % DRAWS] == all[j / DRAWS].rand48[j % DRAWS];
	ck_assert_uint_eq(repeats, 0);
}

START_TEST(tasks_and_runs_differ_and_a_seed_repeats_them)
{
	struct draws all[3 * TASKS + 1], again[2 * TASKS];

	seed(7);
	collect(new_run(2), all);
	collect(new_run(2), all + TASKS);
	seed(8);
	collect(new_run(2), all + 2 * TASKS);
	all[3 * TASKS] = draw();
	assert_all_differ(all, COUNT(all));
	seed(7);
	collect(new_run(2), again);
	collect(new_run(2), again + TASKS);
	ck_assert_mem_eq(all, again, sizeof(again));
}
END_TEST

enum way { ONE_SLOT, REUSED, SPAWNED, PREPARED, CONFINED, WAY_COUNT };

static weft_run *
run_by(enum way way)
{
	weft_run *run = new_run(way == ONE_SLOT ? 1 : 3);
	weft_sandbox *sandbox = weft_sandbox_new();
	weft_spawner *spawner = NULL;

	draw();
	if (way == REUSED)
		weft_reuse(run, 11);
	if (way == PREPARED)
		spawner = weft_spawner_prepare(NULL, SPEC(.fn = task_draw), NULL);
	else if (way >= SPAWNED)
		spawner = weft_spawner_new();
	if (way >= SPAWNED)
		ASSERT_OK(weft_spawn_from(run, spawner));
	if (way == CONFINED)
		weft_confine(run, sandbox);
	weft_sandbox_free(sandbox);
	weft_spawner_free(spawner);
	if (weft_missing(run) != NULL)
		skip(weft_missing(run));
	return run;
}

START_TEST(the_numbers_do_not_depend_on_where_the_task_runs)
{
	struct draws expected[TASKS], actual[TASKS];
	weft_run *run = run_by(_i);

	seed(7);
	collect(new_run(2), expected);
	seed(7);
	collect(run, actual);
	ck_assert_mem_eq(expected, actual, sizeof(actual));
}
END_TEST

START_TEST(seeding_one_generator_is_enough_to_repeat_it)
{
	struct draws first[TASKS], second[TASKS], third[TASKS];

	seed(7);
	collect(new_run(2), first);
	srand(7);
	collect(new_run(2), second);
	srand48(7);
	collect(new_run(2), third);
	ck_assert_mem_eq(first[1].random, second[1].random, sizeof(first->random));
	ck_assert_mem_eq(first[1].rand48, third[1].rand48, sizeof(first->rand48));
	ck_assert_mem_ne(first[1].rand48, second[1].rand48, sizeof(first->rand48));
}
END_TEST

START_TEST(a_table_from_initstate_serves_as_well)
{
	static int32_t table[64];
	struct draws fresh[TASKS], reused[TASKS];
	const size_t sizes[] = { 8, 32, 64, 256 };
	weft_run *run = run_by(REUSED);

	initstate(7, (char *)table, sizes[_i]);
	seed(7);
	collect(new_run(2), fresh);
	assert_all_differ(fresh, TASKS);
	seed(7);
	collect(run, reused);
	ck_assert_mem_eq(fresh, reused, sizeof(fresh));
	ck_assert_ptr_eq(setstate((char *)table), table);
}
END_TEST

static int
draw_from_own_seeds(weft_task *task, void *arg)
{
	static int32_t other[32];
	char *table = initstate(1, (char *)other, sizeof(other));

	setstate(table);
	srand(7);
	return weft_printf(task, "%d %ld", rand(), nrand48((unsigned short[]){ 1, 2, 3 }));
}

START_TEST(a_task_that_seeds_for_itself_gets_what_the_caller_would)
{
	char expected[64];

	lcong48((unsigned short[]){ 1, 2, 3, 0x1235, 0x5678, 0x9abc, 77 });
	srand(7);
	snprintf(
	    expected, sizeof(expected), "%d %ld", rand(), nrand48((unsigned short[]){ 1, 2, 3 }));
	ASSERT_ONE(new_run(1), SPEC(.fn = draw_from_own_seeds), COMPLETED, expected);
}
END_TEST

static int
leave_table_behind(weft_task *task, void *arg)
{
	char *table = mmap(NULL, 256, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	return table == MAP_FAILED || initstate(1, table, 256) == NULL || munmap(table, 256) == -1;
}

START_TEST(a_table_that_has_ended_with_its_task_harms_no_later_one)
{
	weft_run *run = new_run(1);
	weft_account *account;

	weft_reuse(run, 10);
	add_tasks(run, leave_table_behind, 3);
	account = start_run(run);
	ASSERT_RANGE(account, 0, 3, COMPLETED);
	weft_account_free(account);
}
END_TEST

START_TEST(commands_and_spawners_leave_the_callers_numbers_alone)
{
	struct draws expected, actual;

	seed(7);
	expected = draw();
	seed(7);
	weft_spawner_free(weft_spawner_new());
	ASSERT_ONE(new_run(1), SPEC(.argv = STRINGS("true")), COMPLETED, "");
	actual = draw();
	ck_assert_mem_eq(&expected, &actual, sizeof(actual));
}
END_TEST

static int
pull_draws(void *state, weft_bytes *item)
{
	static struct draws draws;
	static int pulls;

	draws = draw();
	*item = (weft_bytes){ &draws, sizeof(draws) };
	return pulls++ == 0;
}

static weft_stream *
mapped_draws(void)
{
	return weft_map_ordered(weft_stream_array("ab", 2, 1), task_draw, NULL, NULL);
}

START_TEST(merged_sources_and_the_runs_inside_them_differ)
{
	weft_stream *sources[] = { weft_stream_new(pull_draws, NULL, NULL),
		weft_stream_new(pull_draws, NULL, NULL), mapped_draws(), mapped_draws() };
	weft_stream *merge = weft_merge(sources, COUNT(sources), NULL);
	weft_outcome *outcome;
	struct draws all[6];

	for (size_t i = 0; i < COUNT(all); i++) {
		ck_assert_int_eq(weft_stream_next(merge, &outcome), 1);
		ASSERT_ENDING(outcome, COMPLETED);
		memcpy(&all[i], outcome->value.data, sizeof(*all));
		weft_outcome_free(outcome);
	}
	weft_stream_close(merge);
	assert_all_differ(all, COUNT(all));
}
END_TEST

static int
task_nesting(weft_task *task, void *fn)
{
	for (int i = 0; i < 2; i++) {
		weft_account *account = weft_map("a", 1, 1, 1, fn, NULL);
		const weft_outcome *outcome = weft_at(account, 0);

		if (outcome == NULL || outcome->kind != WEFT_COMPLETED)
			return 1;
		weft_write(task, outcome->value.data, outcome->value.size);
		weft_account_free(account);
	}
	return 0;
}

START_TEST(successive_runs_inside_a_task_differ)
{
	weft_outcome *outcome = run_one(new_run(1), SPEC(.fn = task_nesting, .arg = task_draw));

	ASSERT_ENDING(outcome, COMPLETED);
	assert_all_differ(outcome->value.data, 2);
	weft_outcome_free(outcome);
}
END_TEST

static atomic_bool is_over;

/* srand holds the lock for nearly all of its time. */
static void *
hold_the_lock(void *arg)
{
	while (!is_over)
		srand(1);
	return NULL;
}

START_TEST(a_lock_that_was_held_at_the_fork_hangs_no_task)
{
	pthread_t holder;

	ck_assert_int_eq(pthread_create(&holder, NULL, hold_the_lock, NULL), 0);
	for (int round = 0; round < 20; round++) {
		weft_spawner *spawner = weft_spawner_prepare(NULL, SPEC(.fn = task_index), NULL);
		weft_run *run = new_run(1);
		weft_account *account;

		ck_assert_ptr_nonnull(spawner);
		if (round % 2 == 0)
			weft_spawn_from(run, spawner);
		else
			add_spec(run, SPEC(.fn = task_nesting, .arg = task_index));
		weft_reuse(run, 2);
		add_tasks(run, task_index, 3);
		account = start_run(run);
		ASSERT_RANGE(account, 0, weft_count(account), COMPLETED);
		weft_account_free(account);
		weft_spawner_free(spawner);
	}
	is_over = true;
	pthread_join(holder, NULL);
}
END_TEST

static void *
draw_in_tasks(void *arg)
{
	for (int i = 0; i < 50; i++)
		ASSERT_ONE(new_run(1), SPEC(.fn = draw_from_own_seeds), COMPLETED, arg);
	return NULL;
}

START_TEST(threads_that_start_runs_leave_the_lock_free_for_each_others_tasks)
{
	weft_outcome *first = run_one(new_run(1), SPEC(.fn = draw_from_own_seeds));
	pthread_t threads[4];

	for (size_t i = 0; i < COUNT(threads); i++)
		ck_assert_int_eq(
		    pthread_create(&threads[i], NULL, draw_in_tasks, (void *)first->value.data), 0);
	for (size_t i = 0; i < COUNT(threads); i++)
		pthread_join(threads[i], NULL);
	weft_outcome_free(first);
}
END_TEST
/* NOLINTEND(cert-msc30-c,cert-msc32-c,cert-msc50-cpp,cert-msc51-cpp) */

SUITE(ONCE(tasks_and_runs_differ_and_a_seed_repeats_them),
    LOOP(the_numbers_do_not_depend_on_where_the_task_runs, WAY_COUNT),
    ONCE(seeding_one_generator_is_enough_to_repeat_it),
    LOOP(a_table_from_initstate_serves_as_well, 4),
    ONCE(a_task_that_seeds_for_itself_gets_what_the_caller_would),
    ONCE(a_table_that_has_ended_with_its_task_harms_no_later_one),
    ONCE(commands_and_spawners_leave_the_callers_numbers_alone),
    ONCE(merged_sources_and_the_runs_inside_them_differ),
    ONCE(successive_runs_inside_a_task_differ),
    ONCE(a_lock_that_was_held_at_the_fork_hangs_no_task),
    ONCE(threads_that_start_runs_leave_the_lock_free_for_each_others_tasks))
