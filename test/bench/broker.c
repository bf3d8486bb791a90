/* What private directories, grants for one task, and modes and times cost in the sandbox. */
#include <stdlib.h>

#include "bench/bench.h"

static weft_run *
confine(weft_run *run, bool has_system)
{
	weft_sandbox *sandbox = weft_sandbox_new();

	if (has_system)
		weft_allow_system(sandbox);
	weft_allow(sandbox, WEFT_CALLER_MEMORY);
	weft_confine(run, sandbox);
	weft_sandbox_free(sandbox);
	return run;
}

static double
time_copies(weft_run *run, const weft_spec *spec, size_t count)
{
	weft_account *account;
	double start, taken;

	weft_limit(run, SLOTS);
	for (size_t i = 0; i < count; i++)
		weft_add_spec(run, spec);
	if (weft_missing(run) != NULL)
		return SKIPPED;
	start = now();
	require((account = weft_start(run)) != NULL, "weft_start");
	taken = now() - start;
	require(weft_count(weft_values(account)) == count, "every task completes");
	return taken;
}

static const char *const true_argv[] = { "/bin/true", NULL };
static const char *const no_variables[] = { NULL };
static const weft_spec empty_command = { .argv = true_argv, .environment = no_variables };

static double
command_unconfined(size_t count)
{
	return time_copies(weft_new(), &empty_command, count);
}

static double
command_confined(size_t count)
{
	return time_copies(confine(weft_new(), true), &empty_command, count);
}

static double
command_with_tmp(size_t count)
{
	weft_run *run = confine(weft_new(), true);

	weft_private_tmp(run);
	return time_copies(run, &empty_command, count);
}

const struct contest private_tmp = { "private-tmp", "/bin/true with a private directory",
	.contenders = {
	    { "unconfined", command_unconfined, 1000 },
	    { "confined", command_confined, 1000 },
	    { "confined, with one", command_with_tmp, 1000 },
	} };

static double
time_functions(size_t count, bool has_system, bool has_grants)
{
	weft_sandbox *grants = weft_sandbox_new();

	weft_allow_path(grants, "README", WEFT_READ);
	weft_allow_path(grants, "test/bench", WEFT_READ | WEFT_WRITE);
	return time_copies(confine(weft_new(), has_system),
	    &(weft_spec){ .fn = write_index, .grants = has_grants ? grants : NULL }, count);
}

static double
function_plain(size_t count)
{
	return time_functions(count, false, false);
}

static double
function_with_grants(size_t count)
{
	return time_functions(count, false, true);
}

static double
function_with_system(size_t count)
{
	return time_functions(count, true, false);
}

static double
function_with_both(size_t count)
{
	return time_functions(count, true, true);
}

const struct contest own_grants = { "own-grants",
	"an empty confined function with two paths of its own", "system",
	.contenders = {
	    { "plain", function_plain, 2000 },
	    { "with grants", function_with_grants, 2000 },
	    { "system", function_with_system, 2000 },
	    { "system, with grants", function_with_both, 2000 },
	} };

/* The clock is the shell's, so that making the archive and clearing up are not counted. */
#define UNPACK(options)                                                                            \
	"cd \"$(mktemp -d)\"; trap 'rm -rf \"$PWD\"' EXIT; mkdir in out; "                         \
	"(cd in; seq \"$1\" | split -l 1 -a 4); tar cf in.tar in; start=$(date +%s%N); "           \
	"weft " options " tar xf {} -C out ::: in.tar; end=$(date +%s%N); "                        \
	"diff -r in out/in; echo $((end - start))e-9"

static double
unpack_unconfined(size_t count)
{
	return script_figure("command -v tar", UNPACK(""), count);
}

static double
unpack_confined(size_t count)
{
	return script_figure(
	    "weft --sandbox tar ::: --version", UNPACK("--allow-read . --allow-write ."), count);
}

const struct contest unpacking = { "unpacking", "tar x, for each small file",
	.contenders = {
	    { "weft", unpack_unconfined, 5000 },
	    { "weft --allow-write", unpack_confined, 5000 },
	} };
