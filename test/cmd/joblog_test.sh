# The job log, and resuming from it.
. "$(dirname "$0")/common.sh"

# Prints its item, and fails if a file of that name exists.
try() {
	weft -j 1 --joblog log "$@" --shell 'echo {}; [ ! -e {} ]'
}

rows_have_their_columns() {
	weft --joblog log echo ::: 'a b' >/dev/null
	theirs='Seq Host Starttime JobRuntime Send Receive Exitval Signal Command'
	same "$theirs Kind Cause Item Tries CPUTime PeakMemory Kept Occurrence Limit Reason weft-joblog/3 echo" \
	    "$(head -n 1 log | tr '\t' ' ')"
	same "1:::0:4:0:0:echo 'a b':completed:returned:a b:1:0:1::" "$(logged 1,2,5-13,16-)"
	logged 3,4 | grep -Eqx '[0-9]{10}\.[0-9]{3}:[0-9]+\.[0-9]{3}'
	logged 14,15 | grep -Eqx '[0-9]+\.[0-9]{3}:[1-9][0-9]{5,}'
	rm log
	exits 1 weft --retries 2 --joblog log awk 'BEGIN { while (i++ < 2e6); exit 1 }' ::: a
	same 2 "$(logged 13)"
	[ "$(logged 14)" != 0.000 ]
}

unknown_columns_are_passed_over() {
	echo a | try >/dev/null
	sed -i '1s/\tweft-joblog/\tNew&/; 2s/$/\tvalue/' log
	printf '%s\n' a b | gives b try --resume
	printf '%s\n' a b | gives '' try --resume
}

# old NAME: copies a log that version 0.1.0 wrote.
old() {
	cp "$SOURCE/test/cmd/joblog-1/$1.log" log
	chmod 640 log
}

is_upgraded() {
	sed 1d "$SOURCE/test/cmd/joblog-1/$1.log" >rows
	sed 1d log | cut -f 1-12 | head -n "$(wc -l <rows)" | cmp - rows
	same '20 19' "$(awk -F '\t' '{ print NF }' log | uniq | paste -s -d ' ' -)"
	same 'log 640' "$(stat -c '%n %a' log*)"
}

logs_of_version_1_resume_whole() {
	old endings
	set -- --joblog log --resume --shell 'echo {}; eval "${ACT:-}"' ::: \
	    good "$(printf 't\tb\376')" bad killed slow late
	weft --dry-run "$@" >/dev/null
	cmp log "$SOURCE/test/cmd/joblog-1/endings.log"
	exits 1 weft -k "$@"
	holds out 'slow late'
	has err '2 failures stand'
	is_upgraded endings
	gives 'bad killed' weft -j 1 --resume-failed "$@"
	gives '' weft "$@"
	old filled
	printf '4\t:\ttorn' >>log
	seq 9 | gives '7 8 9' weft -j 1 -X --joblog log --resume echo
	is_upgraded filled
	old pairs
	gives 'e f' weft -n 2 --joblog log --resume echo ::: a b c d e f
	is_upgraded pairs
	old blocks
	seq 6 | gives '5 6' weft --pipe --block 4 --joblog log --resume cat
	is_upgraded blocks
}

# from_2 NAME: copies what a run of the release with logs of version 2 left behind.
from_2() {
	rm -rf ./*
	cp -R "$SOURCE/test/cmd/joblog-2/$1/." .
	chmod -R u+w .
	cp log old
}

again() {
	weft -j 1 --joblog log --shell "$@"
}

ECHO='echo {}; eval "${ACT:-}"'

logs_of_version_2_resume_whole() {
	from_2 kept
	again -k --resume "$ECHO" ::: a b a c >>o
	holds o 'a b a c'
	same log "$(echo log*)"
	from_2 torn
	again --resume "$ECHO" ::: a b c >>o
	holds o 'mine a b c'
	sed 1d old >rows
	sed -n 2p log | cut -f 1-16 | cmp - rows
	from_2 moved
	refuses 'different command' again --resume "$ECHO; :" ::: new a b c
	cmp old log
	exits 1 again --resume "$ECHO" ::: c b a new
	holds out ''
	has err '1 failure stands'
	gives 'new b' again --resume-failed "$ECHO" ::: c b a new b
	from_2 filled
	gives e again -X --resume-failed "$ECHO" ::: a b c d e
	from_2 filled
	sed -i '3s/failed/x/' log
	refuses 'line 3 is damaged' again -X --resume "$ECHO" ::: a
}

results_of_version_2_resume_whole() {
	from_2 equal
	set -- again --results r --json json --resume-failed
	gives '' "$@" --env KEY=one "$ECHO" ::: z x y x x x
	same 6 "$(find r -name status | wc -l)"
	diff -r 'r/1/x\#4' "$SOURCE/test/cmd/joblog-2/equal/r/1/x\\#4"
	holds 'r/1/x\#3/seq' 4
	same 'completed returned 0' "$(cat r/1/*/status | sort -u)"
	same 7 "$(wc -l <json)"
	refuses 'different command' "$@" --env KEY=two "$ECHO" ::: x
	from_2 named
	gives '' again --results 'r/{}' --resume-failed "$ECHO" ::: x x x
	same 'r/x.status r/x\#2.status r/x\#3.status' "$(grep -l completed r/*.status | sort | paste -s -d ' ' -)"
	same 15 "$(find r -type f | wc -l)"
}

