/* Kept workers: one process, and its state, for task after task. */
#include <pthread.h>
#include <sys/mman.h>

#include "engine/fixture.h"

static weft_scope *scope;
static weft_worker *worker;

#define KEPT(...) SPEC(.worker = worker, __VA_ARGS__)
#define ASSERT_CALL(spec, ending, value) ASSERT_NO_PROBLEM(call_problem(spec, ending, value))

static const char *
call_problem(const weft_spec *spec, struct ending ending, const char *value)
{
	weft_outcome *outcome = weft_call(scope, spec);
	const char *problem = outcome != NULL ? ending_problem(outcome, ending) : strerror(errno);

	if (outcome != NULL && problem == NULL)
		problem = text_problem(outcome->value, value);
	weft_outcome_free(outcome);
	return problem;
}

static int
count(weft_task *task, void *arg)
{
	static int calls;

	sign_in(task);
	return weft_printf(task, "%d", ++calls);
}

/* The first call goes by the scope, so the next can be direct.  Its index is 2. */
static void
open_worker(weft_run *run)
{
	scope = open_run(run);
	ck_assert_ptr_nonnull(worker = weft_worker_open(scope));
	ASSERT_CALL(KEPT(.fn = count), COMPLETED, "1");
}

static void
close_all(void)
{
	weft_worker_close(worker);
	weft_close(scope);
	ASSERT_NO_CHILDREN();
}

static weft_run *
captured_run(int limit)
{
	weft_run *run = new_run(limit);

	weft_route_output(run, WEFT_ROUTE_CAPTURE, WEFT_ROUTE_CAPTURE);
	return run;
}

START_TEST(it_keeps_its_state_for_its_own_tasks_alone)
{
	size_t before = process_descriptors(getpid());
	weft_outcome *outcome;

	open_worker(new_run(2));
	ASSERT_CALL(KEPT(.fn = count), COMPLETED, "2");
	ASSERT_CALL(SPEC(.fn = count), COMPLETED, "1");
	submit_spec(scope, KEPT(.fn = count));
	ASSERT_CALL(KEPT(.fn = count), COMPLETED, "4");
	ASSERT_TEXT((outcome = next_outcome(scope))->value, "3");
	weft_outcome_free(outcome);
	ASSERT_CALL(KEPT(.fn = task_fail), FAILED(FAILURE_CODE), "why");
	ASSERT_CALL(KEPT(.fn = count), COMPLETED, "5");
	weft_worker_close(worker);
	ASSERT_DEAD(roll->task[1].pid);
	weft_close(scope);
	ck_assert_uint_eq(process_descriptors(getpid()), before);
}
END_TEST

START_TEST(a_call_that_goes_well_needs_no_supervisor)
{
	pid_t supervisors[2];

	open_worker(captured_run(1));
	stop_process(supervisors[0] = scope_of(1));
	stop_process(supervisors[1] = keeper_of(1));
	for (int i = 0; i < 100; i++)
		ASSERT_CALL(KEPT(.fn = task_echo, .input = TEXT("in"), .timeout_ms = LONG_MS),
		    COMPLETED, "in");
	for (int i = 0; i < 2; i++)
		ASSERT_OK(kill(supervisors[i], SIGCONT));
	close_all();
}
END_TEST

static int
overflow(weft_task *task, void *arg)
{
	return write_pattern(task, 2 * KIB);
}

static int
abort_after_printing(weft_task *task, void *arg)
{
	puts("last words");
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
	abort();
}

enum { ABORTS, EXITS, TIMES_OUT, OVERFLOWS, DEATHS };

