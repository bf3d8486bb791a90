# A batch that is interrupted and resumed prints what it would have printed in one go.
. "$(dirname "$0")/common.sh"

# Each job notes in ran that it got to its end.  Job b waits midway until there is a file go.
STEPS="$AWAIT"' printf {}:; [ {} != b ] || { echo $$ >pid; touch up; await go; }
    echo end; echo {} >>ran'
WHOLE='a:end b:end c:end d:end e:end'

# This replaces its shell, so that $! is weft.
steps() {
	exec weft --joblog log --resume "$@" --shell "$STEPS" ::: a b c d e
}

# With two slots, a sixth job starts only when weft has heard that the fifth has finished.
behind_b() {
	exec weft -k -j 2 --joblog log --resume "$@" --shell "$AWAIT"'
	    [ {} != f ] || { touch last; await go; exit; };'"$STEPS" ::: a b c d e f
}

stop_when() {
	eventually test -e "$1"
	kill -TERM $!
	ends 143 $!
}

ran_once() {
	same 'a b c d e' "$(sort ran | paste -s -d ' ' -)"
}

leaves_only_the_log() {
	same log "$(echo log*)"
}

a_stopped_job_leaves_nothing_in_a_file_or_a_pipe() {
	mkfifo pipe
	for way in 'steps -j 1' 'steps -j 3' 'steps -j 1 --tag'; do
		rm -f log* go up ran o
		cat pipe >p &
		reader=$!
		$way >>o 2>/dev/null &
		stop_when up
		rm up
		$way >pipe 2>/dev/null &
		stop_when up
		wait $reader
		cat p >>o
		touch go
		($way) >>o
		same "$WHOLE" "$(cut -f 2 o | sort | paste -s -d ' ' -)"
	done
}

waiting_output_is_kept_in_order() {
	behind_b >o 2>err &
	stop_when last
	holds o a:end
	has err 'the output of 3 finished jobs is kept'
	same 'completed:0 abandoned:0 completed:1 completed:1 completed:1 abandoned:0' "$(logged 10,16)"
	rm last
	behind_b >>o 2>err &
	stop_when last
	touch go
	(behind_b) 2>err | cat >>o
	holds o "$WHOLE"
	holds err ''
	ran_once
	leaves_only_the_log
	same 0 "$(cut -f 16 log | grep -c 1)"
}

messages_about_the_stop_go_too() {
	behind_b >>o 2>&1 &
	stop_when last
	has o 'the run was interrupted'
	touch go
	(behind_b) >>o 2>&1
	holds o "$WHOLE"
	leaves_only_the_log
}

what_others_wrote_stays() {
	behind_b >>o 2>&1 &
	stop_when last
	echo mine >>o
	cp o before
	touch go
	(behind_b) >>o 2>&1
	printf '%s:end\n' b c d e | cat before - | cmp - o
	echo mine >log.kept
	behind_b 2>err &
	ends 2 $!
	has err 'move that file away'
	holds log.kept mine
}

kept_output_that_is_missing_is_not_passed_over() {
	behind_b >o 2>err &
	stop_when last
	rm log.kept
	touch go
	behind_b >>o 2>err &
	ends 2 $!
	has err 'lacks output of finished jobs'
	awk -F '\t' '$16 != 1' log >rest
	mv rest log
	(behind_b) >>o
	holds o "$WHOLE"
}

a_halt_shows_its_result_and_a_resume_puts_it_in_place() {
	set -- -k -j 2 --joblog log --resume --shell "$STEPS" ::: b c
	weft --halt now,success=1 "$@" >o
	holds o c:end
	touch go
	weft "$@" >>o
	holds o 'b:end c:end'
	holds ran 'c b'
}

# Job c wins a race against b, and prints to both streams.
halted() {
	weft -k -j 2 --joblog log --resume "$@" --shell "$STEPS"'; echo w{} >&2' ::: b c
}

a_resume_leaves_the_result_of_a_halt_in_other_files() {
	for way in '>p 2>q' '2>q | cat >p' '>p 2>>o'; do
		rm -f log* go
		halted --halt now,success=1 >o 2>e
		cp e before
		touch go
		eval "halted $way"
		same c:end "$(head -n 1 o)"
		cmp before e
		holds p 'b:end c:end'
	done
	has q "/o' is printed again"
}

