# The job log, and resuming from it.
. "$(dirname "$0")/common.sh"

# Prints its item, and fails if a file of that name exists.
try() {
	weft -k --joblog log "$@" --shell 'echo {}; [ ! -e {} ]'
}

rows_have_twelve_columns() {
	weft --joblog log echo ::: 'a b' >/dev/null
	theirs='Seq Host Starttime JobRuntime Send Receive Exitval Signal Command'
	same "$theirs Kind Cause Item weft-joblog/1 echo" "$(head -n 1 log | tr '\t' ' ')"
	same "1:::0:4:0:0:echo 'a b':completed:returned:a b" "$(logged 1,2,5-)"
	logged 3,4 | grep -Eqx '[0-9]{10}\.[0-9]{3}:[0-9]+\.[0-9]{3}'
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
	sed '1s|joblog/1|joblog/2|' before >log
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
	same 12 "$(sed 1d log | awk -F '\t' '{ print NF }' | sort -u)"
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
	sort -nu seen | cmp - list
	[ "$(wc -l <seen)" -le 604 ]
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

suite rows_have_twelve_columns odd_names_stay_intact a_log_is_never_overwritten \
    a_log_has_one_writer a_log_that_cannot_be_written_stops_the_run \
    resuming_matches_content_and_count a_missing_or_torn_header_starts_afresh \
    failures_stand_until_they_are_run_again a_dry_run_shows_what_is_left groups_resume \
    numbered_jobs_keep_their_numbers a_killed_batch_misses_nothing the_array_job_covers_its_list
