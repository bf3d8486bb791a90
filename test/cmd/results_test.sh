#!/bin/sh
# --results, --json, and the other ways to see what jobs did.
. "$(dirname "$0")/common.sh"

CR=$(printf '\r')
TAB=$(printf '\t')

same_tree() {
	rm -rf r theirs
	parallel "$@" <in >/dev/null
	mv r theirs
	gives '' weft "$@" <in
	diff -r -x status -x '*.status' theirs r
}

results_have_parallels_layout() {
	needs_parallel
	printf 'a,b\nc,d\n' >in
	same_tree --results r 'echo {1}; echo {2} >&2' ::: a/b 'x\y' "t${TAB}t" 'a b' ::: 1 2
	same_tree --results r --header : echo ::: z 1 ::: 10 2 ::: 9 3 ::: b 4 5
	same_tree --results r --colsep , echo
	same_tree --results r -n 2 echo ::: a b c
	same_tree --results 'r/{/.}' echo ::: x/a.c b.c
	same_tree --results 'r/{}/' echo ::: x/a.c b.c
}

results_say_how_a_job_ended() {
	exits 1 weft --results r --timeout 10m --retries 2 --retry-delay 0 \
	    'echo try >>{}.n; wc -l <{}.n; [ {} = a ] || kill -SEGV $$; exit 3' ::: a b
	holds r/1/a/status 'failed returned 3'
	holds r/1/b/status 'crashed signal 11'
	holds r/1/a/stdout 2
	same 8 "$(find r -type f | wc -l)"
}

no_item_leaves_the_directory_or_meets_another() {
	long=$(printf '%0300d' 0)
	mkdir top
	gives '' weft --results top/r echo ::: .. . '' ../../x /abs '\' '\.' 'a\_b' a/b a a "${long}1" "${long}2"
	same 13 "$(find top/r/1 -mindepth 2 -maxdepth 2 -name stdout | wc -l)"
	same r "$(ls top)"
	holds 'top/r/1/a\#11/seq' 11
	exits 1 weft --results 'top/p/{}' echo ::: ../x a/../../x a a.err ./a a/b
	has err '3 completed, 3 never started'
	holds top/p/a.err ''
	holds 'top/p/a.err\#4' a.err
	same 'p r' "$(ls top | paste -s -d ' ')"
	exits 1 weft --results '{}.out' echo ::: "$PWD/abs"
	has err 'absolute item'
}

no_link_in_the_directory_is_followed() {
	mkdir -p r/1/b outside
	ln -s ../../outside r/1/a
	echo precious >outside/file
	ln -s ../../../outside/file r/1/b/stdout
	ln -s ../../../outside/file 'r/1/b/stdout\~'
	exits 1 weft --results r echo ::: a b
	has err "'a': never started: --results cannot write"
	holds r/1/b/stdout b
	same file "$(ls outside)"
	holds outside/file precious
}

results_appear_only_when_whole() {
	script="$AWAIT"'echo one; [ {} = a ] && [ {#} = 1 ] || await go; echo two'
	weft -j 2 --joblog log --results r "$script" ::: a a 2>err &
	eventually test -s 'r/1/a\#2/stdout\~'
	eventually test -s r/1/a/status
	[ ! -e 'r/1/a\#2/stdout' ]
	kill $!
	ends 143 $!
	same 4 "$(find r -type f | wc -l)"
	touch go
	gives '' weft -j 2 --joblog log --resume --results r "$script" ::: a a
	holds r/1/a/seq 1
	holds 'r/1/a\#2/stdout' 'one two'
}

results_that_cannot_be_written_fail_the_job() {
	exits 2 sh -c 'trap "" XFSZ; ulimit -f 8; weft --joblog log --results r seq ::: 100000'
	has err 'File too large'
	same '' "$(find r -type f)"
	gives '' weft --joblog log --resume --results r seq ::: 100000
	seq 100000 | cmp - r/1/100000/stdout
}

results_go_with_blocks_and_groups() {
	seq 4 | weft --pipe -N 2 --results r cat
	holds r/2/stdout '3 4'
	refuses 'write DIR/{#}/' weft -X --results r echo ::: a
	gives '' weft -j 1 -X --results 'x/{#}/' echo ::: a b
	holds x/1/stdout 'a b'
	refuses 'use --json' weft --results all.json echo ::: a
}

