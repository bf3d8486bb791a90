# Jobs with weights and limits of their own, and statuses that count as success or deserve a retry.
. "$(dirname "$0")/common.sh"

# The job whose first value is X notes its start, and ends once there is a file go.X or go.
GATED='echo {1} >>started; until [ -e go ] || [ -e go.{1} ]; do sleep 0.01; done'
# For a job's script: "fill SIZE" holds so much memory for a second.
FILL='fill() { dd if=/dev/zero bs="$1" count=1 iflag=fullblock status=none | sleep 1; };'

# have_started NAME...: just these, even after a while.
have_started() {
	eventually has_lines started $#
	sleep 0.3
	same "$*" "$(sort started | paste -s -d ' ')"
}

# gated 'NAME,VALUE ...' OPTION...: starts weft in the background, with the gated jobs.
gated() {
	rm -f go* started log*
	printf '%s\n' $1 >list
	shift
	weft --colsep , -a list "$@" --shell "$GATED" >out 2>err &
}

finish() {
	touch go
	ends 0 $!
}

each_job_has_its_own_timeout() {
	printf '%s\n' name,time,nap a,100ms,60 b,1:00,0.5 c,0.2,60 >sheet
	exits 1 weft -k --csv --header : -a sheet --timeout {time} --joblog log --json json sleep {nap}
	has err "'a' '100ms' '60': abandoned: timeout after 0.1s"
	same 'abandoned:timeout completed:returned abandoned:timeout' "$(logged 10,11)"
	has json '"reason":"timeout after 0.2s"'
	exits 0 weft --status log
	has out 'timeout after 0.1s'
}

each_job_has_its_own_memory_and_cpu_time() {
	exits 1 weft -k --memory {1}M --shell "$FILL"' fill 60M; echo {1}' ::: 30 200
	has err "'30': crashed: memory limit of 30 MiB"
	holds out 200
	exits 1 weft -k --cpu-time {} --shell ': {}; while :; do :; done' ::: 100ms 1.2
	has err 'CPU time limit of 0.1 s'
	has err 'CPU time limit of 1.2 s'
}

limits_hold_in_the_sandbox() {
	needs_sandbox
	exits 1 weft -k --sandbox --weight 2 --memory {1}M --timeout {2} --ok-status 3 \
	    --shell "$FILL"' fill 60M; echo {1}; exit 3' ::: 30 200 300 :::+ 60 60 0.1
	has err 'memory limit of 30 MiB'
	has err 'timeout after 0.1s'
	holds out 200
}

a_slow_reader_uses_up_no_jobs_own_timeout() {
	{ weft -j1 --timeout {2} head -c {1} /dev/zero ::: 30M ::: $((2 * STRETCH)) 2>err; } |
		{ sleep $((3 * STRETCH)); wc -c; } >out
	same $((30 << 20)) "$(cat out)"
	holds err ''
}

a_bad_value_fails_its_job_alone() {
	for option in --weight --memory --timeout --cpu-time; do
		exits 1 weft -k $option {} echo ::: 100000000 lots '' 0 -1 1,5,0 ' 100000000 '
		holds out '100000000  100000000 '
		has err "'lots': never started: $option 'lots': expected a"
		has err '7 jobs: 2 completed, 5 never started'
		exits 1 weft --dry-run $option {} echo ::: lots 100000000
		holds out 'echo 100000000'
		has err "$option 'lots': expected a"
	done
	exits 1 weft -k --weight {} echo ::: 2.0 2.5 4294967297
	holds out 2.0
	gives '' weft --plus --memory '{:-1G}' true ::: ''
}

numbers_are_read_as_spreadsheets_save_them() {
	printf 'name;time\r\na;0,25\r\nb;2.5E-01\r\nc;250\302\240ms\r\nd;0.250\r\ne;00:00:00,25\r\n' >sheet
	exits 1 weft -j5 --csv --header : -a sheet --timeout {time} --shell ': {name}; sleep 60'
	same 5 "$(grep -c 'timeout after 0.25s' err)"
	exits 1 weft --memory {} --shell "$FILL"' : {}; fill 60M' ::: 20971520.0 2.097152e+07 '20,0 MB'
	same 3 "$(grep -c 'memory limit of 20 MiB' err)"
	printf '%s\n' 'name;time' 'a;1.800' 'b;1,800' 'c;1.8000' 'd;1800.125' 'e;1.125e+03' >sheet
	exits 1 weft -k --csv --header : -a sheet --timeout {time} echo {name}
	holds out 'c d e'
	same 2 "$(grep -c 'read in two ways' err)"
	gives 61.125 weft --timeout {} echo ::: 61.125
}

a_bad_value_is_recorded_and_counts_for_a_halt() {
	exits 1 weft -j1 --weight {} --joblog log --resume --output o/{} --halt soon,fail=1 echo ::: 1 x 2
	same 'completed:returned never-started:system never-started:sibling' "$(logged 10,11)"
	gives x weft --status log --failed
	gives '' weft --weight 1 --joblog log --resume --output o/{} echo ::: 1 x 2
	same '1 2 x' "$(cat o/* | paste -s -d ' ')"
}

