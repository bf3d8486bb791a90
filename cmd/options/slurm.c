/*
 * sbatch hands a new job the variables of the one that it was called from, and overwrites only
 * some.  A script may thus look like a task of a step or an array that it has no part in, and would
 * then run just a share of its items.  So neither set of variables is taken at its word.
 */
#include "options/slurm.h"

#include <bsd/stdlib.h>
#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>
#include <weft.h>

#include "common/quote.h"

/* Slurm keeps the higher numbers for steps of its own, such as the shell of salloc. */
static const uint64_t LAST_STEP = 0xfffffff0;

static const char OUTER_VARIABLE[] = "WEFT_SLURM_JOB";

enum { SQUEUE_MS = 60000 };

static void
set_slurm(struct option_use use)
{
	((struct slurm_options *)use.target)->role = SLURM_TASK;
}

const struct option_row SLURM_ROWS[] = {
	{ "--slurm", NULL, CALL(set_slurm), "spread the items over a Slurm array, step or job" },
	{ 0 },
};

static bool
is_set(const char *name)
{
	return getenv(name) != NULL;
}

void
slurm_options_init(struct slurm_options *o, char **argv)
{
	*o = (struct slurm_options){ .share = { { 0, 1 }, { 0, 1 } }, .arguments = argv + 1 };
	for (char **word = o->arguments; is_set(NODE_VARIABLE) && *word != NULL; word++)
		*word += has_prefix(*word, NODE_ESCAPE);
}

static uint64_t
number_in(const char *name, uint64_t least, uint64_t most)
{
	const char *value = getenv(name), *problem;
	long long number;

	if (value == NULL)
		errx(EXIT_TROUBLE, "--slurm: %s is not set", name);
	number = strtonum(value, (long long)least, (long long)most, &problem);
	if (problem != NULL)
		errx(EXIT_TROUBLE, "--slurm: %s is %s, which is %s", name, quoted(value), problem);
	return (uint64_t)number;
}

/* Only the controller knows.  If it cannot be asked, as from a container, the variables stand. */
static bool
squeue_knows_no_array(const char *job)
{
	const char *const argv[] = { "squeue", "--noheader", "--format=%K", "--jobs", job, NULL };
	weft_run *run = checked(weft_new());
	weft_outcome *answer;
	bool knows_none;

	weft_add_spec(run, &(weft_spec){ .argv = argv, .timeout_ms = SQUEUE_MS });
	answer = weft_race(run);
	knows_none = answer != NULL && strcmp(answer->output.data, "N/A\n") == 0;
	weft_outcome_free(answer);
	weft_free(run);
	return knows_none;
}

static void
forget_inherited_array(void)
{
	const char *job = getenv("SLURM_JOB_ID");

	if (job != NULL && is_set("SLURM_ARRAY_TASK_ID") && squeue_knows_no_array(job))
		unsetenv("SLURM_ARRAY_TASK_ID");
}

/* A task is told only the ends of the array, so it can find its place only among even steps. */
static struct task_rank
rank_in_array(void)
{
	uint64_t first = number_in("SLURM_ARRAY_TASK_MIN", 0, INT_MAX);
	uint64_t last = number_in("SLURM_ARRAY_TASK_MAX", first, INT_MAX);
	uint64_t own = number_in("SLURM_ARRAY_TASK_ID", first, last);
	uint64_t count = number_in("SLURM_ARRAY_TASK_COUNT", 1, INT_MAX);
	uint64_t step =
	    is_set("SLURM_ARRAY_TASK_STEP") ? number_in("SLURM_ARRAY_TASK_STEP", 1, INT_MAX) : 1;

	if (last - first != (count - 1) * step || (own - first) % step != 0)
		errx(EXIT_TROUBLE,
		    "--slurm cannot divide a batch over an array with gaps; "
		    "submit one range, as in --array=1-%d",
		    (int)count);
	return (struct task_rank){ (own - first) / step, count };
}

/* Of the processes that Slurm starts, only the tasks of srun are left with SLURM_UMASK. */
static bool
is_in_step(void)
{
	return is_set("SLURM_STEP_ID") && number_in("SLURM_STEP_ID", 0, UINT32_MAX) <= LAST_STEP &&
	    (is_set("SLURM_UMASK") || !is_set("SLURM_TASK_PID"));
}

static struct task_rank
rank_in_step(void)
{
	uint64_t count = number_in("SLURM_STEP_NUM_TASKS", 1, INT_MAX);

	return (struct task_rank){ number_in("SLURM_PROCID", 0, count - 1), count };
}

/* Only the first task of such a step gets what is typed, so the other shares would never run. */
static bool
is_typed_into_step(void)
{
	int terminal = is_set("SLURM_PTY_PORT") ? open("/dev/tty", O_RDONLY | O_CLOEXEC) : -1;

	return terminal != -1 && close(terminal) == 0;
}

/* Jobs inherit this weft's place, so another --slurm among them would run only a share. */
static void
refuse_nesting(void)
{
	const char *outer = getenv(OUTER_VARIABLE), *job = getenv("SLURM_JOB_ID");

	if (job == NULL)
		return;
	if (outer != NULL && strcmp(outer, job) == 0 && !is_set(NODE_VARIABLE))
		errx(EXIT_TROUBLE, "--slurm cannot be used within a job of another weft --slurm");
	setenv(OUTER_VARIABLE, job, 1);
}

void
slurm_options_finish(struct slurm_options *o, bool is_dry_run)
{
	if (o->role == SLURM_OFF)
		return;
	refuse_nesting();
	if (is_set(NODE_VARIABLE))
		o->role = SLURM_NODE;
	else
		forget_inherited_array();
	o->host = getenv("SLURMD_NODENAME");
	if (is_set("SLURM_ARRAY_TASK_ID"))
		o->share.in_array = rank_in_array();
	if (o->role == SLURM_NODE || is_in_step())
		o->share.in_step = rank_in_step();
	else if (is_dry_run)
		return;
	else if (is_set("SLURM_JOB_NUM_NODES"))
		o->share.in_step.count = number_in("SLURM_JOB_NUM_NODES", 1, INT_MAX);
	else if (!is_set("SLURM_ARRAY_TASK_ID"))
		errx(EXIT_TROUBLE,
		    "--slurm needs a job of Slurm; start it with sbatch, salloc or srun");
	if (is_in_step() && o->share.in_step.count > 1 && is_typed_into_step())
		errx(
		    EXIT_TROUBLE, "--slurm cannot reach the other tasks of srun --pty; use salloc");
	if (o->role == SLURM_TASK && !is_in_step() && o->share.in_step.count > 1)
		o->role = SLURM_LAUNCHER;
}
