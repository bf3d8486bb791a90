/* The options with which weft tells about itself.  Each prints to stdout and exits. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <weft.h>

#include "common/file.h"
#include "options/control.h"
#include "options/values.h"

static const char HELP[] =
    "usage: weft [OPTION...] COMMAND [ARG...] [::: ITEM...]...\n"
    "       weft --once [OPTION...] COMMAND [ARG...]\n"
    "Run COMMAND for each item, several at a time.  Items are the lines of stdin,\n"
    "unless ::: or -a gives them; several lists give every combination.\n"
    "Placeholders (without one, the item is appended):\n"
    "  {}   the item         {.}   without extension   {1} {2}  one of its values\n"
    "  {/}  its last part    {/.}  both of those       {#}      the job's number\n"
    "  {//} its directory    {-1}  its last value      {%}      the job's slot\n";
static const char HELP_END[] =
    "Exit status: 0 if every job completed, 1 if not, 2 for weft's own trouble.\n"
    "With --once it is the command's, 124 after a timeout, and 125 for trouble.\n"
    "The manual is weft(1).\n";

/* As many as fit on one screen with the rest. */
static const char COMMON[] =
    "-a -0 -C -n --pipe --dry-run -j --timeout --retries -k --tag --progress "
    "--joblog --resume --sandbox";

static _Noreturn void
finish(void)
{
	flush_stdout();
	exit(EXIT_SUCCESS);
}

static void
show_help(struct option_use use)
{
	if (use.value != NULL && strcmp(use.value, "all") != 0)
		usage_error("%s takes no value but \"all\"", use.name);
	fputs(HELP, stdout);
	table_print_help(use.table, use.value == NULL ? COMMON : NULL);
	fputs(use.value == NULL ? "--help=all lists the other options.  The manual is weft(1).\n" :
	                          HELP_END,
	    stdout);
	finish();
}

static void
show_options(struct option_use use)
{
	table_print_list(use.table);
	finish();
}

static void
show_version(struct option_use use)
{
	(void)use;
	puts("weft " WEFT_VERSION);
	finish();
}

static const char *
yes_or_no(int answer)
{
	return answer > 0 ? "yes" : "no";
}

static void
show_features(struct option_use use)
{
	int landlock = weft_probe(WEFT_FEATURE_LANDLOCK);

	(void)use;
	printf("seccomp: %s\n", yes_or_no(weft_probe(WEFT_FEATURE_SECCOMP)));
	if (landlock > 0)
		printf("landlock: yes, ABI %d\n", landlock);
	else
		puts("landlock: no");
	printf("containment: %s\n", yes_or_no(weft_probe(WEFT_FEATURE_CONTAINMENT)));
	printf("modes, times and --explain in the sandbox: %s\n",
	    weft_probe(WEFT_FEATURE_INSPECTION) > 0 ?
	        "yes" :
	        "no, sysctl kernel.yama.ptrace_scope is 2 or more");
	printf("slots: %d\n", default_slots());
	finish();
}

const struct option_row HELP_ROWS[] = {
	{ "--features", NULL, CALL(show_features), "show what this system can enforce" },
	{ "-h", NULL, CALL(show_help), NULL },
	{ "--help", "[=all]", CALL(show_help), "show the common options, or all" },
	{ "-V --version", NULL, CALL(show_version), "show the version" },
	{ "--list-options", NULL, CALL(show_options), NULL },
	{ 0 },
};
