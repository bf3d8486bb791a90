/* The options of GNU parallel and xargs that weft lacks, each with the nearest thing it has. */
#include "options/table.h"

/* clang-format off */
const struct option_row FOREIGN_ROWS[] = {
	/* These ask for what holds anyway. */
	{ .spellings = "--will-cite --no-notice --nn --gnu --plain" },

	{ "-S -M -B -W --sshlogin --sshloginfile --slf --ssh --ssh-delay --controlmaster --onall "
	  "--nonall --filter-hosts --filter-host --hostgroups --hostgroup --hostgrp --hgrp "
	  "--transfer --transfer-file --transfer-files --tf --return --trc --cleanup --basefile "
	  "--bf --rsync-opts --ctrl-c --no-ctrl-c",
	    REFUSE, "use --slurm, or give each machine its --shard" },
	{ "--sql --sql-master --sql-worker --sql-and-worker",
	    REFUSE, "--json and --joblog record jobs, and --shard divides them" },
	{ "--parens --rpl --filter", REFUSE, "there is no Perl; see --plus, or filter the list first" },
	{ "--semaphore --semaphore-name --semaphore-timeout --id --st --fg --bg --wait",
	    REFUSE, "pipe the commands to one weft --commands" },
	{ "-o -T --open-tty --tty --tmux --tmux-pane",
	    REFUSE, "jobs have no terminal; --line-buffer --tag shows them side by side" },
	{ "-p --interactive", REFUSE, "check the commands with --dry-run first" },
	{ "--latest-line --ll", REFUSE, "use --line-buffer --tag" },
	{ "--ctag --ctag-string --color --colour --color-failed --colour-failed --color-fail "
	  "--colour-fail --cf",
	    REFUSE, "--tagstring takes colours, as in '\\033[1m{}\\033[m'" },
	{ "--output-as-files --files --files0", REFUSE, "use --results DIR" },
	{ "--retry-failed", REFUSE, "repeat the command with --resume-failed" },
	{ "--no-keep-order --no-k --silent", REFUSE, "that is the default" },
	{ "--tmpdir --tempdir", REFUSE, "set TMPDIR" },
	{ "--compress --compress-program --use-compress-program --decompress-program "
	  "--use-decompress-program",
	    REFUSE, "waiting output goes to TMPDIR as it is; set that to a disk with room" },
	{ "--total-jobs --total", REFUSE, "--eta works the total out by itself" },
	{ "--term-seq", REFUSE, "a job gets SIGTERM, and SIGKILL after --grace" },
	{ "--noswap --memsuspend --limit", REFUSE, "use --memfree or --load" },
	{ "--number-of-cpus --number-of-cores --number-of-sockets --number-of-threads "
	  "--use-cpus-instead-of-cores --use-cores-instead-of-threads "
	  "--use-sockets-instead-of-threads",
	    REFUSE, "--features shows the number of slots, and -j sets it" },
	{ "-x --exit --show-limits --max-line-length-allowed",
	    REFUSE, "-X and -s fit the system's limit, and a job that cannot fails alone" },
	{ "--shell-quote --shell_quote", REFUSE, "--dry-run prints commands quoted" },
	{ "--template --tmpl", REFUSE, "let the job fill in its file, with --env NAME={}" },
	{ "--record-env --session", REFUSE, "jobs have weft's environment; see --env" },
	{ "-J --profile", REFUSE, "weft reads no settings; put the options in an alias" },
	{ "-Y --shebang --hashbang --shebang-wrap --embed", REFUSE, "call weft from a shell script" },
	{ "-e", REFUSE, "write -E STR" },
	{ "--skip-first-line", REFUSE, "use --header :" },
	{ "--regexp --regex", REFUSE, "--recstart and --recend take plain text" },
	{ "--remove-rec-sep --rrs", REFUSE, "remove it in the job, or make records items with -d" },
	{ "--round-robin --round --bin --group-by --tee",
	    REFUSE, "--pipe gives each block to one new job; --block sets its size" },
	{ "--block-timeout --bt", REFUSE, "use a smaller --block, or -N" },
	{ "--cat --fifo", REFUSE, "with --pipe, name the file /dev/stdin" },
	{ "--shell-completion", REFUSE, "make install puts it in place for bash, zsh and fish" },
	{ "--min-version", REFUSE, "see --version" },
	{ "-D -g -H -U --debug --bug --tollef --link-input-source --xapply-input-source",
	    REFUSE, "see weft --help=all" },
	{ 0 }
};
/* clang-format on */
