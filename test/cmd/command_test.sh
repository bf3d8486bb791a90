# Scripts without --shell, --commands, where and how jobs start, and the further placeholders.
. "$(dirname "$0")/common.sh"

HOSTILE='$(touch x);touch x'

needs_bash() {
	command -v bash >/dev/null || skip 'no bash'
}

# with_function ARG...: weft, started from a bash that has exported some.
with_function() {
	bash -c 'inner() { echo "<$1>"; }; show() { inner "$1"; }; secret() { :; }
	    cksum() { echo "$# $1"; }; export -f inner show secret cksum; exec weft "$@"' bash "$@"
}

# agrees ARG...: with GNU parallel.
agrees() {
	HOME=$PWD PARALLEL=--will-cite timeout -s KILL 60 parallel -k "$@" >theirs || : # it fails for a job that it skips
	weft -k "$@" >ours
	[ -s ours ] && cmp -s theirs ours || fail "$*: $(diff theirs ours)"
}

needs_parallel() {
	parallel --version 2>/dev/null | grep -q 'GNU parallel 20[2-9]' ||
	    skip 'GNU parallel of 2020 or later is not installed'
}

a_first_word_with_syntax_is_a_script() {
	seq 3 | gzip >'a b.gz'
	gives 3 weft 'zcat {} | wc -l' ::: 'a b.gz'
	gives "x $HOSTILE" weft 'echo x' ::: "$HOSTILE"
	gives a weft V={} printenv V ::: a
	gives a weft 'echo {}' '>f;' cat f ::: a
	echo b | gives B weft --pipe 'cat | tr b B'
	refuses 'could run an item as code' weft 'eval {}' ::: a
	exits 1 weft -q 'echo x' ::: a
	[ ! -e x ]
}

a_program_or_an_item_is_no_script() {
	mkdir 'my tools'
	printf '#!/bin/sh\necho "ran $1"\n' >'my tools/a;b'
	chmod +x 'my tools/a;b'
	gives 'ran 1' weft './my tools/a;b' ::: 1
	gives 'ran 1' env PATH="$PWD/my tools:$PATH" weft 'a;b' ::: 1
	gives 'ran 1' weft './my tools/{}' 1 ::: 'a;b'
	gives 'ran 1' weft --workdir 'my tools' './a;b' ::: 1
	gives "'[' a ']'" weft --dry-run [ {} ] ::: a
	exits 1 weft {} ::: 'touch x'
	exits 1 weft --plus '{%;}' ::: 'touch x;'
	[ ! -e x ]
}

an_inner_weft_gets_no_item_in_its_script() {
	for options in -k '-kj 2' '--job 2' --tag; do
		refuses 'inner weft' weft weft $options 'echo {} | cat' ::: a
	done
	refuses 'inner weft' weft --shell 'weft "echo {}" ::: b' ::: a
	echo 1 >list
	exits 1 weft weft -a list 'ech{}' ::: 'o;touch x'
	gives 'a;b 1' weft -I @ weft -a list echo @ ::: 'a;b'
	[ ! -e x ]
}

exported_functions_are_called() {
	needs_bash
	gives "<$HOSTILE>" with_function show ::: "$HOSTILE"
	gives '2 a;b' with_function cksum 'a;b' ::: c
	[ ! -e x ]
}

the_sandbox_gets_only_the_functions_that_are_called() {
	needs_bash
	needs_sandbox
	gives '<a>' with_function --sandbox show ::: a
	exits 1 with_function --sandbox printenv ::: BASH_FUNC_secret%%
	exits 0 with_function --sandbox --env secret printenv ::: BASH_FUNC_secret%%
}

items_run_as_commands_only_on_request() {
	refuses 'add --commands' weft ::: 'touch x'
	refuses 'takes no command' weft --commands echo ::: 'touch x'
	refuses 'cannot go with' weft --commands -X ::: 'touch x'
	[ ! -e x ]
	gives 'b {} 0' weft -k --commands ::: 'echo a | tr a b' 'echo {} $#'
	gives 'a b' weft --commands --shell=sh ::: 'echo a' ::: b
	exits 1 weft --commands ::: --version
	exits 1 weft --commands --joblog log ::: 'echo 1' 'test -e go && echo 2'
	: >go
	gives 2 weft --commands --joblog log --resume-failed ::: 'echo 1' 'test -e go && echo 2'
}

