#!/bin/sh
# --slurm on the cluster of slurm_cluster.sh.  test/cmd/slurm_test.sh has what needs no real Slurm.
# shellcheck disable=SC2016 source-path=SCRIPTDIR
. "$(dirname "$0")/../cmd/common.sh"

sorted() {
	sort -n "$@" | paste -s -d ' ' -
}

# submit SCRIPT OPTION...: its output is added to the files seen and said, and its id is in $job.
submit() {
	printf '#!/bin/sh\n%s\n' "$1" >script
	shift
	job=$(sbatch --parsable --output=seen --error=said --open-mode=append "$@" script)
	trap 'scancel --quiet "$job"' EXIT
}

is_idle() {
	[ -z "$(squeue --noheader)" ]
}

# finishes STATUS: so does the job, or each task of the array.
finishes() {
	eventually is_idle
	same "ExitCode=$1:0" "$(scontrol show job "$job" | grep -o '\<ExitCode=[^ ]*' | sort -u)"
}

rows_of_shares() {
	for share in log/*of?; do
		sed 1d "$share" | wc -l
	done | paste -s -d ' ' -
}

an_array_has_even_shares() {
	seq 16 >list
	submit 'weft --slurm --joblog log -a list echo' --array=1-8
	finishes 0
	same "$(sorted list)" "$(sorted seen)"
	same '2 2 2 2 2 2 2 2' "$(rows_of_shares)"
	gives '16 jobs: 16 completed' weft --status log
}

an_array_may_have_a_step_and_a_throttle() {
	submit 'weft --slurm "echo {}:\$SLURM_ARRAY_TASK_ID" ::: 1 2 3 4' --array=0-25:10%1
	finishes 0
	same '1:0 2:10 3:20 4:0' "$(sorted seen)"
}

an_array_with_gaps_is_refused() {
	for array in 1,4,9 1-3,7 1,2,4,7; do
		submit 'weft --slurm --joblog log echo ::: a b c' --array=$array
		finishes 2
	done
	same 11 "$(grep -c 'array with gaps' said)"
	[ ! -s seen ] && [ ! -e log ] || fail 'a refused array has begun'
}

a_step_has_even_shares() {
	seq 9 >list
	srun --nodes=2 --ntasks=4 weft --slurm --joblog log -a list echo >seen
	same "$(sorted list)" "$(sorted seen)"
	same '3 2 2 2' "$(rows_of_shares)"
	seq 5 | srun --ntasks=2 weft --slurm echo >seen
	same '1 2 3 4 5' "$(sorted seen)"
}

a_script_reaches_its_nodes_through_one_srun() {
	submit 'seq 7 | weft --slurm --joblog log "echo {}\$SLURMD_NODENAME.\$SLURM_STEP_ID"' --nodes=3
	finishes 0
	same '1n1.0 2n2.0 3n3.0 4n1.0 5n2.0 6n3.0 7n1.0' "$(sorted seen)"
	same '3 2 2' "$(rows_of_shares)"
	holds said ''
}

any_shape_of_job_uses_all_its_cpus() {
	slots=$(weft --features | sed -n 's/^slots: //p')
	[ "$slots" -ge 2 ] || skip 'this machine has one CPU'
	for shape in --exclusive --ntasks=4 --ntasks-per-node=2 --cpus-per-task=2 \
	    '--ntasks=4 --mem-per-cpu=100' '--exclusive --export=NONE'; do
		rm -f seen began.*
		cat >task <<-END
			$AWAIT touch began.\$1; await began.1; await began.2; await began.3; await began.4; echo \$1
		END
		# shellcheck disable=SC2086
		submit "$BUILD/weft --slurm --timeout 30 sh task ::: 1 2 3 4" --nodes=2 $shape
		finishes 0
		same '1 2 3 4' "$(sorted seen)"
	done
}

each_task_of_an_array_may_have_nodes() {
	seq 9 >list
	submit 'weft --slurm --joblog log -a list echo' --array=1-2 --nodes=2
	finishes 0
	same "$(sorted list)" "$(sorted seen)"
	same '3 2 2 2' "$(rows_of_shares)"
}

a_job_submitted_from_a_task_runs_all_its_items() {
	printf '#!/bin/sh\nweft --slurm echo ::: 1 2 3\n' >inner
	submit '[ $SLURM_ARRAY_TASK_ID = 1 ] ||
	    srun -O -n2 sh -c "[ \$SLURM_PROCID = 0 ] || sbatch -Q -N2 -n2 -o inner.out inner"' --array=1-2
	finishes 0
	same '1 2 3' "$(sorted inner.out)"
}

a_shell_in_a_step_of_several_tasks_is_refused() {
	export SHELL=/bin/sh
	# At the end of its input, script would type a character, which the terminal may echo.
	mkfifo keys
	script -qc "srun -n1 --pty weft --slurm -j1 echo ::: 1 2" /dev/null <>keys | tr -d '\r' >out
	holds out '1 2'
	script -qc "srun -N2 --pty sh -c 'weft --slurm echo ::: 1 2'" /dev/null >out
	has out 'use salloc'
}

the_results_are_combined() {
	exits 1 salloc -Q -N3 weft --slurm --joblog log --ok-status 0,1 'exit {}' ::: 0 1 3 0
	has err "'3': failed: exit status 3"
	has err '4 jobs: 3 completed, 1 failed'
	gives 3 weft --status log --failed
}

a_sheet_sets_the_limits_on_every_node() {
	printf '%s\n' name,memory,seconds a,100M,60 b,bad,60 c,100M,0.1 d,1G,60 >sheet
	exits 1 salloc -Q -N2 weft --slurm --csv --header : -a sheet --memory '{memory}' --weight '{#}' \
	    --timeout '{seconds}' --total-memory 2G '[ {name} != c ] || sleep 60; echo {name}'
	same 'a d' "$(sorted out)"
	has err '4 jobs: 2 completed, 1 abandoned, 1 never started'
}

output_arrives_in_one_piece() {
	head -c 3000000 /dev/urandom >random
	salloc -Q -N3 --exclusive weft --slurm -N0 'cat random; cat random >&2' ::: 1 2 3 4 5 6 >out 2>err
	cat random random random random random random >expected
	cmp expected out
	cmp expected err
}

# The reader is slower than the cluster's EioTimeout.
a_slow_reader_gets_everything() {
	salloc -Q -N3 weft --slurm -N0 seq 100000 ::: 1 2 3 4 5 6 | { sleep 4; wc -l; } >count
	holds count 600000
}

a_long_list_reaches_every_node() {
	seq 300000 >list
	salloc -Q -N3 weft --slurm -X printf '%s\n' <list | sort -n | cmp - list
}

files_are_made_in_the_sandbox() {
	needs_sandbox
	mkdir in
	cp "$SOURCE"/man/*.7 in
	set -- --slurm --resume --allow-read '{}' --output 'made/{/}.gz' '! ls . 2>/dev/null && gzip <{}'
	gives '' salloc -Q -N2 weft "$@" ::: in/*
	rm made/weft.7.gz
	exits 0 salloc -Q -N3 weft -t "$@" ::: in/*
	same 1 "$(wc -l <err)"
	gzip -d made/*
	diff -r in made
}

has_rows() {
	[ "$(cat log/*of? 2>/dev/null | wc -l)" -ge "$1" ] || is_idle
}

has_finished() {
	weft --status log 2>/dev/null | grep -q "jobs: $1 completed"
}

# start_batch OPTION...: on two shares, jobs 1 to 8 finish, and two more wait for the file go.
# Those two exit 0 at SIGTERM, and each has a child in another session that ignores it.
start_batch() {
	seq 12 >list
	cat >task <<-END
		$AWAIT echo \$1 >>ran; echo \$1
		[ \$1 -gt 8 ] && [ ! -e go ] || exit 0
		trap 'exit 0' TERM
		setsid sh -c 'trap "" TERM; echo \$\$ | tee "on.\$SLURMD_NODENAME" >>pids
		    exec sleep 600' >/dev/null 2>&1 &
		await go
	END
	submit "$RESUME" "$@"
	eventually has_finished 8
	eventually has_lines pids 2
	sleep 0.5 # a shutdown takes back the jobs of its last quarter of a second
}

RESUME='weft --slurm -j1 --grace 1 --joblog log --resume -a list sh task'

leaves_no_process() {
	! pgrep 'weft|srun|sleep'
}

is_whole() {
	finishes 0
	same "$(sorted list)" "$(sorted seen)"
	same '1 2 3 4 5 6 7 8' "$(grep -x '[1-8]' ran | sorted)"
	gives '12 jobs: 12 completed' weft --status log
	eventually leaves_no_process
}

# finish_batch OPTION...
finish_batch() {
	eventually is_idle
	eventually leaves_no_process
	has_finished 8 || fail "$(weft --status log)"
	touch go
	submit "$RESUME" "$@"
	is_whole
}

scancel_loses_nothing() {
	start_batch --nodes=2
	weft --status log >status
	has status '2 shares are live'
	scancel "$job"
	finish_batch --nodes=3
}

scancel_of_an_array_loses_nothing() {
	start_batch --array=1-2 --output=seen.%a
	scancel "$job"
	eventually is_idle
	cat seen.? >seen
	finish_batch --nodes=3
}

sigkill_loses_nothing() {
	start_batch --nodes=2
	scancel --signal=KILL "$job"
	finish_batch --array=1-3
}

the_time_limit_loses_nothing() {
	start_batch --nodes=2 --time=10
	scontrol update JobId="$job" EndTime=now+2
	eventually is_idle
	has said 'DUE TO TIME LIMIT'
	finish_batch --nodes=1
}

# Slurm starts the script again by itself.
restart() {
	eventually has_lines pids 4
	for pid in $(head -n 2 pids); do
		eventually is_gone "$pid"
	done
	touch go
	is_whole
}

a_requeue_loses_nothing() {
	start_batch --nodes=2
	scontrol requeue "$job"
	restart
}

# lose_node NODE [PID...]: kills the line of processes from its slurmstepd down to the job, and these.
lose_node() {
	node=$1 pid=$(cat "on.$1") line=
	shift
	until [ "$pid" -le 1 ] || [ "$(cat "/proc/$pid/comm")" = slurmd ]; do
		line="$pid $line" pid=$(parent_of "$pid")
	done
	# shellcheck disable=SC2086
	kill -KILL "$@" $line 2>/dev/null || :
	scontrol update NodeName="$node" State=DOWN Reason=lost
	scontrol update NodeName="$node" State=RESUME
}

a_lost_node_requeues_the_job() {
	start_batch --nodes=2 --nodelist=n1,n2
	lose_node n2
	restart
}

the_first_node_may_be_lost() {
	start_batch --nodes=2 --nodelist=n1,n2 --no-requeue
	launcher=$(pgrep -P "$(pgrep -x slurm_script)")
	lose_node n1 "$(pgrep -P "$launcher")" "$launcher"
	finish_batch --nodes=2
}

the_others_outlast_a_lost_node() {
	start_batch --nodes=2 --nodelist=n1,n2 --no-kill
	lose_node n2
	touch go
	finishes 1
	has said '1 of 2 nodes did not finish'
	has_finished 10
	submit "$RESUME" --nodes=3
	is_whole
}

# Slurm's own messages go to the same file, as they do by default.
a_busy_batch_prints_each_job_once() {
	seq 3000 >list
	echo 'seq -f "$1.%g" 200' >task
	set -- 'weft --slurm --joblog log --resume -a list sh task' --error=seen
	for round in 2,TERM 3,KILL 1,TERM 3,TERM; do
		before=$(cat log/*of? 2>/dev/null | wc -l)
		submit "$@" --nodes="${round%,*}"
		eventually has_rows $((before + 300))
		if [ "${round#*,}" = KILL ]; then scancel --signal=KILL "$job"; else scancel "$job"; fi
		eventually is_idle
	done
	submit "$@" --nodes=2
	finishes 0
	same '600000 600000' "$(grep -c '^[0-9]' seen) $(grep -x '[0-9]*\.[0-9]*' seen | sort -u | wc -l)"
}

the_example_runs() {
	seq 10 >list
	job=$(sbatch --parsable "$SOURCE/examples/array-job.sh" list echo)
	finishes 0
	same "$(sorted list)" "$(sorted slurm-*.out)"
}

suite an_array_has_even_shares an_array_may_have_a_step_and_a_throttle \
    an_array_with_gaps_is_refused a_step_has_even_shares \
    a_script_reaches_its_nodes_through_one_srun any_shape_of_job_uses_all_its_cpus \
    each_task_of_an_array_may_have_nodes a_job_submitted_from_a_task_runs_all_its_items \
    a_shell_in_a_step_of_several_tasks_is_refused a_sheet_sets_the_limits_on_every_node \
    the_results_are_combined output_arrives_in_one_piece a_slow_reader_gets_everything \
    a_long_list_reaches_every_node files_are_made_in_the_sandbox scancel_loses_nothing \
    scancel_of_an_array_loses_nothing sigkill_loses_nothing the_time_limit_loses_nothing \
    a_requeue_loses_nothing a_lost_node_requeues_the_job the_first_node_may_be_lost \
    the_others_outlast_a_lost_node a_busy_batch_prints_each_job_once the_example_runs