START_TEST(a_death_is_that_tasks_outcome_and_loses_the_state)
{
	weft_fn *fns[] = { abort_after_printing, task_exit, task_hang, overflow };
	const struct ending endings[] = { CRASHED(SIGNAL, SIGABRT), CRASHED(EXITED, 0),
		ABANDONED(TIMEOUT), CRASHED(QUOTA, WEFT_OUTPUT_BYTES) };
	int how = _i % DEATHS;
	weft_run *run = captured_run(1);
	weft_outcome *outcome;
	weft_spec spec;

	weft_quota(run, WEFT_OUTPUT_BYTES, KIB);
	weft_trace_timeouts(run, LONG_MS);
	open_worker(run);
	spec =
	    *KEPT(.fn = fns[how], .tag = &spec, .timeout_ms = how == TIMES_OUT ? 3 * SHORT_MS : 0);
	if (_i >= DEATHS)
		submit_spec(scope, &spec);
	outcome = _i < DEATHS ? weft_call(scope, &spec) : next_outcome(scope);
	ASSERT_ENDING(outcome, endings[how]);
	ck_assert(outcome->index == 2 && outcome->tag == &spec);
	ck_assert((outcome->trace != NULL) == (how == ABORTS || how == TIMES_OUT));
	ASSERT_TEXT(outcome->output, how == ABORTS ? "last words\n" : "");
	ASSERT_DEAD(roll->task[1].pid);
	weft_outcome_free(outcome);
	for (int i = 0; i < 2; i++) {
		ASSERT_CALL(KEPT(.fn = count), NEVER_STARTED(STATE_LOST), "");
		ASSERT_NEXT(
		    scope, submit_spec(scope, KEPT(.fn = count)), NEVER_STARTED(STATE_LOST));
	}
	close_all();
}
END_TEST

START_TEST(a_death_between_tasks_is_blamed_on_none)
{
	weft_outcome *outcome;

	open_worker(new_run(1));
	ASSERT_OK(kill(_i == 0 ? await_start(1) : keeper_of(1), SIGKILL));
	EVENTUALLY(!process_alive(await_start(1)));
	settle();
	ASSERT_ENDING(outcome = weft_call(scope, KEPT(.fn = count)), NEVER_STARTED(STATE_LOST));
	ASSERT_TEXT(outcome->diagnostics,
	    _i == 0 ? "crashed: signal 9 (Killed)\n" : "crashed: its supervisor was lost\n");
	weft_outcome_free(outcome);
	close_all();
}
END_TEST

static int
print_later(weft_task *task, void *arg)
{
	if (fork() == 0) {
		await_release(task);
		roll->task[0].offspring =
		    (int)write(STDOUT_FILENO, weft_input(task).data, weft_input(task).size);
		_exit(0);
	}
	return 0;
}

static void
count_bytes(void *context, const weft_event *event)
{
	*(size_t *)context += event->piece.size;
}

START_TEST(live_output_from_after_the_last_task_arrives_when_it_is_closed)
{
	weft_run *run = new_run(1);
	size_t bytes = 0;

	weft_route_output(run, WEFT_ROUTE_LIVE, WEFT_ROUTE_LIVE);
	weft_watch(run, count_bytes, &bytes);
	open_worker(run);
	ASSERT_CALL(KEPT(.fn = print_later, .input = TEXT("late")), COMPLETED, "");
	release_task(2);
	EVENTUALLY(roll->task[0].offspring != 0);
	close_all();
	ck_assert_uint_eq(bytes, 4);
}
END_TEST

static int
ask_and_return(weft_task *task, void *arg)
{
	sign_in(task);
	return weft_ask(task, TEXT(""), NULL);
}

static void
misbehave(void *how, weft_question *question)
{
	ASSERT_NULL_ERRNO(weft_call(scope, SPEC(.fn = count)), EDEADLK);
	ASSERT_NULL_ERRNO(weft_call(scope, KEPT(.fn = count)), EDEADLK);
	if (*(int *)how == 1)
		weft_worker_close(worker);
	EVENTUALLY(!process_alive(await_start(1)));
	weft_decline(question, EIO);
}

START_TEST(a_task_times_out_or_is_closed_while_its_answerer_runs)
{
	weft_run *run = new_run(2);

	weft_on_ask(run, misbehave, &_i);
	open_worker(run);
	ASSERT_CALL(KEPT(.fn = ask_and_return, .timeout_ms = _i == 0 ? 3 * SHORT_MS : 0),
	    _i == 0 ? ABANDONED(TIMEOUT) : ABANDONED(CANCELLED), "");
	worker = _i == 0 ? worker : NULL;
	close_all();
}
END_TEST

static void
call_back(void *unused, weft_question *question)
{
	ASSERT_NULL_ERRNO(weft_call(scope, KEPT(.fn = count)), EDEADLK);
	weft_answer(question, TEXT(""), -1);
}

