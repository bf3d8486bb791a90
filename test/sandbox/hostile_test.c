/*
 * A confined worker that writes garbage into all that it shares.  It may spoil its own outcomes,
 * but the caller must not crash or hang, no value may change, and no other task may notice.
 * WEFT_ROUNDS is the number of misdeeds under each setting.
 */
#include <stdlib.h>

#include "sandbox/misdeeds.h"

enum { SHORT_TIMEOUT_MS = 10, PATIENCE_MS = 5000, LATER_TASKS = 3 };
enum route { CALLED, SUBMITTED, FRESH, ROUTES };

static weft_scope *scope;
static weft_worker *bystander;
static int bystander_calls, questions;

static void
answer(void *unused, weft_question *question)
{
	questions++;
	weft_answer(question, question->bytes, -1);
}

static int
task_count(weft_task *task, void *arg)
{
	static int calls;
	weft_bytes echo;

	calls++;
	EXPECT(weft_ask(task, (weft_bytes){ &calls, sizeof(calls) }, &echo) == 0);
	return weft_printf(task, "%d", *(const int *)echo.data);
}

static int
task_repeat(weft_task *task, void *arg)
{
	return weft_write(task, weft_input(task).data, weft_input(task).size);
}

static weft_outcome *
call(const weft_spec *spec)
{
	weft_outcome *outcome = weft_call(scope, spec);

	ck_assert_msg(outcome != NULL, "weft_call: %s", strerror(errno));
	return outcome;
}

static void
assert_count(weft_worker *worker, int expected)
{
	weft_outcome *outcome = call(SPEC(.fn = task_count, .worker = worker));

	ASSERT_ENDING(outcome, COMPLETED);
	ck_assert_int_eq(strtol(outcome->value.data, NULL, 10), expected);
	weft_outcome_free(outcome);
}

/* Its first call is made, so that the next can be direct. */
static weft_worker *
open_worker(void)
{
	weft_worker *worker = weft_worker_open(scope);

	ck_assert_msg(worker != NULL, "weft_worker_open: %s", strerror(errno));
	assert_count(worker, 1);
	return worker;
}

static void
assert_bystander_is_well(void)
{
	assert_count(bystander, ++bystander_calls);
}

/* There is one slot besides the bystander's, so each worker inherits what the last has left. */
static void
open_scope(int round)
{
	weft_run *run;

	enter_setting(round);
	run = confined_run(function_sandbox());
	ASSERT_OK(weft_limit(run, 2));
	ASSERT_OK(weft_grace(run, 0));
	ASSERT_OK(weft_quota(run, WEFT_OUTPUT_BYTES, VALUE_QUOTA));
	ASSERT_OK(weft_on_ask(run, answer, NULL));
	scope = open_run(run);
	bystander = open_worker();
	bystander_calls = 1;
}

static void
close_scope(void)
{
	assert_bystander_is_well();
	weft_worker_close(bystander);
	weft_close(scope);
	ck_assert_uint_eq(process_children(getpid(), NULL, 0), 0);
}

static weft_bytes
large_input(void)
{
	static char bytes[LARGE_GIFT];

	return (weft_bytes){ memset(bytes, 'i', sizeof(bytes)), sizeof(bytes) };
}

static void
assert_value(const weft_outcome *outcome, weft_bytes expected)
{
	ck_assert_uint_eq(outcome->value.size, expected.size);
	ck_assert(memcmp(outcome->value.data, expected.data, expected.size) == 0);
}

static void
assert_slot_is_clean(void)
{
	weft_outcome *outcome = call(SPEC(.fn = task_repeat, .input = large_input()));

	ASSERT_ENDING(outcome, COMPLETED);
	assert_value(outcome, large_input());
	weft_outcome_free(outcome);
	assert_count(NULL, 1);
}

static bool
is_terminated(weft_bytes bytes)
{
	return bytes.data != NULL && ((const char *)bytes.data)[bytes.size] == '\0';
}

