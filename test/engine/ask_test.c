/* weft_ask: a task puts a question to its caller, who answers at once or later. */
#include "engine/fixture.h"

static weft_question *held;
static weft_bytes pattern;

/* A number asks for so many bytes, "file" for a descriptor, and "later" is kept. */
static void
answer(void *context, weft_question *question)
{
	const char *text = question->bytes.data;
	int file;

	ck_assert(context == &held && text[question->bytes.size] == '\0');
	if (strcmp(text, "later") == 0) {
		held = question;
	} else if (strcmp(text, "file") == 0) {
		ASSERT_OK(
		    weft_answer(question, TEXT("name"), file = create_file("file", "content")));
		close(file);
	} else if (strcmp(text, "who") == 0) {
		ASSERT_OK(weft_answer(
		    question, (weft_bytes){ question, offsetof(weft_question, bytes) }, -1));
	} else if (*text >= '0' && *text <= '9') {
		weft_bytes bytes = { pattern.data, strtoul(text, NULL, 10) };

		ck_assert(weft_answer(question, bytes, -1) == 0 || errno == EPIPE);
	} else {
		ASSERT_OK(weft_decline(question, ENOENT));
	}
}

static weft_run *
answering_run(int limit)
{
	weft_run *run = new_run(limit);

	ASSERT_OK(weft_on_ask(run, answer, &held));
	return run;
}

/* Fails with the number of the step that went wrong. */
static int
ask_everything(weft_task *task, void *arg)
{
	static const size_t sizes[] = { 0, 1, 64 * KIB, 64 * KIB + 1, 3 * MIB };
	static char longest[WEFT_MAX_QUESTION_BYTES + 1];
	weft_bytes got;
	char text[32];
	int fd;

	for (size_t i = 0; i < COUNT(sizes); i++) {
		snprintf(text, sizeof(text), "%zu", sizes[i]);
		if (weft_ask(task, TEXT(text), &got) != 0 || !is_pattern(got, sizes[i]) ||
		    ((const char *)got.data)[got.size] != '\0')
			return 1;
	}
	if ((fd = weft_ask(task, TEXT("file"), &got)) < 3 || strcmp(got.data, "name") != 0 ||
	    read(fd, text, sizeof(text)) != 7 || close(fd) == -1)
		return 2;
	if (weft_ask(task, (weft_bytes){ longest, sizeof(longest) - 1 }, NULL) != -1 ||
	    errno != ENOENT)
		return 3;
	if (weft_ask(task, (weft_bytes){ longest, sizeof(longest) }, NULL) != -1 ||
	    errno != EMSGSIZE)
		return 4;
	if (weft_ask(task, TEXT("who"), &got) != 0 ||
	    ((const weft_question *)got.data)->index != weft_index(task))
		return 5;
	return weft_printf(
	    task, "%ju", (uintmax_t)(uintptr_t)((const weft_question *)got.data)->tag);
}

enum { VERB, STREAM, CALL, SUBMIT, KEPT_CALL, KEPT_SUBMIT, WAYS };

static weft_outcome *
run_by(int way, weft_scope *scope, const weft_spec *spec)
{
	weft_outcome *outcome;
	weft_stream *stream;
	weft_run *run;

	if (way == VERB)
		return run_one(answering_run(1), spec);
	if (way == CALL || way == KEPT_CALL)
		return weft_call(scope, spec);
	if (way != STREAM) {
		submit_spec(scope, spec);
		return next_outcome(scope);
	}
	stream =
	    weft_map_ordered(weft_stream_array("x", 1, 1), spec->fn, NULL, run = answering_run(1));
	ck_assert_int_eq(weft_stream_next(stream, &outcome), 1);
	weft_stream_close(stream);
	weft_free(run);
	return outcome;
}