START_TEST(an_answerer_does_not_wait_behind_the_submitted_task_that_asks)
{
	weft_run *run = new_run(1);

	weft_on_ask(run, call_back, NULL);
	open_worker(run);
	ASSERT_NEXT(scope, submit_spec(scope, KEPT(.fn = ask_and_return)), COMPLETED);
	close_all();
}
END_TEST

START_TEST(a_call_does_not_wait_behind_an_input_that_its_thread_has_to_send)
{
	weft_bytes input = new_pattern(8 * MIB);

	open_worker(new_run(1));
	ASSERT_OK(weft_submit_nocopy(scope, KEPT(.fn = count, .input = input)));
	ASSERT_NULL_ERRNO(weft_call(scope, KEPT(.fn = count)), EDEADLK);
	ASSERT_NEXT(scope, 2, COMPLETED);
	ASSERT_CALL(KEPT(.fn = count), COMPLETED, "3");
	close_all();
	free((void *)input.data);
}
END_TEST

START_TEST(dropping_the_queue_spares_a_worker_that_waits_for_its_slot)
{
	submit_spec(scope = open_run(new_run(1)), SPEC(.fn = task_gated));
	await_start(0);
	worker = weft_worker_open(scope);
	ASSERT_OK(weft_drop_queued(scope));
	release_task(0);
	ASSERT_NEXT(scope, 0, COMPLETED);
	ASSERT_CALL(KEPT(.fn = count), COMPLETED, "1");
	close_all();
}
END_TEST

static int
kill_scope(weft_task *task, void *arg)
{
	kill(process_parent(getppid()), SIGKILL);
	hang();
}

START_TEST(a_direct_call_learns_that_the_scope_is_lost)
{
	open_worker(new_run(1));
	ASSERT_CALL(KEPT(.fn = kill_scope), CRASHED(SCOPE_LOST, 0), "");
	ASSERT_DEAD(roll->task[1].pid);
	close_all();
}
END_TEST

START_TEST(the_timeout_does_not_count_while_it_is_idle)
{
	const int limit_ms = 5 * SHORT_MS * slowness();
	weft_run *run = new_run(1);

	weft_timeout(run, limit_ms);
	open_worker(run);
	submit_spec(scope, KEPT(.fn = count));
	usleep(2000 * limit_ms);
	ASSERT_NEXT(scope, 2, COMPLETED);
	ASSERT_CALL(KEPT(.fn = count), COMPLETED, "3");
	ASSERT_CALL(KEPT(.fn = task_hang), ABANDONED(TIMEOUT), "");
	close_all();
}
END_TEST

static int
print_input(weft_task *task, void *arg)
{
	weft_bytes input = weft_input(task);

	for (size_t i = 0; i < input.size; i++)
		fwrite(input.data, 1, input.size, stdout);
	return fprintf(stderr, "%zu", weft_index(task)) < 0;
}

START_TEST(what_a_task_prints_is_in_its_own_outcome)
{
	weft_bytes input = new_pattern(1000);

	open_worker(captured_run(1));
	for (size_t i = 0; i < 60; i++) {
		size_t size = (size_t[]){ 1, 0, 1000, 10 }[i % 4];
		const weft_spec *spec = KEPT(.fn = print_input, .input = { input.data, size });
		weft_outcome *outcome;

		if (i % 5 == 0)
			submit_spec(scope, spec);
		outcome = i % 5 == 0 ? next_outcome(scope) : weft_call(scope, spec);
		ASSERT_ENDING(outcome, COMPLETED);
		ck_assert_uint_eq(outcome->output.size, size * size);
		ck_assert_int_eq(number_in(outcome->diagnostics), outcome->index);
		weft_outcome_free(outcome);
	}
	close_all();
	free((void *)input.data);
}
END_TEST

static int
echo_in_place(weft_task *task, void *arg)
{
	weft_bytes input = weft_input(task);
	char *value = weft_reserve(task, input.size);

	if (value == NULL)
		return errno;
	memcpy(value, input.data, input.size);
	for (int64_t until = now_ms() + 200; input.size > 4 * MIB && now_ms() < until;)
		continue;
	return 0;
}