what_cannot_work_is_refused() {
	refuses "--weight '0': expected a whole number" weft --weight 0 true ::: a
	refuses 'needs --header' weft --memory {mem} true ::: a
	refuses 'no value for {2}' weft --timeout {2} true ::: a
	printf 'a,b\n1,2\n' >sheet
	refuses 'no column is named' weft --csv --header : -a sheet --cpu-time {c} true
	refuses "--weight cannot have a job's slot" weft --weight {%} true ::: a
	refuses '-X cannot go with an item in --memory' weft -X --memory {} true ::: 1G
	refuses 'with --pipe' weft --pipe --timeout {} cat </dev/null
	refuses '--total-memory needs --memory' weft --total-memory 1G true ::: a
	refuses 'no job could start' weft --total-memory 1G --memory 2G true ::: a
	refuses '--retry-status needs --retries' weft --retry-status 1 true ::: a
	for list in '' 256 1, ,1 3-1 -1 1- 1-2-3 '1 2' x; do
		refuses 'expected statuses from 0 to 255' weft --ok-status "$list" true ::: a
	done
}

the_last_use_of_an_option_stands() {
	gives x weft --timeout {} --timeout 60 --weight {} --weight 1 echo ::: x
	gives '' weft --timeout 1ms --timeout {} --memory 1 --memory {}G --shell 'sleep 0.1; : {}' ::: 60
}

# Without a log the library holds the jobs back, and with one or a file of slots weft does.
weights_fill_the_slots_in_order() {
	echo 4 >slots
	for options in -j4 '-j4 --joblog log' -jslots; do
		gated 'a,2 b,1 c,3 d,1 e,9 f,1' $options --weight {2}
		have_started a b
		touch go.a
		have_started a b c
		touch go.b go.c
		have_started a b c d
		touch go.d
		have_started a b c d e
		finish
	done
}

a_halt_starts_no_job_that_waited_for_slots() {
	exits 1 weft -j3 --weight 2 --halt soon,fail=1 --shell 'echo {}; false' ::: a b c
	holds out a
}

progress_counts_jobs_and_not_slots() {
	gated 'a b c d e' -j4 --weight 2 --progress
	eventually grep -q running err
	has err '2 running'
	finish
}

a_job_keeps_its_slots_between_tries() {
	exits 1 weft -j3 --weight 2 --retries 2 --retry-delay 0.3 \
	    --shell 'echo {} >>started; false' ::: a b
	holds started 'a a b b'
}

# Plays the jobserver of make -j4, with its tokens on descriptor 3.
serve() {
	command -v bash >/dev/null || skip 'no bash'
	mkfifo tokens
	exec 3<>tokens
	export MAKEFLAGS="-j4 --jobserver-auth=fifo:$PWD/tokens"
}

all_tokens_are_taken() {
	! bash -c 'read -t 0 -u 3'
}

tokens_left() {
	all_tokens_are_taken || dd bs=99 count=1 <&3 2>/dev/null
}

a_heavy_job_takes_a_token_for_each_slot() {
	serve
	printf x >&3
	gated 'a,1 b,3 c,9' --weight {2}
	have_started a
	eventually all_tokens_are_taken
	printf xx >&3
	have_started a b
	touch go.a go.b
	have_started a b c
	printf x >&3
	sleep 0.3
	same x "$(tokens_left)"
	finish
	same xxx "$(tokens_left)"
}

a_heavy_job_alone_takes_its_tokens_as_they_come() {
	serve
	gated 'a b' --weight 3
	have_started a
	printf xx >&3
	eventually all_tokens_are_taken
	have_started a
	finish
	same xx "$(tokens_left)"
}

two_batches_under_make_do_not_wait_for_each_other() {
	command -v make >/dev/null || skip 'no make'
	printf '%s\n' 'all: a b' 'a b: ; +@weft --weight 4 echo ::: 1 2 3' >Makefile
	exits 0 make -s -j4
	same 6 "$(wc -l <out)"
	holds err ''
}

memory_limits_add_up_to_the_total() {
	gated 'a,2G b,1G c,3G d,1G' -j9 --memory {2} --total-memory 4G
	have_started a b
	touch go.a
	have_started a b c
	finish
	exits 1 weft -k --memory {} --total-memory 4G echo ::: 5G 4G
	has err "never started: --memory '5G': expected no more than --total-memory"
	holds out 4G
}

memory_doubles_up_to_the_total() {
	script="$FILL"' fill {}M; echo {}'
	exits 1 weft -k --memory 40M --total-memory 130M --retries 4 --joblog log \
	    --shell "$script" ::: 1 50 100 200
	holds out '1 50 100'
	same '1 2 3 4' "$(logged 13)"
	has err "'200': crashed: memory limit of 130 MiB"
	exits 1 weft --memory 40M --retries 2 --shell "$script" ::: 50
	has err 'memory limit of 40 MiB'
	gives 200 weft --memory 150M --total-memory 1G --retries 2 --joblog log --resume-failed \
	    --shell "$script" ::: 1 50 100 200
}