# kept WORDS: all that the jobs printed into r, in whichever files.
kept() {
	same "$1" "$(find r -type f ! -name '*seq' ! -name '*status' ! -name '*owner' -exec cat {} + |
	    sort | paste -s -d ' ')"
}

no_item_takes_a_name_in_the_directory_of_another() {
	gives '' weft -j 1 --results 'r/{}' 'echo {}; echo E >&2' ::: a/ a/stderr
	kept 'E E a/ a/stderr'
	exits 1 weft --results 's/{}/' echo ::: a a/status b
	has err '2 completed, 1 never started'
}

a_resume_replaces_no_results_of_another_item() {
	set -- weft --joblog log --resume --results 'r/{/}' 'echo {}; [ {} != x/b ]' :::
	exits 1 "$@" x/a x/b c
	exits 1 "$@" y/a y/b c.err x/a x/b c
	kept 'c c.err x/a x/b y/a y/b'
	holds r/c.err ''
	exits 1 weft --joblog log --resume-failed --results 'r/{/}' 'echo {}; [ {} != x/b ]' ::: x/b
	kept 'c c.err x/a x/b y/a y/b'
	holds r/b.seq 1
}

a_new_log_replaces_old_results() {
	gives '' weft --results r echo old ::: a b
	gives '' weft --joblog log --resume --results r echo new ::: b a
	kept 'new a new b'
	rm -r r log
	gives '' weft --joblog log --resume --results 'r/{#}' echo ::: a
	gives '' weft --joblog log --resume --results 'r/{#}' echo ::: b a
	holds r/1 b
	holds r/2 a
}

shards_can_share_a_directory() {
	for _ in first again; do
		weft --shard 1/2 --results 'r/{/}' echo ::: a/x b/x c/x d/x &
		weft --shard 2/2 --results 'r/{/}' echo ::: a/x b/x c/x d/x
		ends 0 $!
		kept 'a/x b/x c/x d/x'
	done
	rm -r r
	for shard in 1/2 2/2; do
		gives '' weft -j 1 -X --shard $shard --results 'r/{#}/' printf '%s\n' ::: a b c d
	done
	kept 'a b c d'
}

equal_items_keep_their_own_results() {
	for path in r 'r/{}/'; do
		rm -rf r log n
		set -- weft -j 1 --joblog log --results "$path" --resume-failed \
		    'echo >>n; wc -l <n; [ $(wc -l <n) != 2 ] && : {}' :::
		exits 1 "$@" x x x
		gives '' "$@" y x x x x
		same '1 5 3 6' "$(find r -name stdout -path '*/x*' | sort -t '#' -k 2 |
		    tr '\n' '\0' | xargs -0 cat | paste -s -d ' ' -)"
	done
}

blocks_keep_their_own_results() {
	set -- weft --pipe -N 1 --joblog log --resume --results r cat
	printf '%s\n' a b | gives '' "$@"
	printf '%s\n' new a b | gives '' "$@"
	kept 'a b new'
}

output_that_was_cut_short_does_not_get_its_name() {
	set -- --results 'o/{}.txt' "$AWAIT"' echo half; echo why >&2; await go; : {}' ::: a
	touch go
	weft "$@"
	rm go
	exits 1 weft --timeout 1 "$@"
	[ ! -e o/a.txt ]
	holds 'o/a.txt\~' half
	holds o/a.txt.err why
	holds o/a.txt.status 'abandoned timeout 0'
}

a_long_name_is_cut_between_characters() {
	for start in '' a ab abc; do
		weft --results r true ::: "$start$(printf '\360\237\230\200%.0s' $(seq 70))"
	done
	ls r/1 | iconv -f UTF-8 -t UTF-8 >names
	same 4 "$(wc -l <names)"
}

a_table_has_parallels_columns() {
	needs_parallel
	for file in t.csv t.tsv; do
		for lists in '::: a ::: b c' '--header : ::: n a ::: m b'; do
			# shellcheck disable=SC2086
			set -- --results $file $(echo "$lists" | sed 's/:::/echo :::/')
			parallel "$@" >/dev/null
			head -n 1 $file >theirs
			gives '' weft "$@"
			head -n 1 $file | cmp - theirs
		done
	done
}

