#include "options/values.h"

#include <bsd/libutil.h>
#include <bsd/stdlib.h>
#include <err.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <weft.h>

#include "common/quote.h"

enum { MANY_SLOTS = 1024 };

static const double MAX_DURATION_MS = 1e12; /* some 30 years */

void
usage_error(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vwarnx(format, arguments);
	va_end(arguments);
	fputs("Try 'weft --help'.\n", stderr);
	exit(EXIT_TROUBLE);
}

void
bad_value(const char *option, const char *value, const char *expected)
{
	usage_error("%s %s: expected %s", option, quoted(value), expected);
}

/* A number from 1 to most at the start of a string, up to one of the given bytes; or 0. */
static int
positive(const char *string, const char *ends, int most)
{
	char digits[24];

	snprintf(digits, sizeof(digits), "%.*s", (int)strcspn(string, ends), string);
	return (int)strtonum(digits, 1, most, NULL);
}

int
parse_count(const char *option, const char *value)
{
	int count = positive(value, "", INT_MAX);

	if (count == 0)
		bad_value(option, value, "a whole number, 1 or more");
	return count;
}

/* Steps over a unit and returns its milliseconds, or -1. */
static double
take_unit(char **at)
{
	static const struct {
		const char *name;
		double ms;
	} units[] = { { "ms", 1 }, { "s", 1e3 }, { "m", 6e4 }, { "h", 3.6e6 }, { "d", 8.64e7 } };

	for (size_t i = 0; i < LENGTH(units); i++)
		if (strncmp(*at, units[i].name, strlen(units[i].name)) == 0) {
			*at += strlen(units[i].name);
			return units[i].ms;
		}
	return **at == '\0' ? 1e3 : -1;
}

int64_t
parse_duration(const char *option, const char *value, int64_t least_ms)
{
	const char *at = value;
	double ms = 0;

	do {
		char *end;
		double number = strtod(at, &end), unit;
		bool decimal = end > at && end == at + strspn(at, "0123456789.");

		if (!decimal || (unit = take_unit(&end)) < 0 ||
		    (ms += number * unit) > MAX_DURATION_MS)
			bad_value(option, value, "a time such as 30, 0.5, 500ms, 2m or 1h30m");
		at = end;
	} while (*at != '\0');
	if (ms < (double)least_ms)
		bad_value(option, value, "a time of at least 1ms");
	return (int64_t)(ms + 0.5);
}

static uint64_t
at_most(const char *option, const char *value, uint64_t size, uint64_t most)
{
	if (size > most)
		usage_error(
		    "%s %s: the most is %jdM", option, quoted(value), (intmax_t)(most >> 20));
	return size;
}

uint64_t
parse_size(const char *option, const char *value, uint64_t most)
{
	size_t digits = strspn(value, "0123456789");
	uint64_t size;

	if (*value == '0' || digits == 0 || strlen(value) > digits + 1 ||
	    expand_number(value, &size) == -1)
		bad_value(option, value, "a size such as 4096, 64K, 10M or 2G");
	return at_most(option, value, size, most);
}

/* As in GNU parallel, a small letter is a power of 1000. */
uint64_t
parse_block_size(const char *option, const char *value, uint64_t most)
{
	static const char units[] = "kmgtpe";
	uint64_t size = parse_size(option, value, UINT64_MAX);
	const char *unit = strchr(units, value[strlen(value) - 1]);

	for (const char *power = units; unit != NULL && power <= unit; power++)
		size = size / 1024 * 1000;
	return at_most(option, value, size, most);
}

void
parse_separator(const char *option, const char *value, struct text *separator)
{
	text_resize(separator, 0);
	for (const char *at = value; *at != '\0';) {
		char byte = *at;
		size_t length = unescape(at, &byte);

		if (length == 0 && at[0] == '\\' && at[1] != '\0')
			bad_value(option, value,
			    "a literal string; its escapes are \\a \\b \\f \\n \\r \\t \\v \\\\ \\ooo \\xHH");
		text_putc(separator, byte);
		at += MAX(length, 1);
	}
	if (separator->size == 0)
		bad_value(option, value, "at least one character");
}

/* Slurm may grant fewer CPUs than the affinity mask shows. */
int
default_slots(void)
{
	const char *granted = getenv("SLURM_CPUS_PER_TASK");
	int slots = weft_default_limit(), cpus;

	if (granted == NULL)
		granted = getenv("SLURM_CPUS_ON_NODE");
	cpus = granted != NULL ? positive(granted, "", INT_MAX) : 0;
	return cpus > 0 ? MIN(slots, cpus) : slots;
}

int
parse_slots(const char *option, const char *value)
{
	bool relative = is_in(*value, "+-");
	const char *percent = strchr(value, '%');
	int64_t slots = positive(value + relative, "%", MAX_SLOTS);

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

struct halt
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
	halt.count = (uint64_t)positive(at, "", INT_MAX);
	if (!known || halt.when == HALT_NEVER || halt.count == 0)
		bad_value(option, value, "now or soon, a comma, and fail=N, success=N or done=N");
	return halt;
}

void
parse_shard(const char *option, const char *value, uint64_t *shard, uint64_t *shards)
{
	const char *slash = strchr(value, '/');

	*shard = (uint64_t)positive(value, "/", INT_MAX);
	*shards = slash != NULL ? (uint64_t)positive(slash + 1, "", INT_MAX) : 0;
	if (*shard == 0 || *shard > *shards)
		bad_value(option, value, "K/N, with K from 1 to N");
}