# a needs all the memory for its second try.  So it waits for b, and c and d wait for it.
a_job_that_has_grown_is_not_starved() {
	weft -j9 --memory 40M --total-memory 80M --retries 2 --shell "$FILL $GATED"'
	    [ {} != a ] || fill 50M' ::: a b c d >out 2>err &
	have_started a b
	touch go.a
	eventually is_waiting_for_try $!
	rm go.a
	have_started a b
	touch go.b
	have_started a a b
	finish
}

is_waiting_for_try() {
	kill -USR1 "$1"
	grep -q 'waiting for try 2' err
}

another_failure_gets_no_more_memory() {
	exits 1 weft --memory 40M --total-memory 1G --retries 2 \
	    --shell "$FILL"' mkdir {} || fill 50M; false' ::: tried
	has err 'memory limit of 40 MiB'
}

named_statuses_are_success() {
	exits 1 weft -k --ok-status 0,1 --ok-status 64-78 --retries 2 --joblog log --json json \
	    --results r/{}/ --shell 'exit {}' ::: 0 1 2 70
	same '0:completed:1 1:completed:1 2:failed:2 70:completed:1' "$(logged 7,10,13)"
	has json '"seq":2,"kind":"completed","cause":"returned","code":1,'
	holds r/1/status 'completed returned 1'
	gives 2 weft --status log --failed
	gives '' weft --ok-status 2 --joblog log --resume-failed --results r/{}/ --shell 'exit {}' ::: 0 1 2 70
	same 6 "$(wc -l <log)"
	exits 1 weft --ok-status 1 true ::: a
	has err 'failed: exit status 0'
	exits 1 weft --ok-status 0-255 --shell 'kill -s {} $$' ::: KILL
	has err 'crashed: signal 9'
}

a_named_status_makes_its_file_and_counts_for_a_halt() {
	echo text >file
	gives '' weft --ok-status 0,1 --halt now,fail=1 --output o/{} grep -c {} file ::: none text
	same '0 1' "$(cat o/none o/text | paste -s -d ' ')"
	exits 0 weft -j1 --ok-status 1 --halt now,success=1 --shell 'echo {}; exit {}' ::: 1 0
	holds out 1
}

a_failed_stage_is_never_success() {
	command -v bash >/dev/null || skip 'no bash'
	exits 1 weft --ok-status 0,1 'no-such-program {} | grep x' ::: a
	has err 'failed: exit status 127'
	exits 1 weft --ok-status 0,1 '(no-such-program {} | cat); true' ::: a
	has err 'failed: exit status 2'
	exits 1 weft --ok-status 0,1 --output o/{} 'cat {} | grep x' ::: missing
	[ ! -e o/missing ]
	exits 1 weft --ok-status 0,1 --commands ::: 'no-such-program | grep x'
	gives '' weft --ok-status 0,1 --pipefail 'echo {} | grep x' ::: a
}

only_named_statuses_are_retried() {
	exits 1 weft --retries 3 --retry-delay 0 --retry-status 75,3-4 --joblog log \
	    --shell '[ {} != kill ] || kill -s KILL $$; exit {}' ::: 1 75 4 kill 0
	same '1 3 3 3 1' "$(logged 13)"
}

the_manuals_example_works() {
	sed -n '/^weft .* sizes.csv/,/^\.Ed/{ s/\\e/\\/; /^\.Ed/!p; }' "$SOURCE/man/weft.1" >example
	printf '#!/bin/sh\necho "$@"\n' >compress
	chmod +x compress
	printf 'Path;Threads;Memory\r\na b;8;1.5 GB\r\nc;4;16G\r\n' >sizes.csv
	gives '8 a b 4 c' sh example
}

suite each_job_has_its_own_timeout each_job_has_its_own_memory_and_cpu_time \
    limits_hold_in_the_sandbox a_slow_reader_uses_up_no_jobs_own_timeout \
    a_bad_value_fails_its_job_alone a_bad_value_is_recorded_and_counts_for_a_halt \
    numbers_are_read_as_spreadsheets_save_them \
    what_cannot_work_is_refused the_last_use_of_an_option_stands weights_fill_the_slots_in_order \
    a_halt_starts_no_job_that_waited_for_slots progress_counts_jobs_and_not_slots \
    a_job_keeps_its_slots_between_tries a_heavy_job_takes_a_token_for_each_slot \
    a_heavy_job_alone_takes_its_tokens_as_they_come \
    two_batches_under_make_do_not_wait_for_each_other memory_limits_add_up_to_the_total \
    memory_doubles_up_to_the_total a_job_that_has_grown_is_not_starved \
    another_failure_gets_no_more_memory named_statuses_are_success \
    a_named_status_makes_its_file_and_counts_for_a_halt a_failed_stage_is_never_success \
    only_named_statuses_are_retried the_manuals_example_works
