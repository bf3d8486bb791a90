#include "about.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <weft.h>

#include "values.h"

static const char HELP[] =
    "usage: weft [OPTION...] COMMAND [ARG...] [::: ITEM...]...\n"
    "Run COMMAND for each item, several at a time.  Items are the lines of stdin,\n"
    "unless ::: or -a gives them; several lists give every combination.\n"
    "\n"
    "Placeholders (without one, the item is appended):\n"
    "  {}   the item         {.}   without extension   {1} {2}  one of its values\n"
    "  {/}  its last part    {/.}  both of those       {#}      the job's number\n"
    "  {//} its directory                              {%}      the job's slot\n"
    "\n"
    "Input:\n"
    "  -a, --arg-file FILE    read items from FILE\n"
    "  -0, --null             items end in NUL\n"
    "  -d, --delimiter STR    items end in STR\n"
    "  -C, --colsep STR       split items into {1}, {2}... at STR, such as , or \\t\n"
    "  -n, --max-args N       N items to a job\n"
    "  -X                     as many items to a job as fit\n"
    "      --pipe             give each job a block of the input on its stdin\n"
    "      --block SIZE       the size of a block (1M)\n"
    "      --shard K/N        take only share K of N of the items\n"
    "Command:\n"
    "  -I STR                 write STR in place of {}\n"
    "      --shell            COMMAND is a script for sh; items stay data\n"
    "      --dry-run          print the commands and run nothing\n"
    "Control (TIME is seconds, or as in 500ms, 2m, 1h):\n"
    "  -j, -P, --jobs N       jobs at once (the CPUs available)\n"
    "      --timeout TIME     stop a job that takes longer\n"
    "      --deadline TIME    stop the whole run after this long\n"
    "      --grace TIME       from SIGTERM to SIGKILL (1s)\n"
    "      --linger TIME      wait no longer for a job's background processes\n"
    "      --retries N        try a failing job up to N times in all\n"
    "      --halt WHEN,WHY    WHEN: now, soon; WHY: fail=N, success=N, done=N\n"
    "Output (by default each job's is printed whole when it ends):\n"
    "  -k, --keep-order       in the order of the input\n"
    "      --line-buffer      line by line, as it comes\n"
    "  -u, --ungroup          as it comes\n"
    "      --tag              begin each line with the item and a tab\n"
    "      --bar              show progress on the terminal\n"
    "Job log:\n"
    "      --joblog FILE      write a row for each job\n"
    "      --resume           run only what the log shows as unfinished\n"
    "      --resume-failed    and what failed\n"
    "Confinement:\n"
    "      --sandbox          no network, and no files but the system's programs\n"
    "      --allow-read PATH  let a sandboxed job read and run what is under PATH\n"
    "      --allow-write PATH let it read and write there\n"
    "      --allow-net        let it use the network\n"
    "      --env NAME[=VALUE] give jobs this variable, even in the sandbox\n"
    "      --memory SIZE      address space for each process\n"
    "      --cpu-time TIME    CPU time for each process\n"
    "      --contain          run jobs in PID namespaces\n"
    "      --features         show what this system can enforce\n"
    "  -h, --help, -V, --version\n"
    "\n"
    "Exit status: 0 if every job completed, 1 if not, 2 for weft's own trouble.\n"
    "The manual is weft(1).\n";

static _Noreturn void
finish(void)
{
	if (fflush(stdout) == EOF || ferror(stdout))
		err(EXIT_TROUBLE, "standard output");
	exit(EXIT_SUCCESS);
}

void
show_help(void)
{
	fputs(HELP, stdout);
	finish();
}

void
show_version(void)
{
	puts("weft " WEFT_VERSION);
	finish();
}

static const char *
yes_or_no(int answer)
{
	return answer > 0 ? "yes" : "no";
}

void
show_features(void)
{
	int landlock = weft_probe(WEFT_FEATURE_LANDLOCK);

	printf("seccomp: %s\n", yes_or_no(weft_probe(WEFT_FEATURE_SECCOMP)));
	if (landlock > 0)
		printf("landlock: yes, ABI %d\n", landlock);
	else
		puts("landlock: no");
	printf("containment: %s\n", yes_or_no(weft_probe(WEFT_FEATURE_CONTAINMENT)));
	printf("slots: %d\n", default_slots());
	finish();
}
