/* The values that an item can give to options, and lists of statuses. */
#include <inttypes.h>

#include "common/statuses.h"
#include "fuzz/target.h"
#include "job/figure.h"
#include "options/values.h"

const struct input seeds[] = {
	SEED("1.5GiB"),
	SEED("1h 30min"),
	SEED("2-12:00:00.5"),
	SEED("4.0"),
	SEED(" 1,5E+03\xc2\xa0M"),
	SEED("0,1,64-78"),
	{ 0 },
};

/* A result fits the library's spec, and is read back as itself. */
static void
check_reader(value_reader *read, const char *value, const char *unit, uint64_t most)
{
	uint64_t result, again;
	struct text plain = { 0 };

	if (read(value, &result) != NULL)
		return;
	REQUIRE(result > 0 && result <= most);
	text_printf(&plain, "%" PRIu64 "%s", result, unit);
	REQUIRE(read(plain.data, &again) == NULL);
	REQUIRE(again == result || result > UINT64_C(1) << 52); /* a long double may be a double */
	text_free(&plain);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct input input = { (const char *)data, size };
	char *value = take_string(&input);
	struct statuses statuses = { 0 };
	struct text plain = { 0 };

	figure_make_plain(&plain, value, true);
	REQUIRE(plain.size <= strlen(value) && strpbrk(text_string(&plain), ",\t") == NULL);
	text_free(&plain);
	check_reader(read_weight, value, "", UINT32_MAX);
	check_reader(read_size, value, "", INT64_MAX);
	check_reader(read_time_limit, value, "ms", INT64_MAX);
	if (statuses_add(&statuses, value))
		REQUIRE(statuses.is_given && statuses.has[strtol(value, NULL, 10)] &&
		    value[strspn(value, DIGITS ",-")] == '\0');
	free(value);
	return 0;
}
