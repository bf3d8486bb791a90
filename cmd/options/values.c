#include "options/values.h"

#include <bsd/libutil.h>
#include <bsd/stdlib.h>
#include <err.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "common/quote.h"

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

int
leading_number(const char *string, const char *ends, int most)
{
	char digits[24];

	snprintf(digits, sizeof(digits), "%.*s", (int)strcspn(string, ends), string);
	return (int)strtonum(digits, 1, most, NULL);
}

int
parse_count(const char *option, const char *value)
{
	int count = leading_number(value, "", INT_MAX);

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

uint64_t
check_size(const char *option, const char *value, uint64_t size, uint64_t most)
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
	return check_size(option, value, size, most);
}
