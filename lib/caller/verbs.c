/* Whatever a verb needs is allocated before the run starts: after that it must not fail. */
#include <limits.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/finally.h"
#include "caller/account.h"
#include "caller/await.h"
#include "caller/handle.h"
#include "caller/outcome.h"

struct verb;

/* It may take over the bytes of the verb's outcome, with keep. */
typedef weft_step consumer(struct verb *verb);

/* All that a verb holds, so that an exception or a cancelled thread can give it back. */
struct verb {
	const weft_run *run;
	struct handle_options options;
	consumer *consume;
	weft_reducer *reducer;
	void *accumulator;

	weft_scope *scope;
	weft_outcome outcome;  /* the one that is being consumed */
	weft_outcome *winner;  /* kept only if the consumer halts */
	weft_account *account; /* kept only if it does not */
	int result;            /* 1 if it halted, 0 if it saw every outcome, or -1 */
};

static void
keep(struct verb *verb, weft_outcome *place)
{
	*place = verb->outcome;
	outcome_init(&verb->outcome, 0, (struct verdict){ 0 });
}

/* An interruption cancels the run, whose every task is then still accounted for. */
static int
take(struct verb *verb)
{
	int result;

	while ((result = handle_await(verb->scope, &verb->outcome, NEVER)) == -1 && errno == EINTR)
		handle_stop(verb->scope, WEFT_CAUSE_CANCELLED);
	return result;
}

static void
consume_all(void *context)
{
	struct verb *verb = context;
	size_t left = run_count(verb->run);
	weft_step step = WEFT_CONTINUE;

	verb->options.has_all_tasks = true;
	verb->options.has_only_commands = left > 0 && !verb->run->list->has_functions;
	if (left > 0 && (verb->scope = handle_open(verb->run, verb->options)) == NULL)
		return;
	while (left-- > 0 && step != WEFT_HALT && take(verb) == 1) {
		step = verb->consume(verb);
		outcome_clear(&verb->outcome);
	}
	verb->result = step == WEFT_HALT;
}

static void
finish(void *context)
{
	struct verb *verb = context;

	handle_close(verb->scope);
	outcome_clear(&verb->outcome);
	if (verb->result != 1) {
		free(verb->winner);
		verb->winner = NULL;
	}
	if (verb->result != 0) {
		weft_account_free(verb->account);
		verb->account = NULL;
	}
}

static int
drive(struct verb *verb)
{
	verb->result = -1;
	outcome_init(&verb->outcome, 0, (struct verdict){ 0 });
	try_finally(consume_all, finish, verb);
	return verb->result;
}

static struct handle_options
all_at_once(const weft_run *run)
{
	return (struct handle_options){ .default_limit = (int)MIN(run_count(run), INT_MAX) };
}

static weft_step
enter_in_account(struct verb *verb)
{
	keep(verb, &verb->account->outcomes[verb->outcome.index]);
	return WEFT_CONTINUE;
}

weft_account *
weft_start(const weft_run *run)
{
	struct verb verb = { .run = run, .options.is_eager = true, .consume = enter_in_account };

	if (run_check(run) == 0 && (verb.account = account_new(run_count(run))) != NULL)
		drive(&verb);
	return verb.account;
}

static weft_step
reduce(struct verb *verb)
{
	return verb->reducer(verb->accumulator, &verb->outcome);
}

int
weft_fold(const weft_run *run, void *accumulator, weft_reducer *reducer)
{
	if (run_check(run) == -1)
		return -1;
	if (reducer == NULL)
		return fail(EINVAL);
	return drive(&(struct verb){
	    .run = run, .consume = reduce, .reducer = reducer, .accumulator = accumulator });
}

static weft_step
keep_first(struct verb *verb)
{
	keep(verb, verb->winner);
	return WEFT_HALT;
}

weft_outcome *
weft_race(const weft_run *run)
{
	struct verb verb = { .run = run, .consume = keep_first };

	if (run_check(run) == -1)
		return NULL;
	if (run_count(run) == 0)
		return fail_null(EINVAL);
	verb.options = all_at_once(run);
	if ((verb.winner = malloc(sizeof(*verb.winner))) != NULL)
		drive(&verb);
	return verb.winner;
}

static weft_step
keep_first_completed(struct verb *verb)
{
	if (verb->outcome.kind == WEFT_COMPLETED)
		return keep_first(verb);
	return verb->account != NULL ? enter_in_account(verb) : WEFT_CONTINUE;
}

int
weft_first_ok(const weft_run *run, weft_outcome **winner, weft_account **account)
{
	struct verb verb = { .run = run, .consume = keep_first_completed };

	if (account != NULL)
		*account = NULL;
	if (winner == NULL)
		return fail(EINVAL);
	*winner = NULL;
	if (run_check(run) == -1 || (verb.winner = malloc(sizeof(*verb.winner))) == NULL)
		return -1;
	if (account != NULL && (verb.account = account_new(run_count(run))) == NULL) {
		free(verb.winner);
		return -1;
	}
	verb.options = all_at_once(run);
	verb.options.keeps_going = true;
	drive(&verb);
	*winner = verb.winner;
	if (account != NULL)
		*account = verb.account;
	return verb.result;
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