# cells FILE WORDS COMMAND...: runs a command for each row of the table.
cells() {
	file=$1 words=$2
	shift 2
	gives "$words" weft -k --csv --header : -a "$file" "$@"
}

a_table_holds_values_status_and_output() {
	exits 1 weft -k --results t.csv 'printf %s {1}; printf e >&2; exit {2}' ::: 'a,"b' ::: 0 3
	holds out ''
	cells t.csv '1 0 a,"b 0 a,"b e 2 3 a,"b 3 a,"b e' echo {Seq} {Exitval} {V1} {V2} {Stdout} {Stderr}
	printf '%s\n' a:b c d:e:f | weft -k --colsep : --results t.csv echo
	cells t.csv 'a+b c+ d+e f' echo {V1}+{V2}
	weft -j 1 -X --results t.csv true ::: a b
	cells t.csv 'a b' echo {V1}
	weft --results t.csv seq ::: 3000000
	same 3000002 "$(wc -l <t.csv)"
	refuses 'overwrite the input' weft --results t.csv -a t.csv true
	refuses 'cannot share' weft --results t.csv --json t.csv true ::: a
}

no_cell_is_a_formula() {
	weft -k --header : --results t.csv 'printf %s {} | tee /dev/stderr' \
	    ::: =name =1+1 +a -a @a ' =a' "$TAB=a" -1+2 "$(printf '\357\274\235a')" -1.5 a=b
	same 8 "$(grep -cE ",\"?'[^,]*,\"'[^,]*,\"'[^,]*\$" t.csv)"
	has t.csv "Command,'=name,Stdout"
	has t.csv ',-1.5,"-1.5","-1.5"'
	has t.csv ',a=b,"a=b","a=b"'
	weft --results t.csv 'printf " "; sleep 0.1; printf =; : {}' ::: a
	has t.csv "\"' =\""
}

a_table_has_one_row_for_a_job_after_a_resume() {
	set -- weft -k --joblog log --resume-failed --results t.csv 'printf "\"\n1,:,2" >&2; [ -e {} ]' :::
	exits 1 "$@" . a b
	truncate -s -1 t.csv
	chmod 640 t.csv
	touch a
	exits 1 "$@" log . a b
	cells t.csv '. 0 log 0 a 0 b 1' echo {V1} {Exitval}
	same 't.csv 640' "$(stat -c '%n %a' t.csv*)"
}

needs_jq() {
	command -v jq >/dev/null || skip 'no jq'
}

json_has_a_line_for_each_job() {
	needs_jq
	echo stale >j
	exits 1 weft -k --json j --retries 2 --retry-delay 0 test {1} = {2} ::: a ::: a b
	same '[1,"completed","returned",0,1,["a","a"]] [2,"failed","returned",1,2,["a","b"]]' \
	    "$(jq -c '[.seq, .kind, .cause, .code, .tries, .values]' j | paste -s -d ' ')"
	jq -es 'all(.start > 1e9 and .runtime > 0 and .cpu_time >= 0 and .peak_memory > 0)' j
	same 'test a = b' "$(jq -rs '.[1].command | join(" ")' j)"
	same a "$(weft --json - true ::: a | jq -r '.values[0]')"
}

json_has_names_and_tidy_times() {
	needs_jq
	printf 'sample,path\ns1,a\ns1,a\n' >in
	weft -k --csv --header : -a in --json j 'test {sample} | cat'
	same '[{"sample":"s1","path":"a"},1] [{"sample":"s1","path":"a"},2]' \
	    "$(jq -c '[.named, .occurrence]' j | paste -s -d ' ')"
	same 'test s1 | cat' "$(jq -rs '.[0].command_line' j)"
	weft -n 2 --csv --header : -a in --json j true
	same '{"sample":["s1","s1"],"path":["a","a"]}' "$(jq -c .named j)"
	seq 50 | weft --json j true
	same 150 "$(grep -oE '"(start|runtime|cpu_time)":[0-9]+\.[0-9]{6},' j | wc -l)"
}

