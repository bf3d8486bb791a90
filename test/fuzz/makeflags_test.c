/* MAKEFLAGS.  A server that is named last is found, unless it comes among the variables. */
#include "common/jobserver.h"
#include "fuzz/target.h"

const struct input seeds[] = {
	SEED("ks -j4 --jobserver-auth=3,4"),
	SEED(" -j --jobserver-fds=5,6 -- A=b\\ -j2"),
	SEED("--jobserver-auth=fifo:/a\\ b\\"),
	{ 0 },
};

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct input input = { (const char *)data, size };
	char *string = take_string(&input);
	struct make_flags alone = make_flags_parse(string), extended;
	struct text longer = { 0 };

	REQUIRE(alone.slots >= 0 && alone.auth.size <= strlen(string));
	text_printf(&longer, "%s  --jobserver-auth=a\\ b", string);
	extended = make_flags_parse(longer.data);
	REQUIRE(strcmp(text_string(&extended.auth), "a b") == 0 ||
	    strcmp(text_string(&extended.auth), text_string(&alone.auth)) == 0);
	text_free(&alone.auth);
	text_free(&extended.auth);
	text_free(&longer);
	free(string);
	return 0;
}