# The second job was killed without a row, so the row of the third passes for the second's.
a_gap_in_version_2_costs_no_results() {
	from_2 named
	sed -i 3d log
	rm r/x?#2*
	set -- again --results 'r/{}' --resume
	(export ACT='sleep 99' && exits 1 "$@" --deadline 0.1 "$ECHO" ::: x x x)
	gives '' "$@" "$ECHO" ::: x x x
	same 3 "$(find r -name '*.status' | wc -l)"
}

equal_items_are_told_apart() {
	set -- weft -j 1 --joblog log --halt soon,fail=2
	exits 1 "$@" false ::: x x x x
	exits 1 "$@" --resume-failed false ::: x x x x
	exits 1 "$@" --resume false ::: x x x x
	same '3:failed:3 4:failed:4' "$(tail -n 2 log | cut -f 1,10,17 | tr '\t' : | paste -s -d ' ' -)"
	rm log
	weft -j 1 -X --joblog log true ::: a b a
	same 'a\;b\;a:1,1,2' "$(logged 12,17)"
}

the_records_name_the_limit() {
	exits 1 weft --joblog log --json json --cpu-time 1 sha256sum ::: /dev/zero
	same quota:cpu-time "$(logged 11,18)"
	has json '"limit":"cpu-time"'
	rm log
	exits 1 weft --joblog log --json json --memory 20M \
	    'head -c 200M {} | sort | sleep 30' ::: /dev/zero
	same quota:memory "$(logged 11,18)"
	has json '"limit":"memory"'
	logged 19 | grep -q '^memory limit of 20 MiB'
}