the_result_of_a_halt_may_be_removed() {
	for way in '2>/dev/null' '2>>e'; do
		rm -f log* go
		halted --halt now,success=1 >o 2>e
		rm e
		touch go
		eval "halted >>o $way"
		holds o 'b:end c:end'
	done
	holds e 'wb wc'
}

a_refusal_cuts_neither_file() {
	halted --halt now,success=1 >o 2>e
	echo mine >>e
	touch go
	halted >>o 2>>e && fail 'went on'
	has e 'has changed'
	holds o c:end
}

# The jobs all end while weft is stopped, so that it hears of two of them after the winner.
losers_of_a_race_that_finished_do_not_run_again() {
	for order in -k -r; do
		rm -f log* go ran pids
		set -- $order -j 3 --joblog log --resume --shell "$AWAIT"'
		    echo $$ >>pids; await go; echo {}; echo {} >>ran' ::: a b c
		weft --halt now,success=1 "$@" >o 2>err &
		eventually has_lines pids 3
		kill -STOP $!
		touch go
		for pid in $(cat pids); do
			eventually is_gone "$pid"
		done
		kill -CONT $!
		ends 0 $!
		same 1 "$(wc -l <o)"
		weft "$@" >>o
		[ $order = -k ] || sort -o o o
		holds o 'a b c'
		same 3 "$(wc -l <ran)"
		leaves_only_the_log
	done
}

a_daemon_does_not_keep_its_job_from_finishing() {
	echo 'trap "touch dismissed" TERM; touch up; for i in $(seq 999); do sleep 0.1; done' >daemon
	weft --grace 1 --joblog log --shell "$AWAIT"' setsid sh {} & await up' ::: daemon 2>err &
	eventually test -e dismissed
	kill -TERM $! || :
	wait $! || :
	same completed "$(logged 10)"
}

a_reader_that_leaves_costs_no_part_of_a_job() {
	set -- weft --joblog log --resume --shell 'seq {}; echo >>ran' ::: 300000
	"$@" | head -n 1 >first
	"$@" >o
	seq 300000 | cmp - o
	same 1 "$(wc -l <ran)"
}

large_output_goes_straight_to_its_file() {
	set -- env TMPDIR=/none weft -j 1 --joblog log --resume --shell "$AWAIT"'
	    seq {}; touch up; await go' ::: 3000000
	echo mine >o
	"$@" >>o 2>e &
	stop_when up
	holds o mine
	has e 'abandoned: the run was interrupted'
	rm up
	"$@" >>o 2>>e &
	eventually test -e up
	kill -KILL $!
	wait $! || :
	touch go
	"$@" >>o 2>>e
	{ echo mine; seq 3000000; } | cmp - o
	holds e ''
}

groups_and_equal_items_keep_their_places() {
	script="$AWAIT"' case {#} in 1) await go ;; 3) touch last; await go ;; esac; echo {#} {}'
	set -- weft -k -j 2 -X -n 2 --joblog log --resume --shell "$script" ::: a b c a b d
	"$@" >o 2>err &
	stop_when last
	touch go
	"$@" >>o
	holds o '1 a b 2 c a 3 b d'
	gives '4 e' "$@" e
}

a_rerun_out_of_order_is_announced() {
	set -- weft -k --joblog log --resume-failed --shell 'echo {}; [ -e go ] || [ {} = b ]' ::: a b
	exits 1 "$@"
	touch go
	exits 0 "$@"
	has err '-k cannot put the output of jobs that run again in its place'
}

an_equal_item_out_of_order_is_announced() {
	printf '#!/bin/sh\nchmod +x x; basename "$0"\n' | tee x >y
	chmod +x y
	set -- weft -k -j 1 --joblog log --resume ./{} ::: x y x
	exits 1 "$@"
	"$@" >>out 2>err
	has err '-k cannot put'
	same 'never-started:1 completed:1 completed:1 completed:2' "$(logged 10,17)"
}

a_stalled_reader_costs_no_finished_job() {
	mkfifo pipe
	exec 3<>pipe
	set -- weft -j 1 --joblog log --resume --shell "$AWAIT"'
	    [ {} != 0 ] || { touch last; await go; }; seq {}; echo {} >>ran' ::: 90000 80000 0
	"$@" >pipe 2>err &
	stop_when last
	exec 4<pipe 3>&-
	touch go
	{ cat <&4; "$@"; } >o
	{ seq 90000; seq 80000; } | cmp - o
	holds ran '90000 80000 0'
}

