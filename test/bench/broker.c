/* What private directories, grants for one task, modes, times and depth cost in the sandbox. */
#include <fcntl.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <seccomp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/kernel.h"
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

static void *
let_all_through(void *context)
{
	int listener = *(const int *)context;

	ioctl(listener, SECCOMP_IOW(4, uint64_t),
	    1UL); /* take turns on one CPU, as the broker does */
	for (;;) {
		struct seccomp_notif notice = { 0 };

		if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &notice) == 0)
			ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND,
			    &(struct seccomp_notif_resp){
			        .id = notice.id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE });
	}
	return NULL;
}

/* The floor: tar's calls are held up as in the sandbox, but nothing is checked. */
static double
unpack_held(size_t count)
{
	static const int calls[] = { SCMP_SYS(utimensat), SCMP_SYS(fchown), SCMP_SYS(fchmod) };
	static int listener;
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
	pthread_t thread;

	for (size_t i = 0; i < COUNT(calls); i++)
		if (seccomp_rule_add(filter, SCMP_ACT_NOTIFY, calls[i], 0) != 0)
			return SKIPPED;
	if (seccomp_load(filter) != 0 || (listener = seccomp_notify_fd(filter)) < 0)
		return SKIPPED;
	require(pthread_create(&thread, NULL, let_all_through, &listener) == 0, "pthread_create");
	return unpack_unconfined(count);
}

const struct contest unpacking = { "unpacking", "tar x, for each small file", "an empty broker",
	.contenders = {
	    { "weft", unpack_unconfined, 5000 },
	    { "weft --allow-write", unpack_confined, 5000 },
	    { "an empty broker", unpack_held, 5000 },
	} };

static char nest_top[] = "/tmp/weft-bench-XXXXXX";

static int
nest(weft_task *task, void *depth)
{
	bool is_made = chdir(nest_top) == 0;

	for (size_t i = 0; is_made && i < *(const size_t *)depth; i++)
		is_made = mkdir("d", S_IRWXU) == 0 && chdir("d") == 0;
	return !is_made;
}

/* The floor: Landlock climbs from each new directory to the rule that allows it. */
static int
nest_under_one_rule(weft_task *task, void *depth)
{
	const uint64_t handled = LANDLOCK_ACCESS_FS_MAKE_DIR;
	const struct landlock_path_beneath_attr rule = { handled, open(nest_top, O_PATH) };
	long ruleset = syscall(SYS_landlock_create_ruleset, &handled, sizeof(handled), 0);

	return syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) ==
	    -1 ||
	    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == -1 ||
	    syscall(SYS_landlock_restrict_self, ruleset, 0) == -1 || nest(task, depth);
}

static double
time_nesting(weft_run *run, weft_fn *fn, size_t depth, bool has_grant)
{
	weft_sandbox *grants = weft_sandbox_new();
	char removal[64];
	double taken;

	if (!weft_probe(WEFT_FEATURE_LANDLOCK))
		return SKIPPED;
	require(mkdtemp(nest_top) != NULL, "mkdtemp");
	weft_allow_path(grants, nest_top, WEFT_READ | WEFT_WRITE);
	taken = time_copies(
	    run, &(weft_spec){ .fn = fn, .arg = &depth, .grants = has_grant ? grants : NULL }, 1);
	snprintf(removal, sizeof(removal), "rm -rf %s", nest_top);
	script_figure("true", removal, 0);
	return taken;
}

static double
nest_unconfined(size_t depth)
{
	return time_nesting(weft_new(), nest, depth, false);
}

static double
nest_confined(size_t depth)
{
	return time_nesting(confine(weft_new(), false), nest, depth, true);
}

static double
nest_landlocked(size_t depth)
{
	return time_nesting(weft_new(), nest_under_one_rule, depth, false);
}

const struct contest nesting = { "nesting", "mkdir, for each level", "4,000, Landlock alone",
	.contenders = {
	    { "1,000 deep, unconfined", nest_unconfined, 1000 },
	    { "1,000, confined", nest_confined, 1000 },
	    { "1,000, Landlock alone", nest_landlocked, 1000 },
	    { "4,000, unconfined", nest_unconfined, 4000 },
	    { "4,000, confined", nest_confined, 4000 },
	    { "4,000, Landlock alone", nest_landlocked, 4000 },
	} };
