/* Whatever a verb needs is allocated before the run starts: after that it must not fail. */
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/error.h"
#include "caller/account.h"
#include "caller/handle.h"
#include "caller/outcome.h"

/* Takes over the outcome's bytes. */
typedef weft_step consumer(void *state, weft_outcome *outcome);

static weft_step
consume_all(weft_scope *scope, size_t count, consumer *consume, void *state)
{
	weft_step step = WEFT_CONTINUE;
	weft_outcome outcome;

	for (; count > 0 && step != WEFT_HALT && handle_take(scope, &outcome, NEVER) == 1; count--)
		step = consume(state, &outcome);
	return step;
}

static void
close_scope(void *scope)
{
	weft_close(scope);
}

/* 1 if the consumer halted, 0 if it saw every outcome, or -1.  A cancelled thread ends the run. */
static int
drive(const weft_run *run, struct handle_options options, consumer *consume, void *state)
{
	weft_scope *scope;
	weft_step step;

	if (run_count(run) == 0)
		return 0;
	if ((scope = handle_open(run, options)) == NULL)
		return -1;
	pthread_cleanup_push(close_scope, scope);
	step = consume_all(scope, run_count(run), consume, state);
	pthread_cleanup_pop(1);
	return step == WEFT_HALT;
}

static struct handle_options
all_at_once(const weft_run *run)
{
	return (struct handle_options){ .default_limit = (int)MIN(run_count(run), INT_MAX) };
}

static weft_step
enter_in_account(void *state, weft_outcome *outcome)
{
	weft_account *account = state;

	account->outcomes[outcome->index] = *outcome;
	return WEFT_CONTINUE;
}

weft_account *
weft_start(const weft_run *run)
{
	weft_account *account = run_check(run) == 0 ? account_new(run_count(run)) : NULL;

	if (account == NULL ||
	    drive(run, (struct handle_options){ .is_eager = true }, enter_in_account, account) == 0)
		return account;
	weft_account_free(account);
	return NULL;
}

struct fold {
	void *accumulator;
	weft_reducer *reducer;
};

static weft_step
reduce(void *state, weft_outcome *outcome)
{
	const struct fold *fold = state;
	weft_step step = fold->reducer(fold->accumulator, outcome);

	outcome_clear(outcome);
	return step;
}

int
weft_fold(const weft_run *run, void *accumulator, weft_reducer *reducer)
{
	if (run_check(run) == -1)
		return -1;
	if (reducer == NULL)
		return fail(EINVAL);
	return drive(
	    run, (struct handle_options){ 0 }, reduce, &(struct fold){ accumulator, reducer });
}

static weft_step
keep_first(void *winner, weft_outcome *outcome)
{
	*(weft_outcome *)winner = *outcome;
	return WEFT_HALT;
}

weft_outcome *
weft_race(const weft_run *run)
{
	weft_outcome *winner;

	if (run_check(run) == -1)
		return NULL;
	if (run_count(run) == 0)
		return fail_null(EINVAL);
	if ((winner = malloc(sizeof(*winner))) == NULL ||
	    drive(run, all_at_once(run), keep_first, winner) == 1)
		return winner;
	free(winner);
	return NULL;
}

struct search {
	weft_outcome *winner;
	weft_account *account; /* NULL if it is not wanted */
};

static weft_step
keep_first_completed(void *state, weft_outcome *outcome)
{
	const struct search *search = state;

	if (outcome->kind == WEFT_COMPLETED)
		return keep_first(search->winner, outcome);
	if (search->account != NULL)
		return enter_in_account(search->account, outcome);
	outcome_clear(outcome);
	return WEFT_CONTINUE;
}

int
weft_first_ok(const weft_run *run, weft_outcome **winner, weft_account **account)
{
	struct search search = { 0 };
	struct handle_options options;
	int result = -1;

	if (account != NULL)
		*account = NULL;
	if (winner == NULL)
		return fail(EINVAL);
	*winner = NULL;
	if (run_check(run) == -1)
		return -1;
	options = all_at_once(run);
	options.keeps_going = true;
	if ((search.winner = malloc(sizeof(*search.winner))) != NULL &&
	    (account == NULL || (search.account = account_new(run_count(run))) != NULL))
		result = drive(run, options, keep_first_completed, &search);

	if (result == 1)
		*winner = search.winner;
	else
		free(search.winner);
	if (result == 0 && account != NULL)
		*account = search.account;
	else
		weft_account_free(search.account);
	return result;
}

weft_account *
weft_map(const void *items, size_t count, size_t size, int limit, weft_fn *fn, void *arg)
{
	weft_spec spec = { .fn = fn, .arg = arg, .input.size = size };
	weft_account *account;
	weft_run *run;

	if (fn == NULL || (size > 0 && count > 0 && (items == NULL || count > SIZE_MAX / size)))
		return fail_null(EINVAL);
	if ((run = weft_new()) == NULL)
		return NULL;
	weft_limit(run, limit);
	for (size_t i = 0; i < count && run->error == 0; i++) {
		if (size > 0)
			spec.input.data = (const char *)items + i * size;
		weft_add_spec(run, &spec);
	}
	account = weft_start(run);
	weft_free(run);
	return account;
}