# limited BLOCKS COMMAND...
limited() {
	(ulimit -S -f "$1" && shift && exec "$@")
}

a_full_output_file_costs_no_finished_job() {
	seq 200000 >in
	set -- weft -k -j 2 --pipe --block 64K -a in --joblog log --resume --shell 'gzip -n; echo {#} >>ran'
	limited 700 "$@" >o 2>err && fail 'the limit was not reached'
	has err 'standard output: File too large'
	gzip -t o
	finished=$(awk -F '\t' '$10 == "completed" { print $1 }' log)
	cut -f 16 log | grep -qx 1
	"$@" >>o
	gzip -dc o | cmp - in
	for job in $finished; do
		same 1 "$(grep -cx "$job" ran)"
	done
	leaves_only_the_log
}

any_limit_on_files_is_survived() {
	seq 60 >list
	set -- weft -k -j 3 -a list --joblog log --resume --shell 'seq {}0; seq {} >&2'
	"$@" >whole 2>&1
	rm log
	for blocks in 1 2 3 4 6 9 13 20 30 50 90; do
		limited $blocks "$@" >>o 2>&1 || :
	done
	"$@" >>o 2>&1
	cmp whole o
}

# Leaves o with a line, and then a part of the output of a job that weft was writing when killed.
tear() {
	until [ -s o ] && [ "$(wc -c <o)" -gt 5 ] && [ "$(wc -l <log)" = 1 ]; do
		rm -f log*
		echo mine >o
		weft --joblog log cat ::: big >>o &
		until [ "$(wc -c <o)" -gt 5 ]; do :; done
		kill -KILL $! || :
		wait $! || :
	done
}