json_loses_no_byte() {
	needs_jq
	weft -k --json j true ::: "$(printf '"\\\n\033\303\251')" "$(printf 'caf\351')"
	same "$(printf '"\\\n\033\303\251')" "$(jq -rs '.[0].values[0]' j)"
	same '[null,["636166e9"]]' "$(jq -cs 'map(.values_hex)' j)"
	iconv -f UTF-8 -t UTF-8 j >/dev/null
}

json_goes_on_in_a_resume() {
	needs_jq
	exits 1 weft -k --json j --joblog log test -e ::: log late
	refuses exists weft --json j --joblog log test -e ::: log late
	touch late
	gives '' weft --json j --joblog log --resume-failed test -e ::: log late
	same 'completed failed completed' "$(jq -r .kind j | paste -s -d ' ')"
	refuses 'of its own' weft --json log --joblog log --resume true ::: a
	refuses 'overwrite the input' weft --json j -a j true
	has_lines j 3
	exits 2 weft --json /dev/full true ::: a
	has err 'No space left'
}

json_spares_the_files_that_weft_reads() {
	echo 2 >list
	refuses 'overwrite the input' sh -c 'weft --json list echo <list'
	refuses 'overwrite the input' weft --json list -j ./list echo ::: a
	holds list 2
}

json_has_lines_of_its_own_among_output() {
	needs_jq
	weft --json - -k -j 2 "$AWAIT"'printf {}; touch {}; await b
	    [ {} = a ] || until grep -q seq out; do sleep 0.01; done; printf .' ::: a b >out
	same 'a. b.' "$(grep -v '^{' out | paste -s -d ' ')"
	same '1 2' "$(grep '^{' out | jq .seq | paste -s -d ' ')"
	yes | weft --json - true 2>err | head -n 1 >out
	holds err ''
}

json_that_nobody_takes_is_a_failure() {
	printf '%060000d\n' 1 2 >list
	{
		weft --deadline 2 --json - -a list true && echo 0 >status || echo $? >status
	} | eventually test -s status
	holds status 1
}

a_job_is_not_logged_without_its_line() {
	needs_jq
	seq 30 >list
	set -- weft -j 2 -a list --joblog log --resume --json j echo
	(ulimit -f 4 && "$@" >o 2>err) && fail 'the limit was not reached'
	has err "'j': File too large"
	"$@" >>o
	jq -r 'select(.kind == "completed") | .values[0]' j | sort -n | cmp - list
	sort -n o | cmp - list
}

# The FIFO is held open, and nothing is ever read.
no_reader_holds_up_the_end() {
	seq 5000 >list
	for option in --json --joblog --results; do
		rm -f pipe.csv
		mkfifo pipe.csv
		exits 1 weft -a list --deadline 0.2 $option pipe.csv true
		has err 'nothing reads'
		exec 3<>pipe.csv
		exits 1 weft -a list --deadline 0.5 $option pipe.csv true 3>&-
		has err "gave up waiting for the reader"
		exec 3>&-
		exec 3<>pipe.csv
		rm -f up
		printf '%070000d\n' 1 2 | weft -j 1 $option pipe.csv 'touch up; : {}' 2>err 3>&- &
		eventually test -e up
		sleep 0.2
		kill $!
		ends 143 $!
		exec 3>&-
	done
}

a_job_whose_line_no_reader_took_runs_again() {
	needs_jq
	mkfifo pipe
	seq 600 >list
	for way in '--json pipe' '--json - >pipe'; do
		rm -f log*
		exec 3<>pipe
		eval "weft -a list --joblog log --deadline 1.5 $way printf %.0s 2>err 3>&-" && fail 'exit 0'
		exec 4<pipe 3>&-
		{ cat <&4; weft -a list --joblog log --resume --json - printf %.0s; } |
		    jq -r 'select(.kind == "completed") | .values[0]' | sort -n | cmp - list
	done
}

