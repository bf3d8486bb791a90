/*
 * Each round starts a caller with a random run, and at a random moment stops and kills some of its
 * processes.  No process may survive, and a caller that does must get one honest outcome a task.
 * A round's seed decides all but the timing: WEFT_SEED is the first, and WEFT_ROUNDS how many.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "fault/cast.h"
#include "soak/family.h"

enum { SHORT_SOAK = 300, MOST_STRIKES = 4, LONGEST_GAP_US = 400, ESCAPING_PARTS = 4 };

struct strike {
	enum rank rank;
	int signal;
	bool hits_all; /* of that rank */
};

static struct plan {
	struct cast cast;
	struct strike strikes[MOST_STRIKES];
	int strike_count, limit, grace_ms;
	size_t reuse;
	bool has_spawner, is_contained, folds;
	bool calls; /* from a thread for each task, bar those of a kept worker */
	enum route { OWN_THREAD, KEPT_CALL, KEPT_SUBMIT } routes[CAST_SIZE];
} plan;

static bool can_contain;
static unsigned killed[RANK_COUNT], stopped[RANK_COUNT], full_accounts;

static int
below(int bound)
{
	return (int)(random() % bound);
}

/* ---- The plan ---- */

static bool
plans(enum rank rank, int signal)
{
	for (int i = 0; i < plan.strike_count; i++)
		if (plan.strikes[i].rank == rank && plan.strikes[i].signal == signal)
			return true;
	return false;
}

static bool
plans_death(enum rank rank)
{
	return plans(rank, SIGKILL) || plans(rank, SIGTERM);
}

/* Then only the kernel is left to kill the tasks, and it reaches no further than their groups. */
static bool
leaves_no_sweeper(void)
{
	return plans(SCOPE, SIGKILL) && plans(KEEPER, SIGKILL);
}

static void
plan_strikes(void)
{
	static const int signals[] = { SIGKILL, SIGKILL, SIGTERM, SIGSTOP, SIGSTOP };

	if (below(10) == 0) {
		for (enum rank rank = below(2) ? SCOPE : SPAWNER; rank <= KEEPER; rank++)
			plan.strikes[plan.strike_count++] = (struct strike){ rank, SIGKILL, true };
		if (below(2) == 0)
			plan.strikes[plan.strike_count++] = (struct strike){ CALLER, SIGKILL };
		return;
	}
	for (int left = below(10) == 0 ? 0 : 1 + below(MOST_STRIKES); left > 0; left--) {
		struct strike *strike = &plan.strikes[plan.strike_count++];

		strike->rank = (enum rank)below(RANK_COUNT);
		strike->signal = signals[below(COUNT(signals))];
		strike->hits_all = below(3) == 0;
	}
}

static void
plan_cast(void)
{
	/* The last ones escape from their group. */
	static const enum part parts[] = { ECHO, ECHO, ECHO, BULK, RESERVE, ASK, BULK_ASK, LODGER,
		FAIL, CRASH, BREED, BREED, BREED, CAT, BACKGROUND, SLEEP, MISSING, DAEMON, DAEMON,
		HANG, HANG };
	int choice =
	    (int)COUNT(parts) - (leaves_no_sweeper() && !plan.is_contained ? ESCAPING_PARTS : 0);

	for (int task = 1 + below(CAST_SIZE - 1); task >= 0; task--)
		plan.cast.parts[task] = parts[below(choice)];
	plan.cast.stop = below(6) == 0 ? WEFT_CAUSE_SIBLING : 0;
	plan.cast.timeout_ms = 1 + below(5);
}

/* The processes of BREED and DAEMON would outlast their task there. */
static bool
fits_kept_worker(enum part part)
{
	return part < CAT && part != LODGER && part != BREED && part != DAEMON;
}

static void
plan_calls(void)
{
	if (!(plan.calls = below(5) < 2) || below(4) == 0)
		return;
	plan.limit++;
	for (size_t task = 0; plan.cast.parts[task] != 0; task++)
		if (fits_kept_worker(plan.cast.parts[task]))
			plan.routes[task] = below(4) == 0 ? KEPT_SUBMIT : KEPT_CALL;
}

static void
make_plan(unsigned seed)
{
	srandom(seed);
	plan = (struct plan){ .limit = 1 + below(4) };
	plan.grace_ms = below(3);
	plan.reuse = below(3) == 0 ? 2 + (size_t)below(CAST_SIZE) : 1;
	plan.has_spawner = below(3) == 0;
	plan.is_contained = below(8) == 0 && can_contain;
	plan.folds = below(3) == 0;
	plan_strikes();
	plan_cast();
	plan_calls();
}

