/* Slurm's variables are refused, or give a share that has just one item of each round. */
#include <err.h>
#include <setjmp.h>
#include <unistd.h>

#include "fuzz/target.h"
#include "options/slurm.h"

enum { MOST_CHECKED = 1000 };

static const char *const NAMES[] = { "SLURM_JOB_NUM_NODES", "SLURM_ARRAY_TASK_ID",
	"SLURM_ARRAY_TASK_MIN", "SLURM_ARRAY_TASK_MAX", "SLURM_ARRAY_TASK_COUNT",
	"SLURM_ARRAY_TASK_STEP", "SLURM_STEP_ID", "SLURM_STEP_NUM_TASKS", "SLURM_PROCID",
	"SLURM_TASK_PID", "SLURM_UMASK", NODE_VARIABLE };

/* Their values, each ended by a comma.  An empty one is not set. */
const struct input seeds[] = {
	SEED("3,"),
	SEED("1,4,0,8,3,4,"),
	SEED("2,2,1,2,2,1,0,3,1,77,0022,"),
	SEED("2,4,1,9,3,1,4294967290,1,0,77,,/tmp,"),
	SEED(",2147483647,1,2147483647,2147483647,,0,2147483647,2147483646,"),
	{ 0 },
};

static jmp_buf refusal;

/* Takes the place of the C library's. */
void
errx(int status, const char *format, ...)
{
	REQUIRE(status == EXIT_TROUBLE && has_prefix(format, "--slurm"));
	longjmp(refusal, 1);
}

static void
check_share(void)
{
	struct slurm_options options;
	uint64_t round, own = 0;

	slurm_options_init(&options, (char *[]){ NULL, NULL });
	options.role = SLURM_TASK;
	slurm_options_finish(&options, false);
	REQUIRE(options.share.in_array.index < options.share.in_array.count);
	REQUIRE(options.share.in_step.index < options.share.in_step.count);
	round = options.share.in_array.count * options.share.in_step.count;
	REQUIRE(share_distance(options.share, share_distance(options.share, 0)) == 0);
	if (round > MOST_CHECKED)
		return;
	for (uint64_t place = round; place < 2 * round; place++)
		own += share_distance(options.share, place) == 0;
	REQUIRE(own == 1);
}

/* The environment is replaced, since setenv would keep every value that it has ever seen. */
int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static char variables[LENGTH(NAMES)][64], *environment[LENGTH(NAMES) + 1], **saved;
	struct input input = { (const char *)data, size };
	char *values = take_string(&input), *rest = values, **next = environment;

	for (size_t i = 0; i < LENGTH(NAMES) && rest != NULL; i++) {
		const char *value = strsep(&rest, ",");

		snprintf(variables[i], sizeof(variables[i]), "%s=%.30s", NAMES[i], value);
		if (*value != '\0')
			*next++ = variables[i];
	}
	*next = NULL;
	free(values);
	saved = environ;
	environ = environment;
	if (setjmp(refusal) == 0)
		check_share();
	environ = saved;
	return 0;
}