the_error_that_halts_comes_last() {
	exits 1 weft -j 2 --halt soon,fail=1 "$AWAIT"' if [ {} = a ]; then await up; seq 50 >&2; exit 3; fi
	    touch up; until [ -s err ]; do sleep 0.01; done; seq 100 200 >&2' ::: a b c
	same "weft: > 49 weft: > 50 weft: halted by 'a': failed: exit status 3" \
	    "$(tail -n 3 err | paste -s -d ' ')"
	same 20 "$(grep -c '^weft: > ' err)"
	exits 1 weft --halt now,fail=1 'echo why >&2; exit {}' ::: 4
	same 1 "$(grep -c why err)"
	tail -n 1 err | grep -q "halted by '4'"
	exits 1 weft -j 1 ./missing ::: a b
	tail -n 1 err | grep -q "halted by 'a': never started: cannot run"
}

progress_is_plain_in_a_log() {
	weft -j 2 --eta "$AWAIT"'await {}' ::: . go 2>err &
	eventually grep -q '^weft: 1/2 done, 0 failed, 1 running, .* left$' err
	touch go
	ends 0 $!
	tail -n 1 err | grep -q '^weft: 2/2 done, 0 failed, 0 running, .* in all$'
	! grep -q "[$CR$(printf '\033')]" err || fail 'control characters'
}

tags_and_commands_are_as_in_parallel() {
	like_parallel --tagstring '{#}\t\033[1m{/.}' echo ::: x/a.c b
	like_parallel --tag-string '{2}' --lb echo ::: a ::: b c
	like_parallel -v echo ::: 'a b' c
	like_parallel -v --tag echo ::: a
	like_parallel --tagstring T printf ::: 'a\rb\nc\n'
	gives "T${TAB}a$CR T${TAB}b" weft --tagstring T printf ::: 'a\r\nb'
	exits 0 weft -t echo ::: 'a b'
	holds err "echo 'a b'"
	holds out 'a b'
}

items_stay_text_in_tags_and_commands() {
	exits 0 weft -v -t --tagstring '<{}>' true ::: "$(printf '\033[2J')"
	has out '<\033[2J>'
	! grep -q "$(printf '\033')" out err || fail 'an escape got through'
}

a_meter_shows_before_its_line_ends() {
	weft -j 2 --line-buffer --tag "$AWAIT"'printf "1%%\r"; await {}; printf "2%%\r"' ::: go >out &
	eventually grep -q 1% out
	touch go
	ends 0 $!
	same "go${TAB}1%${CR}go${TAB}2%$CR" "$(cat out)"
}

crlf_is_never_split() {
	weft -j 2 --line-buffer "$AWAIT"'if [ {} = a ]; then printf "a\r\nb\r"; await go; echo
	    else await seen; echo other; fi' ::: a b >out &
	eventually grep -q a out
	touch seen
	eventually grep -q other out
	touch go
	ends 0 $!
	holds out "a$CR other b$CR"
}

suite results_have_parallels_layout results_say_how_a_job_ended \
    no_item_leaves_the_directory_or_meets_another no_link_in_the_directory_is_followed \
    results_appear_only_when_whole results_that_cannot_be_written_fail_the_job \
    results_go_with_blocks_and_groups json_has_a_line_for_each_job json_loses_no_byte \
    no_item_takes_a_name_in_the_directory_of_another \
    a_resume_replaces_no_results_of_another_item a_new_log_replaces_old_results \
    equal_items_keep_their_own_results blocks_keep_their_own_results json_has_names_and_tidy_times \
    output_that_was_cut_short_does_not_get_its_name a_long_name_is_cut_between_characters \
    a_table_has_parallels_columns a_table_holds_values_status_and_output no_cell_is_a_formula \
    a_table_has_one_row_for_a_job_after_a_resume a_job_is_not_logged_without_its_line \
    no_reader_holds_up_the_end a_job_whose_line_no_reader_took_runs_again \
    the_error_that_halts_comes_last \
    shards_can_share_a_directory json_spares_the_files_that_weft_reads \
    json_has_lines_of_its_own_among_output json_that_nobody_takes_is_a_failure \
    json_goes_on_in_a_resume progress_is_plain_in_a_log tags_and_commands_are_as_in_parallel \
    items_stay_text_in_tags_and_commands a_meter_shows_before_its_line_ends crlf_is_never_split
