/* Commands, one for each item or a single one: weft(1) and its peers. */
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>
#include <wordexp.h>

#include "bench/bench.h"

static void
collect(void)
{
	int status;

	require(wait(&status) != -1 && status == 0, "the command succeeds");
}

static double
spawn_loop(size_t count)
{
	double start = now();
	char item[32], *argv[] = { "/bin/true", item, NULL };
	pid_t pid;

	for (size_t i = 0; i < count + SLOTS; i++) {
		if (i >= SLOTS)
			collect();
		snprintf(item, sizeof(item), "%zu", i);
		require(i >= count || posix_spawn(&pid, argv[0], NULL, NULL, argv, environ) == 0,
		    "posix_spawn");
	}
	return now() - start;
}

/* /bin/true leaves nothing to check, so the same command line first has to echo some items. */
static double
time_tool(const char *needs, const char *tool, size_t count)
{
	char script[512];
	double start, sum;

	snprintf(script, sizeof(script),
	    "seq \"$1\" | %s /bin/echo | awk '{ s += $1 } END { print s }'", tool);
	if ((sum = script_figure(needs, script, 10)) == SKIPPED)
		return SKIPPED;
	require(sum == 55, tool);
	snprintf(script, sizeof(script), "seq \"$1\" | %s /bin/true", tool);
	start = now();
	script_figure("true", script, count);
	return now() - start;
}

static double
with_weft(size_t count)
{
	return time_tool("true", "weft -j2", count);
}

static double
with_xargs(size_t count)
{
	return time_tool("command -v xargs", "xargs -P2 -n1", count);
}

static double
with_xe(size_t count)
{
	return time_tool("command -v xe", "xe -j2", count);
}

static double
with_parallel(size_t count)
{
	return time_tool("parallel --version | grep GNU", "parallel -j2", count);
}

const struct contest commands = { "commands", "/bin/true for each item", "xargs",
	.contenders = {
	    { "posix_spawn loop", spawn_loop, 2000 },
	    { "weft", with_weft, 2000 },
	    { "xargs", with_xargs, 2000 },
	    { "xe", with_xe, 2000 },
	    { "GNU parallel", with_parallel, 300 },
	} };

static double
with_sandbox(size_t count)
{
	return time_tool("weft --sandbox true ::: 1", "weft -j2 --sandbox", count);
}

static double
with_containment(size_t count)
{
	return time_tool(
	    "weft --sandbox --contain true ::: 1", "weft -j2 --sandbox --contain", count);
}

static double
with_bubblewrap(size_t count)
{
	return time_tool(BUBBLEWRAP " /bin/true", "xargs -P2 -n1 " BUBBLEWRAP, count);
}

const struct contest confined_commands = { "confined-commands", "/bin/true in a sandbox",
	"xargs and bubblewrap",
	.contenders = {
	    { "weft", with_weft, 1000 },
	    { "weft --sandbox", with_sandbox, 1000 },
	    { "weft --sandbox --contain", with_containment, 1000 },
	    { "xargs and bubblewrap", with_bubblewrap, 200 },
	} };

/* The tool gets count lines, and must print as many words. */
static double
time_lines(const char *tool, size_t count)
{
	char script[512];
	double start = now();

	snprintf(script, sizeof(script), "seq \"$1\" | %s | wc -w", tool);
	require(script_figure("true", script, count) == (double)count, tool);
	return now() - start;
}

/* The slots share a pipe under xargs, which may join two words, so each tool has only one. */
static double
fill_by_xargs(size_t count)
{
	return time_lines("xargs echo", count);
}

static double
fill_by_weft(size_t count)
{
	return time_lines("weft -j1 -X echo", count);
}

static double
fill_script_by_xargs(size_t count)
{
	return time_lines("xargs bash -c 'echo \"$@\"' bash", count);
}

static double
fill_script_by_weft(size_t count)
{
	return time_lines("weft -j1 -X 'echo {}'", count);
}

const struct contest filling = { "filling", "echo of many items at once, for each item",
	"xargs and bash",
	.contenders = {
	    { "xargs", fill_by_xargs, 100000 },
	    { "weft -X", fill_by_weft, 100000 },
	    { "xargs and bash", fill_script_by_xargs, 100000 },
	    { "weft -X with a script", fill_script_by_weft, 100000 },
	} };

/* No stream is a terminal, for which weft would make another, or a file, which it would allow. */
static void
silence_streams(void)
{
	int null = open("/dev/null", O_RDWR);

	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		require(dup2(null, fd) == fd, "/dev/null");
}

/* No shell comes between, since its fork would be a large part of the time. */
static double
time_starts(const char *tool, size_t count)
{
	char line[512];
	wordexp_t words;
	double start;
	pid_t pid;

	snprintf(line, sizeof(line), "%s /bin/echo 7", tool);
	if (script_figure(line, line, 0) != 7)
		return SKIPPED;
	snprintf(line, sizeof(line), "%s /bin/true", tool);
	require(wordexp(line, &words, WRDE_NOCMD) == 0, "wordexp");
	silence_streams();
	start = now();
	for (size_t i = 0; i < count; i++) {
		require(
		    posix_spawnp(&pid, words.we_wordv[0], NULL, NULL, words.we_wordv, environ) == 0,
		    "posix_spawnp");
		collect();
	}
	return now() - start;
}

static double
start_timeout(size_t count)
{
	return time_starts("timeout 10", count);
}

static double
start_once(size_t count)
{
	return time_starts("weft --once --timeout 10", count);
}

const struct contest cold_start = { "cold-start", "/bin/true under a time limit",
	.contenders = {
	    { "timeout", start_timeout, 200 },
	    { "weft --once", start_once, 200 },
	} };

static double
start_bubblewrap(size_t count)
{
	return time_starts(BUBBLEWRAP, count);
}

static double
start_once_confined(size_t count)
{
	return time_starts("weft --once --sandbox", count);
}

const struct contest confined_start = { "confined-start", "/bin/true once in a sandbox",
	.contenders = {
	    { "bubblewrap", start_bubblewrap, 100 },
	    { "weft --once --sandbox", start_once_confined, 100 },
	} };
