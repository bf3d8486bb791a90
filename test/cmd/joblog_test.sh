# The job log, and resuming from it.
. "$(dirname "$0")/common.sh"

# Prints its item, and fails if a file of that name exists.
try() {
	weft -j 1 --joblog log "$@" --shell 'echo {}; [ ! -e {} ]'
}

rows_have_their_columns() {
	weft --joblog log echo ::: 'a b' >/dev/null
	theirs='Seq Host Starttime JobRuntime Send Receive Exitval Signal Command'
	same "$theirs Kind Cause Item Tries CPUTime PeakMemory Kept weft-joblog/2 echo" \
	    "$(head -n 1 log | tr '\t' ' ')"
	same "1:::0:4:0:0:echo 'a b':completed:returned:a b:1:0" "$(logged 1,2,5-13,16-)"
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
	same '17 16' "$(awk -F '\t' '{ print NF }' log | uniq | paste -s -d ' ' -)"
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
	sed '1s|joblog/2|joblog/3|' before >log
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
	same 16 "$(sed 1d log | awk -F '\t' '{ print NF }' | sort -u)"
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

the_array_job_covers_its_list() {
	seq 40 >list
	for round in first again; do
		for task in 1 2 3 4; do
			SLURM_ARRAY_TASK_ID=$task sh "$SOURCE/examples/array-job.sh" list echo
		done
	done | sort -n | cmp - list
	same 44 "$(cat list.log.[1-4] | wc -l)"
}

suite rows_have_their_columns odd_names_stay_intact a_log_is_never_overwritten \
    unknown_columns_are_passed_over logs_of_version_1_resume_whole \
    a_log_has_one_writer a_log_that_cannot_be_written_stops_the_run \
    resuming_matches_content_and_count a_missing_or_torn_header_starts_afresh \
    failures_stand_until_they_are_run_again a_dry_run_shows_what_is_left groups_resume \
    a_mended_failure_stands_no_longer a_group_counts_only_as_a_whole pairs_stay_pairs \
    resumed_groups_do_not_wait_for_the_input_to_end \
    numbered_jobs_keep_their_numbers a_killed_batch_misses_nothing the_array_job_covers_its_list