what_changes_a_result_is_signed() {
	export NAMED=hunter2
	set -- --joblog log --resume
	weft "$@" --env Q=swordfish{#} --env NAMED true ::: a
	! grep -q 'hunter2\|swordfish' log || fail 'a secret is in the log'
	gives '' weft "$@" --env NAMED --env Q=x --env Q=swordfish{#} true ::: a
	refuses 'add --accept-changes' weft "$@" --env Q=other{#} --env NAMED true ::: a
	refuses "'NAMED'=#" env NAMED=other weft "$@" --env Q=swordfish{#} --env NAMED true ::: a
	rm log
	weft "$@" --results r true ::: a
	for option in --results=s --workdir=d --env=Q=1 --shell=sh; do
		refuses 'different settings' weft "$@" --results r $option true ::: a
	done
	refuses 'different settings' weft "$@" true ::: a
}

the_functions_that_run_are_signed() {
	with() {
		bash -c "f() { g; }; g() { $1; }; other() { $2; }; export -f f g other
		    weft --joblog log --resume f ::: a"
	}
	gives one with 'echo one' :
	gives '' with 'echo one' 'echo changed'
	refuses "'g'=#" with 'echo two' :
}

# Whoever may read the log must not be able to try out passwords against it.
the_log_tells_nothing_of_a_variable() {
	umask 022
	set -- --joblog log --resume
	weft --joblog other --env Q=other true ::: a
	weft "$@" --env Q=secret true ::: a
	same "$(head -n 1 other)" "$(head -n 1 log)"
	same 600 "$(stat -c %a log.signature)"
	refuses 'different settings' weft "$@" --dry-run --env Q=new echo ::: a
	gives 'true b' weft "$@" --dry-run --accept-changes --env Q=new true ::: a b
	gives '' weft "$@" --env Q=secret true ::: a
	gives '' weft "$@" --accept-changes --env Q=new true ::: a
	gives '' weft "$@" --env Q=new true ::: a
	refuses 'different settings' weft "$@" --env Q=secret true ::: a
	rm log.signature
	refuses "log.signature' is missing" weft "$@" --env Q=new true ::: a
	gives '' weft "$@" --accept-changes --env Q=new true ::: a
	gives '' weft "$@" --accept-changes true ::: a
	same log "$(echo log*)"
}

line_ends_that_an_editor_changed_are_named() {
	weft -j 1 --joblog whole true ::: a b
	tr '\n' '\r' <whole | tee before >log
	refuses 'end in CR' weft --joblog log --resume true ::: a b
	refuses 'end in CR' weft --status log
	cmp before log
	head -c -1 whole >log
	exits 0 weft --status log
	holds out '1 job: 1 completed'
	has err 'last line has no end'
}

a_mended_command_runs_only_the_failures() {
	exits 1 weft -j 1 --joblog log test a = ::: a b
	cp log before
	set -- --joblog log --resume-failed
	gives 'echo b' weft --dry-run "$@" --accept-changes echo ::: a b
	cmp log before
	gives b weft "$@" --accept-changes echo ::: a b
	gives c weft "$@" echo ::: a b c
	refuses 'different command' weft "$@" test a = ::: a b
	same 'completed failed completed completed' "$(logged 10)"
	refuses 'needs a --joblog' weft --accept-changes echo ::: a
}

odd_names_stay_intact() {
	printf 'a\376\0b\nc\0d\te\\,\\;\0\303\251\0\0' >list
	weft -0k -a list --joblog log printf '%s\0' | cmp - list
	same 'a\376 b\nc d\te\\,\\; \303\251 ' "$(logged 12)"
	printf 'b\0' >>list
	LC_ALL=C.UTF-8 weft -0 -a list --joblog log --resume printf '%s\0' >out
	printf 'b\0' | cmp - out
}

a_log_is_never_overwritten() {
	echo a | try >/dev/null
	cp log before
	echo a | refuses 'exists' try
	refuses 'different command' weft --joblog log --resume echo ::: a
	echo a | refuses 'different command' try --resume --shard 1/2
	cmp log before
	printf 'my notes' >log
	echo a | refuses 'not a job log' try --resume
	holds log 'my notes'
	sed '1s|joblog/3|joblog/4|' before >log
	echo a | refuses "cannot read the log's format" try --resume
	sed '2s/completed/x/' before >log
	echo a | refuses 'line 2 is damaged' try --resume
}

a_log_has_one_writer() {
	weft --joblog log --shell "$AWAIT"' touch up; await' ::: go &
	eventually test -e up
	refuses 'another weft' weft --joblog log --resume --shell "$AWAIT"' touch up; await' ::: go
	touch go
	wait $!
}

a_log_that_cannot_be_written_stops_the_run() {
	refuses 'No space left' weft --joblog /dev/full echo ::: a
	seq 100 | exits 2 sh -c 'ulimit -f 1; weft --joblog log true'
	has err 'job log: File too large'
}

resuming_matches_content_and_count() {
	printf '%s\n' a b b c d | try >/dev/null
	head -c -3 log >torn
	mv torn log
	printf '%s\n' new d b c b a b | gives 'new d b' try --resume
	same 19 "$(sed 1d log | awk -F '\t' '{ print NF }' | sort -u)"
	printf '%s\n' b b b a c d new | gives '' try --resume
}

a_missing_or_torn_header_starts_afresh() {
	echo a | gives a try --resume
	head -c 30 log >torn
	mv torn log
	echo a | gives a try --resume
	same 2 "$(wc -l <log)"
}

failures_stand_until_they_are_run_again() {
	touch b
	printf '%s\n' a b | exits 1 try
	printf '%s\n' a b c | exits 1 try --resume
	holds out c
	has err '1 failure stands'
	printf '%s\n' a b c | exits 1 try --resume-failed
	holds out b
	rm b
	printf '%s\n' a b c | gives b try --resume-failed
	printf '%s\n' a b c | gives '' try --resume
	printf '%s\n' a b c b | gives b try --resume
}

a_dry_run_shows_what_is_left() {
	weft --joblog log true ::: a
	cp log before
	gives 'true b' weft --dry-run --joblog log --resume true ::: a b
	cmp log before
}

groups_resume() {
	seq 4 | weft -X --joblog log echo >/dev/null
	seq 0 5 | gives '0 5' weft -j 1 -X --joblog log --resume echo
	rm log
	weft -k -n 2 --joblog log echo ::: a x b x >/dev/null
	same 'a\,x b\,x' "$(logged 12)"
	sed -i 2d log
	gives 'a x' weft -n 2 --joblog log --resume echo ::: a x b x
}

a_mended_failure_stands_no_longer() {
	touch a
	echo a | exits 1 try -X
	rm a
	echo a | gives a try -X --resume-failed
	echo a | gives '' try -X --resume-failed
	rm log
	touch a
	echo a | exits 1 try
	rm a
	printf '%s\n' new a | gives 'new a' try --resume-failed
	echo a | gives '' try --resume
}

in_twos() {
	weft -k -n 2 --joblog log "$@" sh -c 'echo "$*" | tr " " +; [ "$1" != bad ]' sh
}

a_group_counts_only_as_a_whole() {
	seq 5 | in_twos >/dev/null
	seq 8 | gives '5+6 7+8' in_twos --resume
	printf '%s\n' 7 8 2 1 3 4 5 | gives 2+1 in_twos --resume
	rm log
	printf '%s\n' bad b c d | exits 1 in_twos
	printf '%s\n' c d bad b a | exits 1 in_twos --resume
	holds out a
	has err '1 failure stands'
	printf '%s\n' c d bad b a | exits 1 in_twos --resume-failed
	holds out bad+b
}

pairs_stay_pairs() {
	printf '%s\n' a b c d b c | in_twos >/dev/null
	sed -i 2,3d log
	printf '%s\n' a b c d b c | gives 'a+b c+d' in_twos --resume
	printf '%s\n' e b b c a b c d | gives e+b in_twos --resume
	printf '%s\n' f b g d | gives 'f+b g+d' in_twos --resume
	rm log
	weft -n 2 --joblog log echo {1}+{2} ::: a b >/dev/null
	gives b+a weft -n 2 --joblog log --resume echo {1}+{2} ::: b a
}

resumed_groups_do_not_wait_for_the_input_to_end() {
	printf '%s\n' a x gone too | in_twos >/dev/null
	{ printf '%s\n' b c; eventually grep -q b+c out && touch seen; } | gives b+c in_twos --resume
	rm log seen
	printf '%s\n' a x | in_twos >/dev/null
	{ printf '%s\n' b x a x; eventually grep -q b+x out && touch seen; } | gives b+x in_twos --resume
	[ -e seen ]
}

numbered_jobs_keep_their_numbers() {
	yes | head -n 3 >list
	weft -k -a list --pipe --block 2 --joblog log sh -c 'echo {#}$(cat)' >/dev/null
	sed -i 3d log
	gives 2y weft -a list --pipe --block 2 --joblog log --resume sh -c 'echo {#}$(cat)'
}

a_killed_batch_misses_nothing() {
	seq 600 >list
	weft -j 4 -a list --joblog log --resume echo >seen &
	eventually has_lines log 100
	kill -KILL $!
	wait $! || :
	weft -j 4 -a list --joblog log --resume echo >>seen
	sort -n seen | cmp - list
}

suite rows_have_their_columns odd_names_stay_intact a_log_is_never_overwritten \
    unknown_columns_are_passed_over logs_of_version_1_resume_whole \
    logs_of_version_2_resume_whole results_of_version_2_resume_whole equal_items_are_told_apart \
    a_gap_in_version_2_costs_no_results \
    the_records_name_the_limit what_changes_a_result_is_signed the_functions_that_run_are_signed \
    the_log_tells_nothing_of_a_variable line_ends_that_an_editor_changed_are_named \
    a_mended_command_runs_only_the_failures \
    a_log_has_one_writer a_log_that_cannot_be_written_stops_the_run \
    resuming_matches_content_and_count a_missing_or_torn_header_starts_afresh \
    failures_stand_until_they_are_run_again a_dry_run_shows_what_is_left groups_resume \
    a_mended_failure_stands_no_longer a_group_counts_only_as_a_whole pairs_stay_pairs \
    resumed_groups_do_not_wait_for_the_input_to_end \
    numbered_jobs_keep_their_numbers a_killed_batch_misses_nothing
