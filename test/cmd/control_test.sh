# Slots, time limits, retries, halts and signals.
. "$(dirname "$0")/common.sh"

slots_are_reached_and_kept() {
	script="$AWAIT"' [ {} != 3 ] || { await on/1; await on/2; }
	    mkdir on/{}; ls on | wc -l; [ {} != 3 ] || touch full; await full; rmdir on/{}'
	mkdir on
	seq 12 | weft -j 3 --shell "$script" >counts
	same 3 "$(sort -n counts | tail -n 1)"
}

default_slots() {
	env "$@" weft --features | sed -n 's/^slots: //p'
}

default_slots_follow_the_allocation() {
	same 1 "$(default_slots SLURM_CPUS_PER_TASK=1 SLURM_CPUS_ON_NODE=64 SLURM_STEP_ID=0)"
	same "$(default_slots)" "$(default_slots SLURM_CPUS_PER_TASK=1 SLURM_CPUS_ON_NODE=9999)"
	same "$(default_slots)" \
	    "$(default_slots SLURM_CPUS_PER_TASK=1 SLURM_CPUS_ON_NODE=9999 SLURM_STEP_ID=4294967290)"
	same 1 "$(default_slots SLURM_CPUS_ON_NODE=1 SLURM_STEP_ID=0)"
	same 1 "$(default_slots SLURM_CPUS_ON_NODE=1)"
	same "$(default_slots)" "$(default_slots SLURM_CPUS_PER_TASK=9999)"
	cpu=$(awk -F '[\t,-]' '$1 == "Cpus_allowed_list:" { print $2 }' /proc/self/status)
	same 1 "$(default_slots taskset -c "$cpu")"
	for case in 300%=3 +1=2 -5=1; do
		seq 9 | SLURM_CPUS_PER_TASK=1 weft -j "${case%=*}" --dry-run echo {%} | sort >slots
		same "echo ${case#*=}" "$(tail -n 1 slots)"
	done
}

every_kind_is_reported() {
	exits 1 weft -k -j 4 --timeout "${STRETCH}s" --joblog log sh -c 'exec $0' ::: true false 'sleep 99' ./none
	has err "'false': failed: exit status 1"
	has err "'sleep 99': abandoned: timeout after ${STRETCH}s"
	exits 1 weft --shell 'kill -{} $$' ::: KILL
	holds err "weft: 'KILL': crashed: signal 9 (Killed) weft: 1 job: 0 completed, 1 crashed"
	same '0:completed:returned 1:failed:returned -1:abandoned:timeout 127:failed:returned' \
	    "$(logged 7,10,11)"
}

a_stopped_job_gets_its_grace() {
	script='trap "echo tidied; exit 0" TERM; echo >ready; sleep 99 & wait; : {}'
	for case in 99=tidied 0=; do
		rm -f ready
		weft --grace "${case%=*}" --shell "$script" ::: a >out 2>err &
		eventually test -s ready
		kill -TERM $!
		ends 143 $!
		holds out "${case#*=}"
		has err '1 job: 0 completed, 1 abandoned'
	done
}

a_deadline_accounts_for_all() {
	exits 1 weft -j 1 --deadline 500ms --joblog log sleep ::: 99 98 97
	same 'abandoned:deadline never-started:deadline never-started:deadline' "$(logged 10,11)"
	has err "'97': never started: the deadline passed"
	has err '3 jobs: 0 completed, 1 abandoned, 2 never started'
	exits 1 weft --deadline 0 touch ::: x
	[ ! -e x ]
}

a_deadline_ends_an_idle_input() {
	mkfifo list
	exec 3<>list
	exits 1 weft --deadline 0.1 -a list echo
	has err 'not read to its end'
}

retries_show_the_last_try() {
	script='echo >>{}; n=$(wc -l <{}); echo {}$n; [ {}$n = a2 ]'
	exits 1 weft -j 1 --retries 3 --joblog log --shell "$script" ::: a b
	holds out 'a2 b3'
	has err "'b': failed: exit status 1 (try 3)"
	same 'completed failed' "$(logged 10)"
	echo text | gives text weft --pipe --retries 2 --shell 'cat; ! mkdir once 2>/dev/null'
}

halting_now_shows_the_failure_behind_a_slow_job() {
	script="$AWAIT"' case {} in slow) touch up; sleep 99 ;;
	    bad) await up; echo why; exit 3 ;; *) touch ran ;; esac'
	exits 1 weft -k -j 2 --halt now,fail=1 --joblog log --shell "$script" ::: slow bad c d
	holds out why
	same 'abandoned:sibling failed:returned never-started:sibling never-started:sibling' \
	    "$(logged 10,11)"
	has err "'d': never started: the run was halted"
	has err '4 jobs: 0 completed, 1 failed, 1 abandoned, 2 never started'
	[ ! -e ran ]
}

halting_soon_lets_jobs_finish() {
	script='[ {} = slow ] && until cut -f 10 log | grep -q never; do sleep 0.01; done'
	exits 1 weft -j 2 --halt soon,fail=2 --joblog log --shell "$script" ::: slow a b c
	same 'completed failed failed never-started' "$(logged 10)"
}

a_race_shows_only_its_winner() {
	script="$AWAIT"' echo {}; case {} in slow) touch up; sleep 99 ;;
	    bad) exit 1 ;; *) await up ;; esac'
	exits 0 weft -j 2 --halt now,success=1 --shell "$script" ::: slow bad good late
	holds out 'bad good'
	exits 0 weft -j 8 --halt now,done=1 echo ::: a a a a a a a a
	holds out a
	exits 1 weft -j 2 --halt now,done=1 --shell "$script" ::: slow bad
	exits 1 weft --halt now,success=1 false ::: a b
}