/* ---- The caller ---- */

static bool
is_explained(int error)
{
	switch (error) {
	case EPIPE:
	case ECONNRESET:
		return plans_death(SPAWNER) || plans_death(SCOPE) || plans_death(KEEPER);
	case EOWNERDEAD:
		return plans_death(SPAWNER);
	case ETIMEDOUT: /* nobody wakes one that is stopped before its hello */
		return plans(SPAWNER, SIGSTOP);
	case ENOTSUP: /* the process that tries out a namespace passes for a keeper */
		return plan.is_contained && plans_death(KEEPER);
	default:
		return false;
	}
}

static bool
is_excused(struct ending ending)
{
	if (ending.kind != WEFT_CRASHED && ending.kind != WEFT_NEVER_STARTED)
		return false;
	if (ending.cause == WEFT_CAUSE_SIGNAL)
		return plans(WORKER, ending.code);
	if (ending.cause == WEFT_CAUSE_STATE_LOST)
		return ending.kind == WEFT_NEVER_STARTED &&
		    (plan.cast.stop != 0 || plans_death(SCOPE) || plans_death(KEEPER) ||
		        plans_death(WORKER));
	if (ending.cause == WEFT_CAUSE_SYSTEM)
		return is_explained(ending.code);
	return ending.cause == WEFT_CAUSE_SCOPE_LOST && (plans_death(SCOPE) || plans_death(KEEPER));
}

static weft_step
judge_each(void *unused, const weft_outcome *outcome)
{
	judge_outcome(outcome, outcome->index);
	return WEFT_CONTINUE;
}

static void
consume(const weft_run *run)
{
	weft_account *account = NULL;

	if (plan.folds && weft_fold(run, NULL, judge_each) == 0)
		judge_all_accounted(cast_count());
	else if (!plan.folds && (account = weft_start(run)) != NULL)
		judge_account(account);
	else
		judge_refusal("the verb");
	weft_account_free(account);
}

struct errand {
	pthread_t thread;
	weft_scope *scope;
	size_t task;
};

static void *
call_from_thread(void *context)
{
	const struct errand *errand = context;

	judge_call(errand->scope, NULL, errand->task);
	return NULL;
}

static void
use_kept_worker(weft_scope *scope)
{
	weft_worker *worker = NULL;

	for (size_t task = 0; task < cast_count(); task++) {
		if (plan.routes[task] == OWN_THREAD)
			continue;
		if (worker == NULL && (worker = weft_worker_open(scope)) == NULL) {
			judge_error("weft_worker_open");
			return;
		}
		(plan.routes[task] == KEPT_CALL ? judge_call : judge_submit)(scope, worker, task);
	}
	weft_worker_close(worker);
}

static void
make_calls(const weft_run *run)
{
	weft_scope *scope = weft_open(run);
	struct errand errands[CAST_SIZE];
	size_t count = 0;

	if (scope == NULL) {
		judge_refusal("weft_open");
		return;
	}
	for (size_t task = 0; task < cast_count(); task++) {
		if (plan.routes[task] != OWN_THREAD)
			continue;
		errands[count] = (struct errand){ .scope = scope, .task = task };
		if (pthread_create(
		        &errands[count].thread, NULL, call_from_thread, &errands[count]) == 0)
			count++;
		else
			complain("no thread for task %zu", task);
	}
	use_kept_worker(scope);
	while (count > 0)
		pthread_join(errands[--count].thread, NULL);
	weft_close(scope);
}

static void
play(void)
{
	weft_spawner *spawner = NULL;
	weft_run *run;

	if (leaves_no_sweeper())
		allow_stragglers();
	if (plan.has_spawner && (spawner = weft_spawner_new()) == NULL) {
		judge_refusal("weft_spawner_new");
		return;
	}
	run = weft_new();
	weft_limit(run, plan.limit);
	weft_grace(run, plan.grace_ms);
	weft_reuse(run, plan.reuse);
	weft_on_failure(run, plan.cast.stop != 0 ? WEFT_CANCEL_SIBLINGS : WEFT_KEEP_GOING);
	if (plan.is_contained)
		weft_contain(run);
	if (spawner != NULL)
		weft_spawn_from(run, spawner);
	weft_on_ask(run, cast_answer, NULL);
	if (plan.calls) {
		make_calls(run);
	} else {
		cast_add(run);
		consume(run);
	}
	weft_free(run);
	weft_spawner_free(spawner);
}