START_TEST(large_inputs_and_values_come_and_go_within_a_small_memory_limit)
{
	static const size_t sizes[] = { 0, 100, 60 * KIB, 64 * KIB, 70 * KIB, 3 * MIB, 64 * MIB, 5,
		64 * MIB };
	weft_bytes pattern = new_pattern(64 * MIB);
	weft_run *run = new_run(1);

#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
	weft_quota(run, WEFT_RESIDENT_BYTES, 24 * MIB);
#endif
	weft_quota(run, WEFT_FILE_BYTES, 100);
	open_worker(run);
	for (size_t i = 0; i < 2 * COUNT(sizes); i++) {
		weft_outcome *outcome = weft_call(scope,
		    KEPT(.fn = i % 2 == 0 ? task_echo : echo_in_place,
		        .input = { pattern.data, sizes[i / 2] }));

		ASSERT_ENDING(outcome, COMPLETED);
		ck_assert(is_pattern(outcome->value, sizes[i / 2]));
		weft_outcome_free(outcome);
	}
	ASSERT_CALL(KEPT(.fn = count), COMPLETED, "2");
	close_all();
	free((void *)pattern.data);
}
END_TEST

static int
echo_by_halves(weft_task *task, void *arg)
{
	weft_bytes input = weft_input(task);
	size_t half = input.size / 2;

	return weft_write(task, input.data, half) == -1 ||
	    weft_write(task, (const char *)input.data + half, input.size - half) == -1;
}

START_TEST(sizes_around_that_of_the_shared_memory_arrive_whole)
{
	static const size_t sizes[] = { 300 * KIB, MIB, MIB + 4 * KIB - 64, MIB + 4 * KIB, 2 * MIB,
		5 };
	weft_fn *const functions[] = { task_echo, echo_in_place, echo_by_halves };
	weft_bytes pattern = new_pattern(2 * MIB);

	open_worker(new_run(1));
	for (size_t i = 0; i < COUNT(functions) * COUNT(sizes); i++) {
		const weft_spec *spec = KEPT(.fn = functions[i % COUNT(functions)],
		    .input = { pattern.data, sizes[i / COUNT(functions)] });
		weft_outcome *outcome;

		if (_i == 1)
			submit_spec(scope, spec);
		outcome = _i == 1 ? next_outcome(scope) : weft_call(scope, spec);
		ASSERT_ENDING(outcome, COMPLETED);
		ck_assert(is_pattern(outcome->value, spec->input.size));
		weft_outcome_free(outcome);
	}
	close_all();
	free((void *)pattern.data);
}
END_TEST

static int
use_up_descriptors(weft_task *task, void *arg)
{
	for (int i = 0; i < 100; i++)
		if (dup(STDIN_FILENO) == -1)
			return errno != EMFILE;
	return 1;
}

START_TEST(an_input_needs_no_spare_descriptor_and_is_refused_if_it_cannot_fit)
{
	weft_bytes large = new_pattern(64 * MIB), small = { large.data, MIB };
	weft_run *run = new_run(1);

	weft_quota(run, WEFT_OPEN_FILES, 2);
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
	weft_quota(run, WEFT_MEMORY_BYTES, 30 * MIB);
#endif
	open_worker(run);
	ASSERT_CALL(KEPT(.fn = use_up_descriptors), COMPLETED, "");
	ASSERT_CALL(KEPT(.fn = count, .input = small), COMPLETED, "2");
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
	ASSERT_NULL_ERRNO(weft_call(scope, KEPT(.fn = count, .input = large)), EMSGSIZE);
#endif
	ASSERT_CALL(KEPT(.fn = count), COMPLETED, "3");
	close_all();
	free((void *)large.data);
}
END_TEST

