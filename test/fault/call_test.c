/* Calls, kept workers and questions.  A kept worker's first call goes by the scope. */
#include "fault/sweep.h"

typedef bool judge(weft_scope *scope, weft_worker *worker, size_t task);

static void
give_cast(weft_run *run, bool is_kept, judge *give)
{
	weft_scope *scope = weft_open(run);
	weft_worker *worker = NULL;

	if (scope == NULL && run != NULL)
		judge_refusal("weft_open");
	weft_free(run);
	if (scope == NULL)
		return;
	if (is_kept && (worker = weft_worker_open(scope)) == NULL)
		judge_refusal("weft_worker_open");
	else
		for (size_t task = 0; task < cast_count() && give(scope, worker, task); task++)
			continue;
	weft_worker_close(worker);
	weft_close(scope);
}

static weft_run *
captured_run(void)
{
	weft_run *run = sweep_run(2);

	weft_route_output(run, WEFT_ROUTE_CAPTURE, WEFT_ROUTE_CAPTURE);
	return run;
}

static weft_run *
answering_run(void)
{
	weft_run *run = sweep_run(1);

	weft_on_ask(run, cast_answer, NULL);
	return run;
}

static void
play_calls(void)
{
	give_cast(captured_run(), false, judge_call);
}

START_TEST(calls)
{
	sweep(CAST(LEFT_ALONE, ECHO, RESERVE, CRASH), play_calls);
}
END_TEST

static void
play_kept_calls(void)
{
	give_cast(captured_run(), true, judge_call);
}

START_TEST(direct_calls)
{
	sweep(CAST(LEFT_ALONE, ECHO, BULK, FAIL), play_kept_calls);
}
END_TEST

/* Any limit on memory makes the shared memory too small for BULK, which then goes by files. */
static void
play_limited_calls(void)
{
	weft_run *run = captured_run();

	weft_quota(run, WEFT_MEMORY_BYTES, UINT64_C(1) << 62);
	give_cast(run, true, judge_call);
}

START_TEST(kept_calls_that_need_the_scope)
{
	sweep(CAST(LEFT_ALONE, BULK, NOISY, RESERVE, ECHO), play_limited_calls);
}
END_TEST

START_TEST(direct_call_that_crashes)
{
	sweep(CAST(LEFT_ALONE, ECHO, ABORT, ECHO), play_kept_calls);
}
END_TEST

START_TEST(direct_call_that_times_out)
{
	sweep(CAST(LEFT_ALONE, ECHO, HANG, ECHO), play_kept_calls);
}
END_TEST

static void
ignore_event(void *context, const weft_event *event)
{
}

static void
play_watched_calls(void)
{
	weft_run *run = sweep_run(1);

	weft_route_output(run, WEFT_ROUTE_LIVE, WEFT_ROUTE_LIVE);
	weft_watch(run, ignore_event, NULL);
	give_cast(run, true, judge_call);
}

START_TEST(kept_calls_with_live_output)
{
	sweep(CAST(LEFT_ALONE, ECHO, NOISY), play_watched_calls);
}
END_TEST

static void
play_kept_submits(void)
{
	give_cast(captured_run(), true, judge_submit);
}

START_TEST(kept_submits)
{
	sweep(CAST(LEFT_ALONE, ECHO, BULK, CRASH, ECHO), play_kept_submits);
}
END_TEST

static void
play_questions(void)
{
	give_cast(answering_run(), false, judge_call);
}

START_TEST(questions)
{
	sweep(CAST(LEFT_ALONE, ASK, BULK_ASK), play_questions);
}
END_TEST

static void
play_kept_questions(void)
{
	give_cast(answering_run(), true, judge_call);
}

START_TEST(questions_in_kept_calls)
{
	sweep(CAST(LEFT_ALONE, ASK, ASK, BULK_ASK, ASK), play_kept_questions);
}
END_TEST

/* The first question then has the call handed to the scope, which keeps the time. */
static void
play_timed_questions(void)
{
	weft_run *run = answering_run();

	weft_timeout(run, LONG_MS);
	give_cast(run, true, judge_call);
}

START_TEST(question_in_a_direct_call_with_a_timeout)
{
	sweep(CAST(LEFT_ALONE, ECHO, ASK, ECHO), play_timed_questions);
}
END_TEST

static void
play_submitted_questions(void)
{
	give_cast(answering_run(), true, judge_submit);
}

START_TEST(questions_in_kept_submits)
{
	sweep(CAST(LEFT_ALONE, ASK, ASK), play_submitted_questions);
}
END_TEST

SUITE(ONCE(calls), ONCE(direct_calls), ONCE(kept_calls_that_need_the_scope),
    ONCE(direct_call_that_crashes), ONCE(direct_call_that_times_out),
    ONCE(kept_calls_with_live_output), ONCE(kept_submits), ONCE(questions),
    ONCE(questions_in_kept_calls), ONCE(question_in_a_direct_call_with_a_timeout),
    ONCE(questions_in_kept_submits))