/* ---- The havoc ---- */

static void
deliver(const struct family *family, const struct strike *strike)
{
	size_t first = (size_t)below(MOST_MEMBERS);
	bool is_stop = strike->signal == SIGSTOP;

	for (size_t i = 0; i < family->count; i++) {
		const struct member *member = &family->members[(first + i) % family->count];

		if (member->rank != strike->rank || (is_stop && !member_is_settled(member)) ||
		    !member_signal(member, strike->signal))
			continue;
		(is_stop ? stopped : killed)[member->rank]++;
		if (!strike->hits_all)
			return;
	}
}

/* It is for weft to wake the others, and to deal with all that a dead caller leaves stopped. */
static bool
needs_waking(enum rank rank)
{
	return plans(rank, SIGSTOP) &&
	    (rank == CALLER || ((rank == SCOPE || rank == WORKER) && !plans_death(CALLER)));
}

/* Stops come first: once its parent is dead, nobody is left to wake a process. */
static void
wreak(const struct family *family)
{
	for (int stops = 1; stops >= 0; stops--) {
		for (int i = 0; i < plan.strike_count; i++) {
			if ((plan.strikes[i].signal == SIGSTOP) != stops)
				continue;
			deliver(family, &plan.strikes[i]);
			if (below(2) == 0)
				usleep((useconds_t)below(LONGEST_GAP_US));
		}
	}
	for (size_t i = 0; i < family->count; i++)
		if (needs_waking(family->members[i].rank))
			member_signal(&family->members[i], SIGCONT);
}

static void
see_out(pid_t caller)
{
	int status;

	if (!cast_outwait(caller, &status))
		complain("the caller hung");
	else if (status == 0)
		full_accounts++;
	else if (!WIFSIGNALED(status) || !plans(CALLER, WTERMSIG(status)))
		complain("the caller ended with wait status %#x", (unsigned)status);
}

/* The rounds that are left in peace show how long a run takes on this machine now. */
static const char *
play_round(unsigned seed)
{
	static int usual_us = 5000;
	int64_t start = now_ms();
	struct family family;
	pid_t caller;

	make_plan(seed);
	caller = cast_begin(&plan.cast, play);
	if (plan.strike_count > 0) {
		usleep((useconds_t)(usual_us * (int64_t)below(700) / 1000));
		family_gather(&family, caller, plan.has_spawner);
		wreak(&family);
		family_release(&family);
	}
	see_out(caller);
	if (plan.strike_count == 0)
		usual_us += ((int)(now_ms() - start) * 1000 - usual_us) / 4;
	return cast_end();
}

static unsigned
setting(const char *name, unsigned otherwise)
{
	const char *text = getenv(name);

	return text != NULL ? (unsigned)strtoul(text, NULL, 10) : otherwise;
}

static void
print_complaint(unsigned seed, const char *complaint)
{
	printf("WEFT_SEED=%u: %s, after", seed, complaint);
	for (int i = 0; i < plan.strike_count; i++)
		printf(
		    " %s:%s", rank_names[plan.strikes[i].rank], strsignal(plan.strikes[i].signal));
	putchar('\n');
	fflush(stdout);
}

START_TEST(nothing_survives_and_nothing_is_lost)
{
	unsigned first = setting("WEFT_SEED", 1), rounds = setting("WEFT_ROUNDS", SHORT_SOAK);
	unsigned bad_rounds = 0, strikes = 0;

	can_contain = weft_probe(WEFT_FEATURE_CONTAINMENT);
	cast_open(is_excused);
	for (unsigned seed = first; seed < first + rounds; seed++) {
		const char *complaint = play_round(seed);

		if (complaint != NULL)
			print_complaint(seed, complaint);
		bad_rounds += complaint != NULL;
	}
	printf("%u rounds, in %u of which the caller lived to the end\n", rounds, full_accounts);
	for (enum rank rank = 0; rank < RANK_COUNT; rank++) {
		printf(
		    "%ss: %u killed, %u stopped\n", rank_names[rank], killed[rank], stopped[rank]);
		strikes += killed[rank] + stopped[rank];
	}
	fflush(stdout);
	ck_assert_msg(bad_rounds == 0, "%u rounds went wrong, as listed above", bad_rounds);
	ck_assert_uint_ge(strikes, rounds / 4);
}
END_TEST

SUITE(ONCE(nothing_survives_and_nothing_is_lost))