static int
hoard(weft_task *task, void *arg)
{
	memset(mmap(NULL, 20 * MIB, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1, 20 * MIB);
	usleep(50000);
	return 0;
}

START_TEST(the_memory_limit_covers_all_its_tasks_together)
{
	weft_run *run = new_run(1);
	weft_outcome *outcome;
	int calls = 0;

	weft_quota(run, WEFT_RESIDENT_BYTES, 100 * MIB);
	open_worker(run);
	for (;
	     (outcome = weft_call(scope, KEPT(.fn = hoard)))->kind == WEFT_COMPLETED && calls < 40;
	     calls++)
		weft_outcome_free(outcome);
	ASSERT_ENDING(outcome,
	    outcome->kind == WEFT_CRASHED ? CRASHED(QUOTA, WEFT_RESIDENT_BYTES) :
	                                    NEVER_STARTED(STATE_LOST));
	ck_assert_int_ge(calls, 2);
	weft_outcome_free(outcome);
	close_all();
}
END_TEST

START_TEST(nothing_waits_for_a_slot_while_kept_workers_hold_them_all)
{
	weft_worker *second;

	open_worker(new_run(2));
	ck_assert_ptr_nonnull(second = weft_worker_open(scope));
	ASSERT_NULL_ERRNO(weft_worker_open(scope), EBUSY);
	ASSERT_NULL_ERRNO(weft_call(scope, SPEC(.fn = count)), EBUSY);
	ASSERT_ERRNO(weft_submit(scope, SPEC(.fn = count)), EBUSY);
	weft_worker_close(second);
	ASSERT_CALL(SPEC(.fn = count), COMPLETED, "1");
	ASSERT_OK(weft_set_limit(scope, 1));
	ASSERT_NULL_ERRNO(weft_call(scope, SPEC(.fn = count)), EBUSY);
	close_all();
}
END_TEST

START_TEST(a_task_that_was_queued_when_the_last_slot_went_is_refused)
{
	weft_run *run = new_run(2);

	weft_buffer(run, 4);
	open_worker(run);
	submit_spec(scope, SPEC(.fn = task_gated));
	await_start(2);
	submit_spec(scope, SPEC(.fn = count));
	ASSERT_OK(weft_set_limit(scope, 1));
	ASSERT_NEXT(scope, 3, NOT_SET_UP(EBUSY));
	close_all();
}
END_TEST

START_TEST(submitted_tasks_run_in_order_without_another_call)
{
	weft_run *run = new_run(1);

	weft_buffer(run, 20);
	open_worker(run);
	submit_spec(scope, KEPT(.fn = task_gated));
	for (int i = 0; i < 10; i++)
		submit_spec(scope, KEPT(.fn = count));
	ASSERT_OK(weft_abandon(scope, 12));
	ASSERT_NEXT(scope, 12, NEVER_STARTED(CANCELLED));
	release_task(2);
	await_start(11);
	for (size_t i = 2; i < 12; i++)
		ASSERT_NEXT(scope, i, COMPLETED);
	ASSERT_CALL(KEPT(.fn = count), COMPLETED, "11");
	ASSERT_CALL(KEPT(.fn = count), COMPLETED, "12");
	close_all();
}
END_TEST

static _Atomic pid_t last_caller;

static void *
call_kept(void *fn)
{
	last_caller = gettid();
	return weft_call(scope, KEPT(.fn = *(weft_fn **)fn));
}

static int
wait_and_print(weft_task *task, void *arg)
{
	return task_gated(task, arg) != 0 || puts("x") == EOF;
}

START_TEST(a_task_that_is_submitted_during_a_call_waits_for_it)
{
	weft_fn *fn = _i == 0 ? task_gated : wait_and_print;
	weft_outcome *outcome;
	pthread_t thread;

	open_worker(captured_run(1));
	pthread_create(&thread, NULL, call_kept, &fn);
	await_start(2);
	submit_spec(scope, KEPT(.fn = count));
	settle();
	ck_assert_int_eq(weft_running(scope, 3, NULL), 0);
	release_task(2);
	pthread_join(thread, (void **)&outcome);
	ASSERT_TEXT(outcome->value, "2");
	ASSERT_TEXT(outcome->output, _i == 0 ? "" : "x\n");
	weft_outcome_free(outcome);
	ASSERT_NEXT(scope, 3, COMPLETED);
	close_all();
}
END_TEST

static void *
count_often(void *unused)
{
	const char *problem = NULL;

	for (int i = 0; i < 500 && problem == NULL; i++) {
		weft_outcome_free(weft_call(scope, KEPT(.fn = count)));
		for (int j = 0; j < 10 && problem == NULL; j++)
			problem = call_problem(
			    KEPT(.fn = task_echo, .input = TEXT("its own")), COMPLETED, "its own");
	}
	return problem != NULL ? scope : NULL;
}

START_TEST(threads_and_submits_each_get_their_turn)
{
	pthread_t threads[4];
	void *problem;

	open_worker(captured_run(1));
	for (size_t i = 0; i < COUNT(threads); i++)
		pthread_create(&threads[i], NULL, count_often, NULL);
	for (int i = 0; i < 200; i++)
		ASSERT_NEXT(scope, submit_spec(scope, KEPT(.fn = count)), COMPLETED);
	for (size_t i = 0; i < COUNT(threads); i++)
		ck_assert(pthread_join(threads[i], &problem) == 0 && problem == NULL);
	ASSERT_CALL(KEPT(.fn = count), COMPLETED, "2202");
	close_all();
}
END_TEST

enum { STOP, CANCEL_THREAD, CLOSE_SCOPE, CLOSE_WORKER, INTERRUPTIONS };

START_TEST(a_direct_call_can_be_ended_from_outside)
{
	weft_fn *fn = task_hang;
	weft_outcome *outcome;
	pthread_t thread;

	open_worker(new_run(1));
	pthread_create(&thread, NULL, call_kept, &fn);
	await_start(2);
	if (_i == CLOSE_SCOPE)
		weft_close(scope);
	else if (_i == CLOSE_WORKER)
		weft_worker_close(worker);
	else
		ASSERT_OK(_i == STOP ? weft_stop(scope) : pthread_cancel(thread));
	pthread_join(thread, (void **)&outcome);
	ASSERT_DEAD(roll->task[2].pid);
	if (_i == CANCEL_THREAD) {
		ASSERT_CALL(KEPT(.fn = count), NEVER_STARTED(STATE_LOST), "");
	} else {
		ASSERT_ENDING(outcome, ABANDONED(CANCELLED));
		weft_outcome_free(outcome);
	}
	scope = _i == CLOSE_SCOPE ? NULL : scope;
	worker = _i == CLOSE_WORKER ? NULL : worker;
	close_all();
}
END_TEST

static int
outlast_the_close(weft_task *task, void *arg)
{
	sigset_t term;

	sigemptyset(&term);
	sigaddset(&term, SIGTERM);
	sigprocmask(SIG_BLOCK, &term, NULL);
	sign_in(task);
	return sigwait(&term, &(int){ 0 });
}

START_TEST(a_grace_period_lets_no_waiting_call_into_a_worker_that_is_closing)
{
	weft_fn *fns[] = { outlast_the_close, count };
	weft_run *run = new_run(1);
	weft_counters counters;
	weft_outcome *outcome;
	pthread_t threads[2];

	weft_grace(run, 5 * SHORT_MS);
	open_worker(run);
	pthread_create(&threads[0], NULL, call_kept, &fns[0]);
	await_start(2);
	pthread_create(&threads[1], NULL, call_kept, &fns[1]);
	EVENTUALLY(weft_read_counters(scope, &counters) == 0 &&
	    counters.queued + counters.running == 2 && process_state(last_caller) == 'S');
	weft_worker_close(worker);
	for (int i = 0; i < 2; i++) {
		pthread_join(threads[i], (void **)&outcome);
		if (i == 1)
			ASSERT_ENDING(outcome, NEVER_STARTED(STATE_LOST));
		weft_outcome_free(outcome);
	}
	weft_close(scope);
}
END_TEST

START_TEST(closing_it_during_a_call_needs_no_descriptor)
{
	weft_fn *fn = task_hang;
	weft_outcome *outcome;
	struct rlimit limit;
	pthread_t thread;

	open_worker(new_run(1));
	pthread_create(&thread, NULL, call_kept, &fn);
	await_start(2);
	ASSERT_OK(getrlimit(RLIMIT_NOFILE, &limit));
	ASSERT_OK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 3, limit.rlim_max }));
	weft_worker_close(worker);
	ASSERT_OK(setrlimit(RLIMIT_NOFILE, &limit));
	pthread_join(thread, (void **)&outcome);
	ASSERT_ENDING(outcome, ABANDONED(CANCELLED));
	weft_outcome_free(outcome);
	weft_close(scope);
}
END_TEST