START_TEST(every_way_to_run_a_task_answers_it)
{
	size_t before = process_descriptors(getpid());
	weft_scope *scope = open_run(answering_run(1));
	weft_worker *worker = _i >= KEPT_CALL ? weft_worker_open(scope) : NULL;

	pattern = new_pattern(3 * MIB);
	for (int i = 0; i < 3; i++) {
		weft_outcome *outcome = run_by(
		    _i, scope, SPEC(.fn = ask_everything, .tag = (void *)77, .worker = worker));

		ASSERT_ENDING(outcome, COMPLETED);
		ASSERT_TEXT(outcome->value, _i == STREAM ? "0" : "77");
		weft_outcome_free(outcome);
	}
	weft_worker_close(worker);
	weft_close(scope);
	ck_assert_uint_eq(process_descriptors(getpid()), before);
	free((void *)pattern.data);
}
END_TEST

static int
ask_input(weft_task *task, void *arg)
{
	weft_bytes got;

	return weft_ask(task, weft_input(task), &got) == -1 ? errno :
	                                                      weft_write(task, got.data, got.size);
}

START_TEST(an_event_loop_may_answer_later_and_goes_on_meanwhile)
{
	weft_scope *scope = open_run(answering_run(2));
	weft_outcome *outcome;

	submit_spec(scope, SPEC(.fn = ask_input, .input = TEXT("later")));
	while (held == NULL) {
		ck_assert(readable(weft_fd(scope), LONG_MS));
		ASSERT_ERRNO(weft_next(scope, &outcome, 0), EAGAIN);
	}
	ASSERT_NEXT(scope, submit_spec(scope, SPEC(.fn = task_index)), COMPLETED);
	ck_assert(!readable(weft_fd(scope), 0));
	ASSERT_OK(weft_answer(held, TEXT("now"), -1));
	ASSERT_TEXT((outcome = next_outcome(scope))->value, "now");
	weft_outcome_free(outcome);
	weft_close(scope);
}
END_TEST

static int
ask_for_ever(weft_task *task, void *arg)
{
	while (weft_ask(task, TEXT("0"), NULL) == 0)
		continue;
	return errno;
}

START_TEST(asking_does_not_prolong_a_task)
{
	weft_scope *scope = open_run(answering_run(1));
	weft_worker *worker = _i % 2 == 1 ? weft_worker_open(scope) : NULL;
	weft_outcome *outcome;

	weft_outcome_free(weft_call(scope, SPEC(.fn = task_index, .worker = worker)));
	outcome = weft_call(scope,
	    SPEC(.fn = _i < 2 ? ask_input : ask_for_ever, .input = TEXT("later"),
	        .timeout_ms = 3 * SHORT_MS, .worker = worker));
	ASSERT_ENDING(outcome, ABANDONED(TIMEOUT));
	weft_outcome_free(outcome);
	weft_worker_close(worker);
	weft_close(scope);
	if (held != NULL)
		ASSERT_ERRNO(weft_answer(held, TEXT("too late"), -1), EPIPE);
}
END_TEST

START_TEST(a_task_that_asks_without_end_delays_no_other)
{
	weft_scope *scope = open_run(answering_run(2));

	submit_spec(scope, SPEC(.fn = ask_for_ever));
	for (int i = 0; i < 20; i++)
		ASSERT_NEXT(scope, submit_spec(scope, SPEC(.fn = ask_input, .input = TEXT("0"))),
		    COMPLETED);
	weft_close(scope);
}
END_TEST

static void
decline_bad_answer(void *unused, weft_question *question)
{
	ASSERT_ERRNO(weft_answer(question, TEXT("x"), 999), EBADF);
}

START_TEST(a_question_that_cannot_be_answered_fails_with_the_reason)
{
	weft_run *run = new_run(1);

	ASSERT_ONE(new_run(1), SPEC(.fn = ask_input), FAILED(ENOTSUP), "");
	weft_on_ask(run, decline_bad_answer, NULL);
	ASSERT_ONE(run, SPEC(.fn = ask_input), FAILED(EBADF), "");
}
END_TEST

SUITE(LOOP(every_way_to_run_a_task_answers_it, WAYS),
    ONCE(an_event_loop_may_answer_later_and_goes_on_meanwhile),
    LOOP(asking_does_not_prolong_a_task, 4), ONCE(a_task_that_asks_without_end_delays_no_other),
    ONCE(a_question_that_cannot_be_answered_fails_with_the_reason))
