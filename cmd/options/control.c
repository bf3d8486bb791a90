#include "options/control.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <weft.h>

#include "common/clock.h"
#include "common/jobserver.h"

enum { MANY_SLOTS = 1024, DEFAULT_GRACE_MS = 1000, DEFAULT_RETRY_DELAY_MS = 100 };

static const double LEAST_LOAD = 0.01; /* only an idle machine has a lower load */

/* Slurm keeps the highest numbers for steps of its own, such as the shell of salloc. */
static bool
is_in_srun_step(void)
{
	const char *step = getenv("SLURM_STEP_ID");

	return step != NULL && strtoull(step, NULL, 10) <= 0xfffffff0;
}

/* A task of srun's has its share of the node.  A batch script has all of it. */
static const char *
slurm_cpus(void)
{
	const char *per_task = getenv("SLURM_CPUS_PER_TASK"),
	           *on_node = getenv("SLURM_CPUS_ON_NODE");

	if (on_node == NULL || (per_task != NULL && is_in_srun_step()))
		return per_task;
	return on_node;
}

/* Slurm may grant fewer CPUs than the affinity mask shows. */
int
default_slots(void)
{
	const char *granted = slurm_cpus();
	int slots = weft_default_limit(), cpus;

	cpus = granted != NULL ? leading_number(granted, "", INT_MAX) : 0;
	return cpus > 0 ? MIN(slots, cpus) : slots;
}

/* 0 if the value is no number of slots. */
static int
slots_of(const char *value)
{
	bool relative = is_in(*value, "+-");
	const char *percent = strchr(value, '%');
	int64_t slots = leading_number(value + relative, "%", MAX_SLOTS);

	if (is_one_of(value, "0 +0 -0"))
		return relative ? default_slots() : MANY_SLOTS;
	if (slots == 0 || (percent != NULL && (relative || percent[1] != '\0')))
		return 0;
	if (percent != NULL)
		slots = (slots * default_slots() + 99) / 100;
	else if (relative)
		slots = default_slots() + (*value == '+' ? slots : -slots);
	return (int)MIN(MAX(slots, 1), MAX_SLOTS);
}

int
slots_in_file(const char *path)
{
	char value[32], more;
	struct stat status;
	FILE *file;
	int words;

	if (stat(path, &status) == -1 || !S_ISREG(status.st_mode) ||
	    (file = fopen(path, "re")) == NULL)
		return -1;
	words = fscanf(file, "%31s %c", value, &more);
	fclose(file);
	return words == EOF ? -1 : words == 1 ? slots_of(value) : 0;
}

/* The number if the value is one in decimal, followed by just the suffix; otherwise -1. */
static double
decimal_before(const char *value, const char *suffix)
{
	char *end;
	double number = strtod(value, &end);

	if (end == value || end != value + strspn(value, "0123456789."))
		return -1;
	return strcmp(end, suffix) == 0 ? number : -1;
}

static bool
take(const char **at, const char *prefix)
{
	bool found = has_prefix(*at, prefix);

	*at += found ? strlen(prefix) : 0;
	return found;
}

/* GNU parallel also takes numbers for the usual conditions. */
static const char *
halt_in_words(const char *value)
{
	static const char *const numbers[][2] = { { "0", "never" }, { "1", "soon,fail=1" },
		{ "2", "now,fail=1" }, { "-1", "soon,success=1" }, { "-2", "now,success=1" } };

	for (size_t i = 0; i < LENGTH(numbers); i++)
		if (strcmp(value, numbers[i][0]) == 0)
			return numbers[i][1];
	return value;
}

/* Returns false unless it is N or N%. */
static bool
take_threshold(struct halt *halt, const char *value)
{
	double percent = decimal_before(value, "%");

	halt->percent = MAX(percent, 0);
	halt->count = percent > 0 ? 1 : (uint64_t)leading_number(value, "", INT_MAX);
	return halt->count > 0 && percent <= 100;
}

static void
set_halt(struct option_use use)
{
	struct halt *halt = &((struct control_options *)use.target)->halt;
	const char *at = halt_in_words(use.value);
	bool known = true;

	*halt = (struct halt){ .when = HALT_NEVER };
	if (strcmp(at, "never") == 0)
		return;
	if (take(&at, "now,"))
		halt->when = HALT_NOW;
	else if (take(&at, "soon,"))
		halt->when = HALT_SOON;
	if (take(&at, "success="))
		halt->on = HALT_ON_SUCCESS;
	else if (take(&at, "done="))
		halt->on = HALT_ON_DONE;
	else if (decimal_before(use.value, "%") > 0) /* GNU parallel's short form of soon,fail=N% */
		halt->when = HALT_SOON;
	else
		known = take(&at, "fail=");
	if (!known || halt->when == HALT_NEVER || !take_threshold(halt, at))
		bad_value(use.name, use.value,
		    "now or soon, a comma, and fail=N, success=N or done=N, where N may be 20%");
}