/* Whatever the worker does, the outcome is one that a task could have, and comes in time. */
static weft_outcome *
sound_outcome(enum route route, weft_spec spec, unsigned seed)
{
	int64_t start = now_ms();
	weft_outcome *outcome;
	char text[256];

	spec.tag = &spec;
	spec.timeout_ms = (int64_t)SHORT_TIMEOUT_MS * slowness();
	if (route == SUBMITTED)
		submit_spec(scope, &spec);
	outcome = route == SUBMITTED ? next_outcome(scope) : call(&spec);
	weft_backtrace(outcome, text, sizeof(text));
#define SOUND(condition) ck_assert_msg(condition, "seed %u, \"%s\": not %s", seed, text, #condition)
	SOUND(now_ms() - start < (int64_t)PATIENCE_MS * slowness());
	SOUND(outcome->tag == &spec);
	SOUND(outcome->wall_ns >= 0 && outcome->wall_ns / 1000000 <= now_ms() - start);
	SOUND(weft_kind_name(outcome->kind) != NULL && weft_cause_name(outcome->cause) != NULL);
	SOUND(outcome->cause != WEFT_CAUSE_SCOPE_LOST);
	SOUND((outcome->kind == WEFT_COMPLETED) ==
	    (outcome->cause == WEFT_CAUSE_RETURNED && outcome->code == 0));
	SOUND(outcome->value.size <= VALUE_QUOTA);
	SOUND(is_terminated(outcome->value) && is_terminated(outcome->diagnostics));
	return outcome;
}

/* Consecutive seeds go through every target, manner and route. */
static void
suffer(unsigned seed)
{
	static char copy[VALUE_QUOTA];
	struct misdeed misdeed = { seed % TARGETS, seed / TARGETS % MANNERS, seed };
	enum route route = seed / TARGETS / MANNERS % ROUTES;
	weft_worker *worker = route != FRESH ? open_worker() : NULL;
	weft_outcome *outcome = sound_outcome(route,
	    *SPEC(.fn = task_misbehave, .arg = &misdeed, .arg_size = sizeof(misdeed),
	        .worker = worker),
	    seed);
	const weft_bytes value = { memcpy(copy, outcome->value.data, outcome->value.size),
		outcome->value.size };

	for (unsigned i = 0; worker != NULL && i < LATER_TASKS; i++) {
		weft_bytes input = (seed + i) % 3 == 0 ? large_input() : TEXT("small");

		weft_outcome_free(sound_outcome((seed + i) % 4 == 0 ? SUBMITTED : CALLED,
		    *SPEC(.fn = task_repeat, .input = input, .worker = worker), seed));
		assert_bystander_is_well();
	}
	weft_worker_close(worker);
	assert_slot_is_clean();
	assert_value(outcome, value);
	weft_outcome_free(outcome);
}

START_TEST(garbage_harms_nobody_else)
{
	const char *text = getenv("WEFT_ROUNDS");
	unsigned rounds = text != NULL ? (unsigned)strtoul(text, NULL, 10) : TARGETS * MANNERS;
	size_t descriptors = process_descriptors(getpid());

	open_scope(_i);
	for (unsigned seed = _i * rounds; seed < (_i + 1) * rounds; seed++)
		suffer(seed);
	close_scope();
	ck_assert_uint_eq(process_descriptors(getpid()), descriptors);
}
END_TEST

START_TEST(a_value_cannot_be_changed_once_it_is_given)
{
	weft_outcome *gift, *outcome;
	weft_worker *worker;

	open_scope(_i);
	worker = open_worker();
	ASSERT_ENDING(gift = call(SPEC(.fn = task_give, .worker = worker)), COMPLETED);
	ASSERT_ENDING(outcome = call(SPEC(.fn = task_take_back, .worker = worker)), COMPLETED);
	ck_assert_uint_eq(strspn(gift->value.data, "g"), LARGE_GIFT);
	weft_outcome_free(outcome);
	weft_outcome_free(gift);
	outcome = call(SPEC(.fn = task_give_and_keep_mapping, .worker = worker));
	ASSERT_ENDING(outcome, CRASHED(SYSTEM, EBUSY));
	ASSERT_TEXT(outcome->value, "");
	weft_outcome_free(outcome);
	weft_worker_close(worker);
	close_scope();
}
END_TEST