a_halt_ends_an_endless_input() {
	yes | exits 1 weft --halt now,fail=1 false
	has err 'not read to its end'
	has err 'more that did not get to finish'
}

background_jobs_are_waited_for() {
	weft --shell "$AWAIT"' (await go; echo late {}) &' ::: a >out 2>err &
	eventually grep -q "'a': has exited; waiting for its background" err
	touch go
	wait $!
	holds out 'late a'
}

leftovers_are_killed_and_reported() {
	exits 0 weft --linger 50ms --shell 'sleep 99 & echo $! >{}' ::: pid
	holds err "weft: 'pid': killed 1 leftover process"
	is_gone "$(cat pid)"
}

killing_weft_leaves_nothing() {
	weft -j 2 --shell 'setsid sleep 99 & echo $! >>pids; echo $$ >>pids; exec sleep' ::: 99 99 99 &
	eventually has_lines pids 4
	kill -KILL $!
	for pid in $(cat pids); do
		eventually is_gone "$pid"
	done
}

a_lost_scope_is_accounted_for() {
	weft -j 1 --joblog log --shell 'echo $PPID >keeper; exec sleep' ::: 99 98 2>err &
	eventually test -s keeper
	kill -KILL "$(parent_of "$(cat keeper)")"
	ends 1 $!
	same 'crashed:scope-lost never-started:scope-lost' "$(logged 10,11)"
}

a_shutdown_is_no_failure_of_the_job() {
	weft --joblog log --shell 'echo $$ >pid; exec sleep' ::: 99 2>err &
	eventually test -s pid
	kill -STOP $!
	eventually grep -q '^State:.T' /proc/$!/status
	kill -TERM $! "$(cat pid)"
	eventually test ! -e "/proc/$(cat pid)"
	kill -CONT $!
	ends 143 $!
	same abandoned:cancelled "$(logged 10,11)"
}

an_interrupted_background_job_is_unfinished() {
	weft --joblog log --shell 'echo $$ >pid; sleep {} &' ::: 99 2>err &
	eventually test -s pid
	eventually test ! -e "/proc/$(cat pid)"
	kill -TERM $!
	ends 143 $!
	same abandoned:cancelled "$(logged 10,11)"
}

a_background_job_that_runs_out_of_time_is_not_completed() {
	exits 1 weft --timeout 1 --joblog log --shell 'sleep {} &' ::: 99
	same abandoned:timeout "$(logged 10,11)"
	rm log
	exits 1 weft -j 2 --halt soon,fail=1 --deadline 1 --joblog log \
	    --shell '[ {} != bad ] || exit 1; sleep {} &' ::: 99 bad
	same 'abandoned:deadline failed:returned' "$(logged 10,11)"
}

leftovers_past_their_linger_are_no_timeout() {
	script='trap "" TERM; sleep {} & :'
	limit=$STRETCH
	exits 0 weft --linger 10ms --timeout "$limit" --grace $((limit + 1)) --joblog log \
	    --shell "$script" ::: 99
	same completed:returned "$(logged 10,11)"
}

a_job_whose_keeper_was_killed_is_tried_again() {
	gives a weft --retries 2 --joblog log \
	    --shell 'if mkdir once 2>/dev/null; then kill -KILL $PPID; sleep 99; fi; echo {}' ::: a
	same completed:2 "$(logged 10,13)"
}

a_deadline_does_not_wait_for_a_stalled_reader() {
	mkfifo pipe
	exec 3<>pipe
	for command in yes 'head /dev/zero -c'; do
		timeout -s KILL 30 weft --deadline 0.3 $command ::: 1M >pipe 2>err &
		ends 1 $!
		has err '1 job: 0 completed'
	done
	timeout -s KILL 30 weft --deadline 0.3 false ::: a 2>pipe &
	ends 1 $!
}

a_refused_item_fails_alone() {
	exits 1 weft -k -j 1 -X --shell 'echo {}; : $(({}))' ::: 1 'x[$(touch hit)]' 3
	holds out '1 3'
	has err '3 jobs: 2 completed, 1 never started'
	printf '%s\n' a,b '"c,d"' e,f g,h >list
	exits 1 weft -k -j 1 -X --colsep , -a list echo
	holds out 'a b e f g h'
	exits 1 weft -k -n 2 --colsep , -a list echo
	holds out 'e f g h'
}

a_program_that_cannot_be_run_says_why() {
	printf '#!/no/such/shell\n' >script
	chmod +x script
	exits 1 weft ./script ::: a
	has err "cannot run './script': its interpreter /no/such/shell is missing"
}

nohup_is_honoured() {
	nohup weft --shell "$AWAIT"' touch up; await go; echo {}' ::: a >out 2>err &
	eventually test -e up
	kill -HUP $!
	touch go
	ends 0 $!
	holds out a
}

suite slots_are_reached_and_kept default_slots_follow_the_allocation every_kind_is_reported \
    a_stopped_job_gets_its_grace a_deadline_accounts_for_all a_deadline_ends_an_idle_input \
    retries_show_the_last_try halting_now_shows_the_failure_behind_a_slow_job \
    halting_soon_lets_jobs_finish a_race_shows_only_its_winner a_halt_ends_an_endless_input \
    background_jobs_are_waited_for leftovers_are_killed_and_reported killing_weft_leaves_nothing \
    a_lost_scope_is_accounted_for a_shutdown_is_no_failure_of_the_job \
    an_interrupted_background_job_is_unfinished \
    a_background_job_that_runs_out_of_time_is_not_completed nohup_is_honoured \
    leftovers_past_their_linger_are_no_timeout a_job_whose_keeper_was_killed_is_tried_again \
    a_deadline_does_not_wait_for_a_stalled_reader a_refused_item_fails_alone \
    a_program_that_cannot_be_run_says_why