a_torn_file_is_cut_only_if_it_is_as_weft_left_it() {
	seq 6000000 >big
	set -- weft --joblog log --resume cat ::: big
	tear
	mkdir torn
	cp o log log.undo torn
	for change in 'echo more >>o' 'printf X | dd of=o bs=1 seek=5 conv=notrunc' \
	    'mv o o.1; : >o' 'sed -i 1d o'; do
		cp torn/* .
		eval "$change"
		cp o before
		"$@" >>o 2>err && fail "went on after $change"
		has err 'after its first 5 bytes'
		cmp before o
	done
	cp torn/* .
	"$@" | cmp - big
	holds o mine
	cd torn
	ln ../big .
	"$@" >>o
	echo mine | cat - big | cmp - o
}

# Job a exits 0 on SIGTERM, b has long finished behind it, and c runs on.
trapping() {
	exec weft -k -j 2 --joblog log --resume --shell "$AWAIT"' echo {}1; case {} in
	    a) trap "exit 0" TERM; echo $$ >a; await go ;;
	    c) sleep 0.6; echo $PPID >keeper; await go ;;
	    esac; echo {}2; echo {} >>ran' ::: a b c
}

# Signals job a, and once it is logged the given processes.  Fails if that was too slow to count.
signal_in_turn() {
	rm -f log* a keeper ran
	trapping >o 2>err &
	eventually test -s keeper
	scope=$(parent_of "$(cat keeper)") weft=$! job=$(cat a)
	read_clock
	start=$now
	kill -TERM "$job"
	until { read -r _ && read -r _ && read -r _; } <log; do :; done
	for process; do
		eval "kill -TERM \$$process" || :
	done
	read_clock
	wait $weft || :
	[ $((now - start)) -lt 12 ]
}

a_signal_to_every_process_takes_back_what_just_ended() {
	for order in 'weft scope' 'scope weft'; do
		rm -f go
		attempts=0
		until signal_in_turn $order; do
			[ $((attempts += 1)) -lt 30 ] || skip 'this machine cannot send them soon enough'
		done
		holds o ''
		same 'abandoned completed' "$(logged 10 | cut -d ' ' -f 1,2)"
		touch go
		(trapping) >>o
		holds o 'a1 a2 b1 b2 c1 c2'
		same 1 "$(grep -c b ran)"
	done
}

# Nothing is left to keep weft busy once the job has answered.  Fails if the signals came too far
# apart to count, or if the scope had gone before the job could answer.
signal_the_last_job_first() {
	rm -f log* job json o
	weft --joblog log --json json "$AWAIT"' trap "exit 0" TERM; echo half; sleep 0.1
	    echo $$ $PPID >job; await {}' ::: go >o 2>err &
	eventually test -s job
	read -r job keeper <job
	scope=$(parent_of "$keeper")
	read_clock
	start=$now
	kill "$job"
	sleep 0.007
	kill $! "$scope" || :
	read_clock
	wait $! || :
	[ $((now - start)) -lt 2 ] && [ "$(logged 11)" != scope-lost ]
}

a_shutdown_takes_back_the_last_job_too() {
	attempts=0
	until signal_the_last_job_first; do
		[ $((attempts += 1)) -lt 30 ] || skip 'this machine cannot send them soon enough'
	done
	same abandoned "$(logged 10)"
	holds o ''
	same '"kind":"abandoned"' "$(grep -o '"kind":"[a-z]*"' json)"
}

an_emptied_file_stops_the_resume() {
	for way in '>o' '>>o' '| cat'; do
		rm -f log* up go ran
		steps -j 1 >o 2>err &
		eventually test -e up
		[ "$way" = '>o' ] && kill -KILL $! || kill $!
		wait $! || :
		eventually is_gone "$(cat pid)" # it outlives a killed weft for a moment
		touch go
		[ "$way" = '>o' ] || mv o moved
		eval "(steps) 2>err $way" || :
		has err "/o' has lost the output"
		has err "log.printed' to go on"
		holds ran a
	done
	(export SLURM_JOB_ID=1 && steps) 2>err >o || :
	has err open-mode=append
	(steps -j 1) >>moved
	holds moved "$WHOLE"
	leaves_only_the_log
	rm log go up
	steps -j 1 >o 2>err &
	stop_when up
	touch go
	rm log.printed
	(steps -j 1) >o
	holds o 'b:end c:end d:end e:end'
}

a_signal_to_weft_alone_takes_nothing_back() {
	signal_in_turn weft || :
	same 'completed completed abandoned' "$(logged 10)"
	holds o 'a1 b1 b2'
}

# harass SEED COMMAND...: stops it at random moments, with its output appended to o and to $errors,
# until it succeeds.  The moments grow later, so that a slow machine gets there too.
harass() {
	awk -v seed="$1" 'BEGIN { srand(seed); for (i = 1; i <= 400; i++)
	    printf "%s %.4f\n", rand() < 0.75 ? "KILL" : "TERM", rand() * (0.03 + i * i / 20000) }' >moments
	shift
	while read -r signal delay; do
		${BETWEEN:-}
		# LeakSanitizer writes a complaint if the process is killed during its last check.
		ASAN_OPTIONS=${ASAN_OPTIONS:-}:detect_leaks=0 "$@" >>o 2>>"$errors" &
		sleep "$delay"
		kill -"$signal" $! 2>/dev/null || :
		status=0
		wait $! 2>/dev/null || status=$?
		case $status in 0) return ;; 137 | 143) ;; *) fail "status $status: $(tail "$errors")" ;; esac
	done <moments
	fail 'it never got to the end'
}

# Without -k, word of a stop may have come before the output of a job that still finished.
sorted_output() {
	grep -v '^weft: ' | sort
}

# survives_kills OPTION...
survives_kills() {
	for errors in o e; do
		rm -f log* o e
		set -- --joblog log --resume "$@"
		weft "$@" >>o 2>>$errors
		cat o $errors | $ARRANGE >whole
		rm -f log o e
		harass "$((seed += 1))" weft "$@"
		cat o $errors | $ARRANGE | cmp - whole || fail "seed $seed: $*"
		shift 3
	done
}

kills_at_random_moments_change_no_byte() {
	seed=${SEED:-1} ARRANGE=cat
	seq 60 >list
	seq 300000 >in
	script='case {} in *7) sleep 0.01 ;; esac; printf {}:; head -c $(($1 % 5 * 70000)) in; echo e{} >&2'
	survives_kills -k -j 3 -a list --shell "$script"
	survives_kills -j 1 -a list --retries 2 --shell "$script"
	survives_kills -k -j 2 --shell 'cat in; echo {} >&2' ::: a b c d e f
	survives_kills -k -j 2 --pipe --block 32K -a in gzip -n
	survives_kills -k -j 4 -X -a list --tag --shell 'sleep 0.02; echo {#} {}'
	ARRANGE=sorted_output
	survives_kills -j 4 -a list --tag --shell 'seq {}00; echo e >&2'
}

# Adds one of seven items at each end of the list, up to 90 in all.
grow() {
	size=$(wc -l <list)
	[ "$size" -lt 90 ] || return 0
	{ [ -z "$IN_FRONT" ] || echo $((size % 7)); cat list; echo $((size % 5)); } >grown
	mv grown list
}

# records_survive OPTION...: the JSON then has each occurrence of each item as completed just once.
records_survive() {
	rm -rf log* o e r r.csv files json
	seq 50 | awk '{ print $1 % 7 }' >list
	harass "$((seed += 1))" weft -j 3 -a list --joblog log --resume --json json "$@"
	awk '{ print $1, ++seen[$1] }' list | sort >expected
	jq -r 'select(.kind == "completed") | "\(.values[0]) \(.occurrence)"' json | sort |
	    cmp - expected || fail "seed $seed: $*"
	same "$(wc -l <list) jobs: $(wc -l <list) completed" "$(weft --status log)"
	leaves_only_the_log
	sort list >sorted
}

kills_at_random_moments_change_no_record() {
	command -v jq >/dev/null || skip 'no jq'
	seed=${SEED:-1} errors=e BETWEEN=grow IN_FRONT=yes
	seq 30000 >in
	records_survive 'sleep 0.00{}; echo {}'
	sort o | cmp - sorted
	for path in r 'r/{}/'; do
		records_survive --results "$path" 'echo {}; sleep 0.00{}; echo e >&2'
		find r -name stdout -exec cat {} + | sort | cmp - sorted
		same "$(wc -l <list) 0" "$(find r -name status | wc -l) $(find r -name '*~' | wc -l)"
	done
	records_survive --results r.csv 'echo item {}; cat in'
	sed -n 's/.*,"item //p' r.csv | sort | cmp - sorted
	same $((1 + $(wc -l <list) * 30002)) "$(wc -l <r.csv)"
	IN_FRONT=
	records_survive -k --output 'files/{}/{#}' 'echo {}; cat in >{out}'
	cmp list o
	same "$(cksum <in) $(wc -l <list)" \
	    "$(find files -type f -exec cksum {} + | cut -d ' ' -f 1,2 | uniq -c | awk '{ print $2, $3, $1 }')"
	records_survive --output 'files/{#}' --results r.csv echo
	seq "$(wc -l <list)" | sed 's|^|files/|' | xargs cat | cmp - list
	same "$(wc -l <list)" "$(find files -mindepth 1 | wc -l)"
	same $((1 + $(wc -l <list) * 2)) "$(wc -l <r.csv)"
}

suite a_stopped_job_leaves_nothing_in_a_file_or_a_pipe waiting_output_is_kept_in_order \
    messages_about_the_stop_go_too what_others_wrote_stays \
    kept_output_that_is_missing_is_not_passed_over \
    a_halt_shows_its_result_and_a_resume_puts_it_in_place groups_and_equal_items_keep_their_places \
    a_rerun_out_of_order_is_announced a_stalled_reader_costs_no_finished_job \
    an_equal_item_out_of_order_is_announced a_shutdown_takes_back_the_last_job_too \
    an_emptied_file_stops_the_resume kills_at_random_moments_change_no_record \
    a_full_output_file_costs_no_finished_job any_limit_on_files_is_survived \
    a_torn_file_is_cut_only_if_it_is_as_weft_left_it \
    a_signal_to_every_process_takes_back_what_just_ended a_signal_to_weft_alone_takes_nothing_back \
    a_resume_leaves_the_result_of_a_halt_in_other_files the_result_of_a_halt_may_be_removed \
    a_refusal_cuts_neither_file losers_of_a_race_that_finished_do_not_run_again \
    a_daemon_does_not_keep_its_job_from_finishing a_reader_that_leaves_costs_no_part_of_a_job \
    large_output_goes_straight_to_its_file kills_at_random_moments_change_no_byte