START_TEST(closing_it_ends_its_processes_and_its_tasks)
{
	weft_run *run = new_run(1);

	weft_buffer(run, 2);
	open_worker(run);
	submit_spec(scope, KEPT(.fn = task_leaving_daemon));
	submit_spec(scope, KEPT(.fn = count));
	await_start(2);
	weft_worker_close(worker);
	ASSERT_DEAD(roll->task[2].offspring);
	ASSERT_NEXT(scope, 2, ABANDONED(CANCELLED));
	ASSERT_NEXT(scope, 3, NEVER_STARTED(STATE_LOST));
	ASSERT_CALL(SPEC(.fn = count), COMPLETED, "1");
	weft_close(scope);
}
END_TEST

START_TEST(a_spec_with_surroundings_of_its_own_is_refused)
{
	weft_scope *other = open_run(new_run(1));
	weft_run *run = new_run(1);

	open_worker(new_run(1));
	ASSERT_NULL_ERRNO(weft_call(scope, KEPT(.argv = STRINGS("true"))), EINVAL);
	ASSERT_NULL_ERRNO(weft_call(scope, KEPT(.fn = count, .directory = "/")), EINVAL);
	ASSERT_ERRNO(weft_submit(scope, KEPT(.fn = count, .pids = 1)), EINVAL);
	ASSERT_NULL_ERRNO(weft_call(other, KEPT(.fn = count)), EINVAL);
	ASSERT_ERRNO(weft_add_spec(run, KEPT(.fn = count)), EINVAL);
	ASSERT_CALL(KEPT(.fn = count), COMPLETED, "2");
	weft_free(run);
	weft_close(other);
	close_all();
}
END_TEST

