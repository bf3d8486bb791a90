#include "options/values.h"

#include <bsd/stdlib.h>
#include <ctype.h>
#include <err.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "common/quote.h"

static const long double MAX_DURATION_MS = 1e12L; /* some 30 years */

static const char A_COUNT[] = "a whole number, 1 or more";
static const char A_SIZE[] = "a size such as 4096, 64K, 10MB, 1.5G or 2GiB";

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
		bad_value(option, value, A_COUNT);
	return count;
}

/*
 * Steps over a decimal number without a sign, and the blanks after it.  Returns it, or -1.  An
 * exponent must have a sign, as when a program has written it; 1e3 could be a slip of the finger.
 */
static long double
take_number(const char **at)
{
	char *end;
	long double number = strtold(*at, &end);
	const char *rest = *at + strspn(*at, DIGITS ".");

	if (rest == *at ||
	    (end != rest && !(end > rest && is_in(*rest, "eE") && is_in(rest[1], "+-"))))
		return -1;
	*at = end + strspn(end, " ");
	return number;
}

/* A table can have 4.0 for 4, as when a program has read the column as real numbers. */
const char *
read_weight(const char *value, uint64_t *weight)
{
	long double number = take_number(&value);

	if (number < 1 || number > INT_MAX || *value != '\0')
		return A_COUNT;
	*weight = (uint64_t)number;
	return (long double)*weight < number ? A_COUNT : NULL;
}

/* Steps over a unit and returns its milliseconds, or -1. */
static long double
take_unit(const char **at)
{
	static const struct {
		const char *names;
		long double ms;
	} units[] = { { "ms msec", 1 }, { "s sec secs second seconds", 1e3L },
		{ "m min mins minute minutes", 6e4L }, { "h hr hrs hour hours", 3.6e6L },
		{ "d day days", 8.64e7L } };
	char name[sizeof("seconds?")] = "";

	for (size_t i = 0; i < sizeof(name) - 1 && isalpha((unsigned char)**at); i++)
		name[i] = (char)tolower((unsigned char)*(*at)++);
	*at += strspn(*at, " ");
	for (size_t i = 0; i < LENGTH(units); i++)
		if (is_one_of(name, units[i].names))
			return units[i].ms;
	return *name == '\0' && **at == '\0' ? 1e3L : -1;
}

/* Each of these gives milliseconds, or -1. */
static long double
time_with_units(const char *at)
{
	long double ms = 0;

	do {
		long double number = take_number(&at), unit = take_unit(&at);

		if (number < 0 || unit < 0)
			return -1;
		ms += number * unit;
	} while (*at != '\0');
	return ms;
}

/* MM:SS, HH:MM:SS, or as in Slurm D-HH:MM:SS. */
static long double
time_with_colons(const char *at)
{
	bool has_days = at[strspn(at, DIGITS)] == '-';
	long double days = has_days ? take_number(&at) : 0, seconds;
	size_t colons = 0;

	at += has_days;
	for (seconds = take_number(&at); seconds >= 0 && *at == ':'; colons++) {
		long double part = strspn(++at, DIGITS) == 2 ? take_number(&at) : -1;

		seconds = part < 0 || part >= 60 ? -1 : 60 * seconds + part;
	}
	if (days < 0 || seconds < 0 || *at != '\0' || colons > 2 || (has_days && colons < 2))
		return -1;
	return (days * 86400 + seconds) * 1000;
}

static const char *
read_duration(const char *value, int64_t least_ms, uint64_t *result)
{
	long double ms = (strchr(value, ':') != NULL ? time_with_colons : time_with_units)(value);

	if (!(ms >= 0 && ms <= MAX_DURATION_MS))
		return "a time such as 30, 0.5, 500ms, 2m, 1h30m or 1:30:00";
	*result = (uint64_t)(ms + 0.5L);
	return ms + 1e-6L < (long double)least_ms ? "a time of at least 1ms" : NULL;
}

const char *
read_time_limit(const char *value, uint64_t *ms)
{
	return read_duration(value, 1, ms);
}

int64_t
parse_duration(const char *option, const char *value, int64_t least_ms)
{
	uint64_t ms = 0;
	const char *expected = read_duration(value, least_ms, &ms);

	if (expected != NULL)
		bad_value(option, value, expected);
	return (int64_t)ms;
}

uint64_t
check_size(const char *option, const char *value, uint64_t size, uint64_t most)
{
	if (size > most)
		usage_error(
		    "%s %s: the most is %jdM", option, quoted(value), (intmax_t)(most >> 20));
	return size;
}

/* 0 if it is no size, and UINT64_MAX if it is beyond INT64_MAX. */
static uint64_t
size_in(const char *value, bool small_is_decimal)
{
	static const char PREFIXES[] = "kmgtpe";
	const char *at = value, *prefix;
	long double size = take_number(&at);
	int letter = tolower((unsigned char)*at);

	if (letter != '\0' && (prefix = strchr(PREFIXES, letter)) != NULL) {
		bool is_binary = is_in(at[1], "iI");

		for (const char *power = PREFIXES; power <= prefix; power++)
			size *= small_is_decimal && *at == letter && !is_binary ? 1000 : 1024;
		at += 1 + is_binary;
	} else if (strchr(value, '.') != NULL && size < 0x1p20L) {
		size = -1; /* a unit was forgotten */
	}
	at += is_in(*at, "bB");
	if (size < 1 || *at != '\0')
		return 0;
	return size < 0x1p63L ? (uint64_t)(size + 0.5L) : UINT64_MAX;
}

const char *
read_size(const char *value, uint64_t *size)
{
	if ((*size = size_in(value, false)) > UINT64_C(7) << 60)
		return "a smaller size; the most is 7E";
	return *size == 0 ? A_SIZE : NULL;
}

uint64_t
parse_size(const char *option, const char *value, bool small_is_decimal, uint64_t most)
{
	uint64_t size = size_in(value, small_is_decimal);

	if (size == 0)
		bad_value(option, value, A_SIZE);
	return check_size(option, value, size, most);
}

size_t
parse_block_size(const char *option, const char *value, size_t most)
{
	return (size_t)parse_size(option, value, true, most);
}

uint64_t
read_or_keep(value_reader *read, const char *value, const char **word)
{
	uint64_t result = 0;

	*word = read(value, &result) != NULL ? value : NULL;
	return *word == NULL ? result : 0;
}

int64_t
read_time_or_keep(const char *value, const char **word)
{
	uint64_t ms = read_or_keep(read_time_limit, value, word);

	return ms > 0 ? (int64_t)ms : UNSET;
}
