/* Real work from end to end, on the files that this system has. */
#include <stdio.h>

#include "bench/bench.h"

#define HEADERS "find /usr/include -type f | sort | head -n \"$1\""
#define IMAGES "find /usr/share -type f -name '*.png' | sort | head -n \"$1\""

/* The tool reads names from stdin, and the check prints how many of them came out right. */
static double
time_work(const char *needs, const char *list, const char *tool, const char *check, size_t count)
{
	char script[1024];
	double start, done;

	snprintf(script, sizeof(script), "%s | wc -l", list);
	if (script_figure(needs, script, count) != (double)count)
		return SKIPPED;
	snprintf(script, sizeof(script), "%s | %s | %s", list, tool, check);
	start = now();
	done = script_figure("true", script, count);
	require(done == (double)count, tool);
	return now() - start;
}

/* xargs lets the outputs mix, so only their sizes are checked. */
static double
time_gzip(const char *needs, const char *tool, size_t count)
{
	return time_work(needs, HEADERS, tool, "grep -c '^[1-9]'", count);
}

#define GZIP " sh -c 'gzip -c \"$1\" | wc -c' sh"

static double
gzip_by_xargs(size_t count)
{
	return time_gzip("true", "xargs -d '\\n' -P2 -n1" GZIP, count);
}

static double
gzip_by_weft(size_t count)
{
	return time_gzip("true", "weft -j2" GZIP, count);
}

/* The floor: no search of PATH, no pipes for the output and no supervision. */
static double
gzip_by_loop(size_t count)
{
	return time_gzip("command -v spawn", "spawn /bin/sh -c 'gzip -c \"$1\" | wc -c' sh", count);
}

static double
gzip_by_parallel(size_t count)
{
	return time_gzip("parallel --version | grep GNU",
	    "PARALLEL_SHELL=/bin/sh parallel -j2 'gzip -c {} | wc -c'", count);
}

const struct contest compressing = { "compressing", "gzip for each of the system's headers",
	.most_rounds = 5,
	.contenders = {
	    { "xargs", gzip_by_xargs, 2000 },
	    { "weft", gzip_by_weft, 2000 },
	    { "posix_spawn loop", gzip_by_loop, 2000 },
	    { "GNU parallel", gzip_by_parallel, 2000 },
	} };

static double
time_decoder(const char *needs, const char *tool, size_t count)
{
	return time_work(needs, IMAGES, tool, "grep -c 'mean colour'", count);
}

static double
decode_in_process(size_t count)
{
	return time_decoder(
	    "command -v decode", "xargs -d '\\n' -P2 -n $((($1 + 1) / 2)) decode", count);
}

static double
decode_in_sandbox(size_t count)
{
	return time_decoder(
	    "command -v images && weft --sandbox true ::: 1", "xargs -d '\\n' images", count);
}

static double
decode_in_bubblewrap(size_t count)
{
	return time_decoder("command -v decode && " BUBBLEWRAP " /bin/true",
	    "xargs -d '\\n' -P2 -n1 " BUBBLEWRAP
	    " --ro-bind \"$(command -v decode)\" /decode /decode",
	    count);
}

const struct contest decoding = { "decoding", "stb_image for each of the system's PNG files",
	.most_rounds = 5,
	.contenders = {
	    { "in 2 processes", decode_in_process, 300 },
	    { "examples/images", decode_in_sandbox, 300 },
	    { "bubblewrap for each", decode_in_bubblewrap, 300 },
	} };