jobs_start_in_their_directory() {
	here=$(pwd -P)
	gives "$here/d" weft --workdir d printenv ::: PWD
	gives "$here/d/$HOSTILE/1" weft --wd d/{}/{#} 'pwd -P; :' ::: "$HOSTILE"
	: >file
	exits 1 weft -j 1 --workdir {} true ::: '' file $(seq 28)
	has err "cannot make 'file': Not a directory"
	has err '28 completed, 2 never started'
	exits 1 weft --workdir {} --shell 'eval "echo $PWD"; :' ::: "$HOSTILE"
	has err 'could run it as code'
	refuses 'no value for {2}' weft --workdir {2} echo ::: a
	refuses '-X cannot' weft -X --workdir {} echo ::: a
	refuses 'not supported' weft --workdir ... echo ::: a
}

an_item_makes_no_directory_outside_the_sandbox() {
	needs_sandbox
	mkdir in
	exits 1 weft --allow-write in --workdir {} 'touch f; :' ::: in outside
	[ -e in/f ] && [ ! -e outside ]
}

variables_take_placeholders() {
	gives '1 1' weft -j 1 --env GPU={%} printenv ::: GPU GPU
	gives "<$HOSTILE> 1" weft --env 'A=<{}>' --env B=0 --env B={#} 'echo "$A" $B; :' ::: "$HOSTILE"
	gives 'a b' weft -n 2 -I @ --env A=@ sh -c 'echo "$A"' ::: a b
	exits 1 weft --env A={} sh -c 'eval "echo $A"' sh ::: "$HOSTILE"
	exits 1 weft --env BASH_ENV={} true ::: "$HOSTILE"
	refuses 'name of a variable' weft --env {}=1 true ::: a
	refuses 'NAME=' weft --env {} true ::: a
	refuses Perl weft --env 'A={= 1 =}' true ::: a
	[ ! -e x ]
}

jobs_are_as_nice_as_asked() {
	gives 19 weft --nice 19 'nice; :' ::: a
	[ "$(nice)" -gt 17 ] || gives 18 nice -n 1 weft --nice 18 'nice; :' ::: a
	refuses 'from -20 to 19' weft --nice 20 true ::: a
}

plus_edits_values() {
	while read -r item placeholders; do
		read -r expected
		eval "set -- $placeholders"
		gives "$expected" weft --plus echo "$@" ::: "$item"
	done <<'END'
d/s_R1.fq.gz {%_R1.fq.gz} {/..} {..} {...} {+.} {+..} x{+...} {+/} {/_R1/_R2}
d/s s_R1 d/s_R1 d/s_R1.fq.gz gz fq.gz x d d/s_R2.fq.gz
a.d/.b.c {..} {+.} x{+..}
a.d/.b.c c x
a.b.c '{%\..*}' '{%%\..*}' '{#.*\.}' '{##.*\.}' '{//\./&\1}'
a.b a b.c c a&\1b&\1c
0 {:-x} {1:5}y
0 y
END
	gives x weft --plus echo {:-x} ::: ''
	gives "$(printf 'a\377')" env LC_ALL=C.UTF-8 weft --plus echo {%.} ::: "$(printf 'a\377\376')"
	gives 'a b' weft --plus 'f={}; echo "${f%.c}" {/a.c/b}' ::: a.c
	for pattern in '{/a|b/c}' '{%a*?}' '{%(?i)a}' '{#\b}' '{%[a}' '{%(a}'; do
		refuses 'malformed or needs Perl' weft --plus echo "$pattern" ::: a
	done
	refuses 'no remote hosts' weft --plus echo {host} ::: a
}

an_edited_value_stays_data() {
	needs_bash
	gives '$(touch x)' weft --plus 'echo {//_/}' ::: '$_(touch x)'
	exits 1 weft --plus 'n={//_/}; echo "${n@P}"' ::: '$_(touch x)'
	has err 'could run it as code'
	[ ! -e x ]
}

plus_counts_jobs() {
	seq 10 | weft -k -j 10 --plus echo {0#}/{##} | sed -n '1p; $p' >out
	holds out '01/10 10/10'
	gives 01 weft -j 10 --plus echo {0%} ::: a
	seq 10 >list
	weft --plus --shard 1/2 -a list echo {##} | sort -u >out
	holds out 10
	mkfifo fifo
	refuses 'read twice' weft --plus -a fifo echo {##}
}

placeholders_can_be_renamed() {
	gives 'd/a {.} a.c d a 1 1 d/a.c' weft --er @@ --bnr B --dnr D --bner N --seqreplace S \
	    --slotreplace T -I @ echo @@ {.} B D N S T @ ::: d/a.c
	gives a weft -i echo {} ::: a
	gives 'a {}' weft -i@ echo @ {} ::: a
	gives a weft --replace=@ echo @ ::: a
	refuses 'write -I for -i' weft -i {} echo {} ::: true
	refuses 'the same string' weft --er @ -I @ echo ::: a
}

names_work_wherever_placeholders_do() {
	printf 'sample\tThe Dir\na.fq\ttrue\n' >table
	gives "a $(pwd -P)/true a" weft --header : --plus --env 'S={sample%.fq}' --wd '{The Dir}' \
	    'echo $S $(pwd -P) {SAMPLE.}' :::: table
	gives true weft --dry-run --header : '{The Dir}' :::: table
	refuses "{smaple}; the header has 'sample', 'The Dir'" \
	    weft --header : --env 'S={smaple/}' true :::: table
}

a_log_is_for_one_kind_of_job() {
	weft --joblog log --env A=1 true ::: a
	gives '' weft --joblog log --resume --env A=1 --nice 19 true ::: a
	for option in --plus --workdir=d --er=@ --env=A={}; do
		exits 2 weft --joblog log --resume "$option" true ::: a
	done
}

same_as_parallel() {
	needs_parallel
	agrees 'echo {} | tr a b;' echo {.} ::: a.c 'a b.c'
	agrees --workdir 'd/{}' 'pwd; echo' ::: a 'b c'
	agrees --nice 19 'nice; echo' ::: a
	agrees --er {x} --bnr B --seqreplace S echo {x} {1x} {.} B S ::: d/a.c
	for placeholder in {..} {...} {/..} {/...} {+/} {+.} {+..} {+...} {:2} {:1:3} {:-x} '{#.*a}' \
	    '{##.*a}' '{%\..*}' '{%%\..*}' '{%.(gz|b)}' {/a/X} {//a/} {/#d/X} {/%z/X} '{//x*/-}' \
	    '{//[\d_.]+/$1}' {^d} '{^^[a-c]}' {,B} '{,,\w}' {1%z} {-1/..} {##} {0#}; do
		agrees --plus echo "x$placeholder" ::: d/e/banana_12.tar.gz a.b BAB '' "it's.a.b.c"
	done
	agrees --plus echo {#} {uniq} ::: a b c ::: a b
	agrees --plus echo {#} {choose_k} ::: a b c ::: a b c
	agrees --plus echo {2uniq}+{1uniq} ::: a b c ::: a b
	agrees --plus echo {2choose_k}-{1choose_k} ::: a b c ::: a b c
}

suite a_first_word_with_syntax_is_a_script a_program_or_an_item_is_no_script \
    an_inner_weft_gets_no_item_in_its_script exported_functions_are_called \
    the_sandbox_gets_only_the_functions_that_are_called items_run_as_commands_only_on_request \
    jobs_start_in_their_directory an_item_makes_no_directory_outside_the_sandbox \
    variables_take_placeholders jobs_are_as_nice_as_asked plus_edits_values \
    an_edited_value_stays_data plus_counts_jobs placeholders_can_be_renamed \
    a_log_is_for_one_kind_of_job names_work_wherever_placeholders_do same_as_parallel
