#!/bin/sh
# --slurm without Slurm: its variables are set by hand, and a script stands in for srun.
# test/systems/slurm.sh has the tests on a real cluster.
# shellcheck disable=SC2016
. "$(dirname "$0")/common.sh"

# task ID COUNT ARGUMENT...: weft in a task of the array 1-COUNT.
task() {
	id=$1 count=$2
	shift 2
	SLURM_ARRAY_TASK_ID=$id SLURM_ARRAY_TASK_COUNT=$count SLURM_ARRAY_TASK_MIN=1 \
	    SLURM_ARRAY_TASK_MAX=$count SLURM_ARRAY_TASK_STEP=1 weft --slurm "$@"
}

# array COUNT ARGUMENT...: all of its tasks, one after the other.
array() {
	worst=0
	for each in $(seq "$1"); do
		task "$each" "$@" || worst=$?
	done
	return $worst
}

# From here on, weft is in a batch script with so many nodes.  Like srun, the stand-in gives each
# task all of its input, and cuts their output into labelled lines, which it mixes.
allocate() {
	export SLURM_JOB_NUM_NODES="$1" PATH="$PWD/bin:$PATH"
	mkdir -p bin
	cat >bin/srun <<-'END'
		#!/bin/sh
		echo "$*" >>srun.calls
		while [ "${1#--}" != "$1" ]; do shift; done
		for word; do [ "$word" != : ] || exit 1; done
		export SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=$SLURM_JOB_NUM_NODES
		tasks= pipes=$(mktemp -d ./pipes.XXXXXX)
		for id in $(seq 0 $((SLURM_JOB_NUM_NODES - 1))); do
			mkfifo "$pipes/$id"
			{
				SLURM_PROCID=$id SLURMD_NODENAME=n$id "$@" <"$pipes/$id" &
				echo $! >"n$id.pid"
				wait $! 2>/dev/null
			} | stdbuf -oL fold -b -w 1000 | stdbuf -oL sed "s/^/$id: /" &
			tasks="$tasks $!"
		done
		exec 3<&0
		tee -p "$pipes"/* <&3 >/dev/null 2>&1 &
		wait $tasks
	END
	chmod +x bin/srun
}

sorted() {
	sort -n "$1" | paste -s -d ' ' -
}

has_rows() {
	[ "$(cat log/*of? 2>/dev/null | grep -c '	completed	')" -ge "$1" ]
}

shares_are_even() {
	seq 16 >list
	for id in 1 2 3 4 5 6 7 8; do
		gives "$id $((id + 8))" task $id 8 -j1 -a list echo
	done
	gives '3 6 9 12 15' task 3 3 -j1 -a list echo
	gives 'x-1 x-3' task 1 2 -j1 echo '{}-{#}' ::: x x x
	for id in 1 2; do
		task $id 2 --plus echo '{choose_k}' ::: 1 2 3 4 ::: 1 2 3 4 >out
		same 3 "$(wc -l <out)"
	done
}

an_array_may_start_anywhere_and_have_a_step() {
	export SLURM_ARRAY_TASK_MIN=0 SLURM_ARRAY_TASK_MAX=8 SLURM_ARRAY_TASK_COUNT=3
	gives 'b e' env SLURM_ARRAY_TASK_ID=4 SLURM_ARRAY_TASK_STEP=4 weft --slurm -j1 echo ::: a b c d e
	refuses 'array with gaps' env SLURM_ARRAY_TASK_ID=4 SLURM_ARRAY_TASK_STEP=1 weft --slurm echo ::: a
	refuses 'array with gaps' env SLURM_ARRAY_TASK_ID=3 SLURM_ARRAY_TASK_STEP=4 weft --slurm echo ::: a
	refuses "SLURM_ARRAY_TASK_ID is '9'" env SLURM_ARRAY_TASK_ID=9 weft --slurm echo ::: a
}

a_step_divides_the_share_of_its_array_task() {
	seq 12 >list
	export SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=3 SLURM_PROCID=1
	gives '2 5 8 11' weft --slurm -j1 -a list echo
	gives '4 10' task 2 2 -j1 -a list echo
	refuses SLURM_PROCID env SLURM_PROCID=3 weft --slurm echo ::: a
}

variables_of_another_job_do_not_count() {
	export SLURM_JOB_ID=7 SLURM_JOB_NUM_NODES=1 PATH="$PWD:$PATH"
	printf '#!/bin/sh\necho N/A\n' >squeue
	chmod +x squeue
	gives 'a b' task 1 2 -j1 echo ::: a b
	export SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=2 SLURM_PROCID=0 SLURM_TASK_PID=$$
	gives 'a b' weft --slurm -j1 echo ::: a b
	gives a env SLURM_UMASK=0022 weft --slurm echo ::: a b
	gives 'a b' env SLURM_UMASK=0022 SLURM_STEP_ID=4294967290 weft --slurm -j1 echo ::: a b
}

what_cannot_work_is_refused() {
	refuses 'needs a job of Slurm' weft --slurm echo ::: a
	gives 'echo a echo b' weft --slurm --dry-run echo ::: a b
	allocate 2
	seq 3 >list
	for option in '--shard 1/2' -k '--halt now,fail=1' '--json j' '--results r.csv' --pipe \
	    '--pipe-part --block -2'; do
		# shellcheck disable=SC2086
		refuses '--slurm cannot go with' weft --slurm --joblog log $option -a list cat
	done
	refuses 'use -a' weft --slurm --joblog log --pipe-part cat <list
	refuses missing weft --slurm --joblog log -a missing echo
	refuses 'no column' weft --slurm --joblog log --header : -a list echo '{name}'
	exits 125 weft --slurm --once true
	[ ! -e log ] && [ ! -e srun.calls ] || fail 'a refused run has begun'
	exits 1 env SLURM_JOB_ID=7 weft --slurm weft --slurm echo {} ::: a
	has err 'within a job of another weft'
	refuses 'cannot start srun' env PATH=/none "$BUILD/weft" --slurm /bin/echo ::: a
}

a_resume_takes_any_number_of_shares() {
	printf '%s\n' 1 2 2 2 3 4 5 5 6 7 >list
	task 1 3 -a list --joblog log echo >>seen
	task 3 3 -a list --joblog log echo >>seen
	same '1of3-1of1 3of3-1of1' "$(cd log && echo *)"
	gives "7 jobs: 7 completed 1 of the array's 3 tasks has not begun" weft --status log
	gives 'echo 2 echo 3 echo 5' weft --slurm -a list --joblog log --resume --dry-run echo
	gives '2 5' task 2 2 -j1 -a list --joblog log --resume echo
	cat out >>seen
	array 5 -a list --joblog log --resume echo >>seen
	sort -n seen | cmp - list
	gives '10 jobs: 10 completed' weft --status log
	echo 8 >>list
	gives 8 weft -a list --joblog log --resume echo
}

the_latest_try_decides_across_shares() {
	exits 1 array 3 --joblog log test -e ::: a b c
	touch b c
	exits 1 array 2 --joblog log --resume test -e ::: a b c
	has err 'stand'
	exits 1 array 2 --joblog log --resume-failed test -e ::: a b c
	gives a weft --status log --failed
	touch a
	array 4 --joblog log --resume-failed test -e ::: a b c
	gives '3 jobs: 3 completed' weft --status log
	rm a b c
	array 3 --joblog log --resume-failed test -e ::: a b c
}

a_log_is_of_one_batch_and_one_run() {
	array 2 --joblog log true ::: a b c
	refuses 'exists; continue it' task 1 2 --joblog log true ::: a b c
	refuses 'exists; continue it' task 3 3 --joblog log true ::: a b c
	refuses 'different command' task 3 3 --joblog log --resume echo ::: a b c
	gives d array 3 --joblog log --resume --accept-changes echo ::: a b c d
	gives '' array 2 --joblog log --resume echo ::: a b c d
	task 2 2 --joblog live "$AWAIT touch began; await go; : {}" ::: a b &
	eventually test -e began
	for count in 2 3; do
		refuses 'another weft' task 2 $count --joblog live --resume \
		    "$AWAIT touch began; await go; : {}" ::: a b
	done
	touch go
	wait $!
}

a_plain_log_can_be_moved_in() {
	weft --joblog old echo ::: a b >/dev/null
	refuses 1of1-1of1 task 1 2 --joblog old --resume echo ::: a b c
	mkdir log
	mv old log/1of1-1of1
	gives c array 2 --joblog log --resume echo ::: a b c
	for version in 1 2; do
		mkdir $version
		printf 'Seq\tHost\tStarttime\tJobRuntime\tSend\tReceive\tExitval\tSignal\tCommand\tKind' >row
		more='' values=''
		[ $version = 1 ] || more='\tTries\tCPUTime\tPeakMemory\tKept' values='\t1\t0.000\t0\t0'
		printf '%s\tCause\tItem%b\tweft-joblog/%s echo\n' "$(cat row)" "$more" $version >$version/1of1-1of1
		printf '2\t:\t1.000\t0.001\t0\t2\t0\t0\techo b\tcompleted\treturned\tb%b\n' "$values" \
		    >>$version/1of1-1of1
		gives 'a c' array 3 --joblog $version --resume echo ::: a b c
		gives '3 jobs: 3 completed' weft --status $version
	done
}

# The file takes only a part of the job's output, so the whole of it is kept beside the log.
kept_output_outlives_its_share() {
	seq 1000 >long
	set -- --joblog log --resume 'echo {} >>ran; cat {}' ::: /dev/null /dev/null long
	head -c 6000 /dev/zero >seen
	(ulimit -f 16 && ! task 3 3 "$@" >>seen 2>err)
	has err 'is kept'
	array 2 "$@" >>seen
	tail -c +6001 seen | cmp - long
	same 1 "$(grep -c long ran)"
	same '1of2-1of1 2of2-1of1 3of3-1of1' "$(cd log && echo *)"
}

groups_have_numbers_of_their_own() {
	seq 20 >list
	array 3 -j2 -X -a list --output 'made/{#}' printf '%s\n'
	sort -n made/* | cmp - list
}

files_are_divided_too() {
	exits 1 array 2 --output 'made/{/}' echo ::: a/x b/x c/y
	has err 'also that of job 1'
	same 'a/x c/y' "$(cat made/* | paste -s -d ' ' -)"
	rm made/y
	gives 'echo c/y' array 3 -t --dry-run --resume --output 'made/{/}' echo ::: a/x c/y
	array 2 --results said echo ::: x x y
	same 3 "$(find said -name stdout | wc -l)"
	seq 3000 >list
	array 3 --pipe-part --block 1K -a list --joblog log cat | sort -n | cmp - list
	gives '' array 2 --pipe-part --block 1K -a list --joblog log --resume cat
}

the_example_covers_its_list() {
	seq 40 >list
	export SLURM_ARRAY_TASK_MIN=1
	for count in 4 3; do
		for id in $(seq $count); do
			SLURM_ARRAY_TASK_ID=$id SLURM_ARRAY_TASK_MAX=$count SLURM_ARRAY_TASK_COUNT=$count \
			    sh "$SOURCE/examples/array-job.sh" list echo
		done
	done | sort -n | cmp - list
}

one_srun_reaches_every_node() {
	allocate 3
	echo x >second
	seq 7 | SLURM_CPUS_PER_TASK=5 weft --slurm --joblog log --plus \
	    'echo {1}{2}/{##}$SLURMD_NODENAME$SLURM_CPUS_PER_TASK$WEFT_SLURM_NODE' :::: - second >out
	same '1x/7n05 2x/7n15 3x/7n25 4x/7n05 5x/7n15 6x/7n25 7x/7n05' "$(sorted out)"
	same 1 "$(wc -l <srun.calls)"
	same '1of1-1of3 1of1-2of3 1of1-3of3' "$(cd log && echo *)"
	same '2:n1 5:n1' "$(sed 1d log/1of1-2of3 | cut -f 1,2 | tr '\t' : | sorted -)"
	seq 12 | task 2 2 'echo {}$SLURMD_NODENAME' >out
	same '2n0 4n1 6n2 8n0 10n1 12n2' "$(sorted out)"
}

output_arrives_whole_and_unaltered() {
	allocate 3
	head -c 200000 /dev/urandom >random
	printf '\n\035a\036\n\037\0' >>random
	weft --slurm -j2 -N0 cat random ::: 1 2 3 4 5 6 >out
	cat random random random random random random | cmp - out
	weft --slurm --line-buffer "$AWAIT printf {}; sleep 0.1; echo {}; await go" ::: 1 2 3 >lines &
	eventually has_lines lines 3
	touch go
	wait $!
	same '11 22 33' "$(sorted lines)"
}

words_and_messages_pass_unaltered() {
	allocate 2
	long=$(seq -s - 1000)
	exits 0 weft --slurm -t -n4 printf '<%s>' ::: : '\:' '\' "$long"
	holds out "<:><\\:><\\><$long>"
	same 1 "$(grep -c "^printf .* $long\$" err)"
}

the_results_are_combined() {
	allocate 2
	exits 1 weft --slurm --progress --joblog log 'exit {}' ::: 0 3 0 0
	has err "'3': failed: exit status 3"
	has err '4/4 done, 1 failed'
	same 'weft: 4 jobs: 3 completed, 1 failed' "$(grep jobs: err)"
	allocate 3
	exits 1 weft --slurm --joblog log --resume 'exit {}' ::: 0 3 0 0
	holds err 'weft: 1 failure stands in the log; --resume-failed tries again'
	gives '' weft --slurm --ok-status 0,3 --weight '{#}' --timeout '1{}' 'exit {}' ::: 0 3 0 0
	printf 'a\nb\rc\n' >list
	exits 2 weft --slurm -a list true
}

the_sandbox_and_output_files_work_on_nodes() {
	needs_sandbox
	allocate 2
	echo 1 >a
	echo 2 >b
	gives '' weft --slurm --allow-read '{}' --output 'made/{}' 'cat {}; ! cat a b >/dev/null 2>&1' ::: a b
	same '1 2' "$(cat made/a made/b | sorted -)"
}

# start_batch: four jobs finish, and two wait for the file go.
start_batch() {
	allocate 2
	job="$AWAIT"' echo {}; [ {} -le 4 ] || { echo $$ >>pids; await go; }'
	weft --slurm --joblog log "$job" ::: 1 2 3 4 5 6 >>seen 2>err &
	launcher=$!
	eventually has_rows 4
	eventually has_lines pids 2
}

finish_batch() {
	while read -r pid; do
		eventually is_gone "$pid"
	done <pids
	touch go
	allocate 3
	weft --slurm --joblog log --resume "$job" ::: 1 2 3 4 5 6 >>seen
	same '1 2 3 4 5 6' "$(sorted seen)"
	gives '6 jobs: 6 completed' weft --status log
	same 5 "$(find log -type f | wc -l)"
}

shows() {
	weft --status log | grep -qF "$1"
}

signals_reach_the_nodes() {
	start_batch
	eventually shows '2 shares are live: 4/6 done, 0 failed, 2 running'
	shows "'6': running for"
	kill -USR1 $launcher
	eventually grep -q "'5': running for" err
	kill -TERM $launcher
	ends 143 $launcher
	has err '6 jobs: 4 completed, 2 abandoned'
	finish_batch
}

a_killed_launcher_stops_its_nodes() {
	start_batch
	kill -KILL $launcher
	ends 137 $launcher
	shows 'a share was killed'
	finish_batch
}

# Slurm writes a line to the output file, and then signals every process.
a_cancelled_task_prints_no_job_twice() {
	export SLURM_JOB_NUM_NODES=1
	seq 400 >list
	set -- --slurm -j2 --joblog log --resume -a list \
	    "$AWAIT"' echo {}; [ {} != 100 ] || { echo $PPID >keeper; await go; }; [ -e go ] || sleep 0.01'
	weft "$@" >>seen 2>err &
	eventually test -s keeper
	eventually has_rows 50
	echo CANCELLED >>seen
	kill -TERM $! "$(cat keeper)"
	ends 143 $!
	touch go
	weft "$@" >>seen
	grep -v CANCELLED seen | sort -n | cmp - list
}

a_lost_node_fails_the_run() {
	start_batch
	kill -KILL "$(cat n0.pid)"
	kill -TERM "$(cat n1.pid)"
	ends 1 $launcher
	has err '1 of 2 nodes did not finish'
	finish_batch
}

a_launcher_keeps_what_it_cannot_write() {
	allocate 2
	seq 1000 >long
	set -- --slurm --joblog log --resume 'echo {} >>ran; cat {}' ::: long
	head -c 6000 /dev/zero >seen
	(ulimit -f 16 && ! weft "$@" >>seen 2>err)
	has err 'is kept'
	weft "$@" >>seen
	tail -c +6001 seen | cmp - long
	holds ran long
}

a_reader_may_leave_or_stall() {
	allocate 2
	seq 100000 >list
	{ weft --slurm -a list echo 2>err || echo $? >status; } | head -n 1 >/dev/null
	holds status 141
	mkfifo stalled
	exec 3<>stalled
	exits 1 sh -c 'exec weft --slurm --deadline 1 -N0 cat list ::: 1 2 >stalled'
}

suite shares_are_even an_array_may_start_anywhere_and_have_a_step \
    a_step_divides_the_share_of_its_array_task variables_of_another_job_do_not_count \
    what_cannot_work_is_refused a_resume_takes_any_number_of_shares \
    the_latest_try_decides_across_shares a_log_is_of_one_batch_and_one_run \
    a_plain_log_can_be_moved_in kept_output_outlives_its_share groups_have_numbers_of_their_own \
    files_are_divided_too the_example_covers_its_list one_srun_reaches_every_node \
    output_arrives_whole_and_unaltered words_and_messages_pass_unaltered the_results_are_combined \
    the_sandbox_and_output_files_work_on_nodes signals_reach_the_nodes \
    a_killed_launcher_stops_its_nodes a_cancelled_task_prints_no_job_twice \
    a_lost_node_fails_the_run a_launcher_keeps_what_it_cannot_write a_reader_may_leave_or_stall
