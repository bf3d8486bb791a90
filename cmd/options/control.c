#include "options/control.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <weft.h>

enum { MANY_SLOTS = 1024, DEFAULT_GRACE_MS = 1000 };

/* Slurm may grant fewer CPUs than the affinity mask shows. */
int
default_slots(void)
{
	const char *granted = getenv("SLURM_CPUS_PER_TASK");
	int slots = weft_default_limit(), cpus;

	if (granted == NULL)
		granted = getenv("SLURM_CPUS_ON_NODE");
	cpus = granted != NULL ? leading_number(granted, "", INT_MAX) : 0;
	return cpus > 0 ? MIN(slots, cpus) : slots;
}

static int
parse_slots(const char *option, const char *value)
{
	bool relative = is_in(*value, "+-");
	const char *percent = strchr(value, '%');
	int64_t slots = leading_number(value + relative, "%", MAX_SLOTS);

	if (is_one_of(value, "0 +0 -0"))
		return relative ? default_slots() : MANY_SLOTS;
	if (slots == 0 || (percent != NULL && (relative || percent[1] != '\0')))
		bad_value(option, value, "a number up to 65536, +N, -N or N%");
	if (percent != NULL)
		slots = (slots * default_slots() + 99) / 100;
	else if (relative)
		slots = default_slots() + (*value == '+' ? slots : -slots);
	return (int)MIN(MAX(slots, 1), MAX_SLOTS);
}

static bool
take(const char **at, const char *prefix)
{
	bool found = strncmp(*at, prefix, strlen(prefix)) == 0;

	*at += found ? strlen(prefix) : 0;
	return found;
}

/* GNU parallel's older spellings. */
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

static struct halt
parse_halt(const char *option, const char *value)
{
	struct halt halt = { .when = HALT_NEVER };
	const char *at = halt_in_words(value);
	bool known = true;

	if (strcmp(at, "never") == 0)
		return halt;
	if (take(&at, "now,"))
		halt.when = HALT_NOW;
	else if (take(&at, "soon,"))
		halt.when = HALT_SOON;
	if (take(&at, "success="))
		halt.on = HALT_ON_SUCCESS;
	else if (take(&at, "done="))
		halt.on = HALT_ON_DONE;
	else
		known = take(&at, "fail=");
	halt.count = (uint64_t)leading_number(at, "", INT_MAX);
	if (!known || halt.when == HALT_NEVER || halt.count == 0)
		bad_value(option, value, "now or soon, a comma, and fail=N, success=N or done=N");
	return halt;
}

static void
set_slots(struct option_use use)
{
	struct control_options *o = use.target;

	o->slots = parse_slots(use.name, use.value);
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
set_halt(struct option_use use)
{
	struct control_options *o = use.target;

	o->halt = parse_halt(use.name, use.value);
}

/* clang-format off */
#define GROUP struct control_options

const struct option_row CONTROL_ROWS[] = {
	{ .help = "Control (TIME is seconds, or as in 500ms, 2m, 1h):" },
	{ "-j -P --jobs --max-procs", "N", CALL(set_slots), "jobs at once (the CPUs available)" },
	{ "--timeout", "TIME", LIMIT(timeout_ms), "stop a job that takes longer" },
	{ "--deadline", "TIME", TIME(deadline_ms), "stop the whole run after this long" },
	{ "--grace", "TIME", TIME(grace_ms), "from SIGTERM to SIGKILL (1s)" },
	{ "--linger", "TIME", TIME(linger_ms), "wait no longer for a job's background processes" },
	{ "--retries", "N", CALL(set_tries), "try a failing job up to N times in all" },
	{ "--halt", "WHEN,WHY", CALL(set_halt), "WHEN: now, soon; WHY: fail=N, success=N, done=N" },
	{ 0 }
};
/* clang-format on */

void
control_options_init(struct control_options *o)
{
	*o = (struct control_options){ .tries = 1, .grace_ms = DEFAULT_GRACE_MS };
	o->timeout_ms = o->deadline_ms = o->linger_ms = UNSET;
}

void
control_options_finish(struct control_options *o)
{
	if (o->slots == 0)
		o->slots = default_slots();
}