static int
count_pages(void)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	char line[512];
	int found = 0;

	while (fgets(line, sizeof(line), maps) != NULL)
		found += strstr(line, "weft-calls") != NULL;
	fclose(maps);
	return found;
}

static int
look_from_child(weft_task *task, void *arg)
{
	int status;

	if (fork() == 0)
		_exit(count_pages());
	return wait(&status) == -1 || status != 0 || count_pages() != 1;
}

static int
close_copies(void)
{
	weft_close(scope);
	weft_worker_close(worker);
	return count_pages();
}

START_TEST(no_fork_inherits_the_shared_page)
{
	open_worker(new_run(1));
	ASSERT_CALL(KEPT(.fn = look_from_child), COMPLETED, "");
	ck_assert_int_eq(exit_status(fork_caller(close_copies)), 0);
	ASSERT_CALL(KEPT(.fn = count), COMPLETED, "2");
	close_all();
}
END_TEST

SUITE(ONCE(live_output_from_after_the_last_task_arrives_when_it_is_closed),
    LOOP(a_task_times_out_or_is_closed_while_its_answerer_runs, 2),
    ONCE(a_call_does_not_wait_behind_an_input_that_its_thread_has_to_send),
    ONCE(dropping_the_queue_spares_a_worker_that_waits_for_its_slot),
    ONCE(it_keeps_its_state_for_its_own_tasks_alone),
    ONCE(a_call_that_goes_well_needs_no_supervisor),
    LOOP(a_death_is_that_tasks_outcome_and_loses_the_state, 2 * DEATHS),
    LOOP(a_death_between_tasks_is_blamed_on_none, 2),
    ONCE(a_direct_call_learns_that_the_scope_is_lost),
    ONCE(the_timeout_does_not_count_while_it_is_idle),
    ONCE(what_a_task_prints_is_in_its_own_outcome),
    ONCE(large_inputs_and_values_come_and_go_within_a_small_memory_limit),
    LOOP(sizes_around_that_of_the_shared_memory_arrive_whole, 2),
    ONCE(an_input_needs_no_spare_descriptor_and_is_refused_if_it_cannot_fit),
    ONCE(the_memory_limit_covers_all_its_tasks_together),
    ONCE(nothing_waits_for_a_slot_while_kept_workers_hold_them_all),
    ONCE(a_task_that_was_queued_when_the_last_slot_went_is_refused),
    ONCE(submitted_tasks_run_in_order_without_another_call),
    LOOP(a_task_that_is_submitted_during_a_call_waits_for_it, 2),
    ONCE(threads_and_submits_each_get_their_turn),
    LOOP(a_direct_call_can_be_ended_from_outside, INTERRUPTIONS),
    ONCE(closing_it_during_a_call_needs_no_descriptor),
    ONCE(an_answerer_does_not_wait_behind_the_submitted_task_that_asks),
    ONCE(a_grace_period_lets_no_waiting_call_into_a_worker_that_is_closing),
    ONCE(closing_it_ends_its_processes_and_its_tasks),
    ONCE(a_spec_with_surroundings_of_its_own_is_refused), ONCE(no_fork_inherits_the_shared_page))