static void
set_slots(struct option_use use)
{
	struct control_options *o = use.target;

	o->slots_file = (o->slots = slots_of(use.value)) == 0 ? use.value : NULL;
	if (o->slots_file != NULL && (o->slots = slots_in_file(use.value)) <= 0)
		bad_value(use.name, use.value,
		    "a number up to 65536, +N, -N or N%, or a file that holds one");
}

static void
set_load(struct option_use use)
{
	struct control_options *o = use.target;
	bool relative = is_in(*use.value, "+-");
	double percent = decimal_before(use.value, "%");
	double number = decimal_before(use.value + relative, "");

	if (percent < 0 && number < 0)
		bad_value(use.name, use.value, "a number, +N, -N or N%");
	if (percent >= 0)
		number = percent * default_slots() / 100;
	else if (relative)
		number = default_slots() + (*use.value == '+' ? number : -number);
	o->load = MAX(number, LEAST_LOAD);
}

static void
set_tries(struct option_use use)
{
	struct control_options *o = use.target;

	if (strcmp(use.value, "0") == 0)
		usage_error("--retries 0 is without end in GNU parallel; "
		            "give the most tries, as in --retries 1 or --retries 1000");
	o->tries = parse_count(use.name, use.value);
}

static void
set_weight(struct option_use use)
{
	struct control_options *o = use.target;

	o->weight = read_or_keep(read_weight, use.value, &o->weight_word);
}

static void
set_timeout(struct option_use use)
{
	struct control_options *o = use.target;

	o->timeout_ms = read_time_or_keep(use.value, &o->timeout_word);
}

static void
add_statuses(struct option_use use)
{
	if (!statuses_add(use.target, use.value))
		bad_value(use.name, use.value, "statuses from 0 to 255, as in 0,1 or 64-78");
}

/* clang-format off */
#define GROUP struct control_options
#define STATUSES(field) SET(add_statuses, struct statuses, field)

const struct option_row CONTROL_ROWS[] = {
	{ .help = "Control (TIME is seconds, or as in 500ms, 2m, 1h):" },
	{ "-j -P --jobs --max-procs", "N", CALL(set_slots), "jobs at once (the CPUs available)" },
	{ "--weight", "N", CALL(set_weight), "slots that a job takes, as in 4 or {threads}" },
	{ "--total-memory", "SIZE", SIZE(total_memory), "the most that running jobs' --memory adds up to" },
	{ "--delay", "TIME", TIME(delay_ms), "wait this long between starts" },
	{ "--load", "N", CALL(set_load), "start no job while N threads are busy" },
	{ "--memfree", "SIZE", SIZE(memfree), "start no job while less memory is available" },
	{ "--timeout", "TIME", CALL(set_timeout), "stop a job that takes longer" },
	{ "--deadline", "TIME", TIME(deadline_ms), "stop the whole run after this long" },
	{ "--grace", "TIME", TIME(grace_ms), "from SIGTERM to SIGKILL (1s)" },
	{ "--linger", "TIME", TIME(linger_ms), "wait no longer for a job's background processes" },
	{ "--ok-status", "LIST", STATUSES(ok_statuses), "exit statuses that are success, as in 0,1 (0)" },
	{ "--retries", "N", CALL(set_tries), "try a failing job up to N times in all" },
	{ "--retry-status", "LIST", STATUSES(retry_statuses), "exit statuses that are worth another try (all)" },
	{ "--retry-delay", "TIME", TIME(retry_delay_ms), "the first wait between tries (100ms)" },
	{ "--halt --halt-on-error", "WHEN,WHY", CALL(set_halt), "WHEN: now, soon; WHY: fail=N, success=N, done=N" },
	{ 0 }
};
/* clang-format on */

void
control_options_init(struct control_options *o)
{
	*o = (struct control_options){ .weight = 1, .tries = 1, .grace_ms = DEFAULT_GRACE_MS };
	o->retry_delay_ms = DEFAULT_RETRY_DELAY_MS;
	o->timeout_ms = o->deadline_ms = o->linger_ms = UNSET;
}

/* Returns make's own -j if weft can join its jobserver, whose tokens then set the pace; or 0. */
static int
slots_under_make(void)
{
	struct make_flags flags = make_flags_parse(getenv("MAKEFLAGS"));
	bool has_joined = jobserver_join(text_string(&flags.auth));

	text_free(&flags.auth);
	return has_joined ? MIN(flags.slots, MAX_SLOTS) : 0;
}

/* As for make itself, -j overrides the jobserver. */
void
control_options_finish(struct control_options *o)
{
	if (o->retry_statuses.is_given && o->tries == 1)
		usage_error("--retry-status needs --retries of 2 or more");
	if (o->slots == 0 && (o->slots = slots_under_make()) == 0)
		o->slots = default_slots();
	o->ends_ms = o->deadline_ms != UNSET ? now_ms() + o->deadline_ms : NEVER;
	o->most_slots = o->slots_file != NULL ? MAX_SLOTS : o->slots;
}

bool
control_options_are_paced(const struct control_options *o)
{
	return o->slots_file != NULL || o->delay_ms > 0 || o->load > 0 || o->memfree > 0 ||
	    o->total_memory > 0 || jobserver_fd() != -1;
}