START_TEST(a_task_cannot_lie_about_whether_or_how_long_it_ran)
{
	weft_outcome *outcome;
	weft_worker *worker;

	open_scope(_i);
	outcome = call(SPEC(.fn = task_deny_having_begun, .worker = worker = open_worker()));
	ASSERT_ENDING(outcome, CRASHED(EXITED, FAILURE_CODE));
	weft_outcome_free(outcome);
	weft_worker_close(worker);
	worker = open_worker();
	weft_outcome_free(
	    sound_outcome(SUBMITTED, *SPEC(.fn = task_forge_time, .worker = worker), 0));
	weft_worker_close(worker);
	close_scope();
}
END_TEST

START_TEST(a_forged_finding_does_not_hide_how_a_task_ended)
{
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
	skip("where there is a sanitizer, the task's word is taken");
#endif
	ASSERT_ONE(confined_run(function_sandbox()), SPEC(.fn = task_forge_finding),
	    CRASHED(EXITED, 3), "");
}
END_TEST

START_TEST(a_flood_of_requests_for_pages_ends_the_task)
{
	ASSERT_ONE(confined_run(function_sandbox()), SPEC(.fn = task_flood_keeper),
	    CRASHED(SYSTEM, EPROTO), "");
}
END_TEST

START_TEST(a_task_that_has_been_hung_up_on_gets_an_error_when_it_asks)
{
	weft_outcome *outcome;

	open_scope(_i);
	ASSERT_ENDING(outcome = call(SPEC(.fn = task_ask_after_garbage)), FAILED(EPIPE));
	weft_outcome_free(outcome);
	close_scope();
}
END_TEST

/* The bystander's submitted tasks ask through the same weft_next, each in its turn. */
static void
assert_others_are_answered(weft_fn *fn, weft_worker *worker)
{
	weft_outcome *outcome;
	int before = questions;
	size_t index = submit_spec(scope, SPEC(.fn = fn, .worker = worker));

	EVENTUALLY(weft_next(scope, &outcome, 0) == -1 && questions > before);
	for (int i = 0; i < 5; i++, bystander_calls++)
		ASSERT_NEXT(scope, submit_spec(scope, SPEC(.fn = task_count, .worker = bystander)),
		    COMPLETED);
	ASSERT_OK(weft_abandon(scope, index));
	ASSERT_NEXT(scope, index, ABANDONED(CANCELLED));
}

START_TEST(a_flood_or_a_stall_of_questions_delays_nobody_and_times_out)
{
	weft_fn *const fns[] = { task_flood_questions, task_stall_question };

	open_scope(_i);
	for (size_t i = 0; i < COUNT(fns); i++) {
		weft_outcome *outcome;
		weft_worker *worker;

		assert_others_are_answered(fns[i], NULL);
		assert_others_are_answered(fns[i], worker = open_worker());
		weft_worker_close(worker);
		outcome =
		    sound_outcome(CALLED, *SPEC(.fn = fns[i], .worker = worker = open_worker()), 0);
		ASSERT_ENDING(outcome, ABANDONED(TIMEOUT));
		weft_outcome_free(outcome);
		weft_worker_close(worker);
	}
	close_scope();
}
END_TEST

SUITE(LOOP(garbage_harms_nobody_else, SETTINGS),
    ONCE(a_task_cannot_lie_about_whether_or_how_long_it_ran),
    ONCE(a_forged_finding_does_not_hide_how_a_task_ended),
    ONCE(a_flood_of_requests_for_pages_ends_the_task),
    ONCE(a_task_that_has_been_hung_up_on_gets_an_error_when_it_asks),
    LOOP(a_value_cannot_be_changed_once_it_is_given, SETTINGS),
    LOOP(a_flood_or_a_stall_of_questions_delays_nobody_and_times_out, SETTINGS))
