# When jobs may start: delays, load, memory, make's jobserver, signals and a full disk.
. "$(dirname "$0")/common.sh"

# Job X notes its start in the file started, and ends once there is a file go.X or go.
GATED='echo {} >>started; echo {}1; until [ -e go ] || [ -e go.{} ]; do sleep 0.01; done; echo {}2'

# asked PID: has weft say what is running, and prints how many are.
asked() {
	before=$(grep -c ' running, ' err) || :
	kill -USR1 "$1"
	eventually answered "$before"
	sed -n 's/^weft: \([0-9]*\) running, .*/\1/p' err | tail -n 1
}

answered() {
	[ "$(grep -c ' running, ' err)" -gt "$1" ]
}

# settles STARTS RUNNING: so many jobs have started, and so many run even after a few more looks.
settles() {
	eventually has_lines started "$1"
	sleep 0.3
	same "$1:$2" "$(wc -l <started):$(asked $!)"
}

# The least time between two lines of a file of times, in milliseconds.
least_gap() {
	sort -n "$1" | awk 'NR > 1 && (NR == 2 || $1 - last < least) { least = $1 - last }
	    { last = $1 } END { print least }'
}

needs_mounts() {
	unshare -rm mount -t tmpfs none . 2>/dev/null || skip 'no user and mount namespaces'
}

# Replaces its shell by a command that sees the files of proc/ and cgroups/ as the kernel's.
pretending() {
	exec unshare -rm sh -ec 'for name in meminfo stat; do mount --bind proc/$name /proc/$name; done
	    mount --bind proc/cgroup /proc/$$/cgroup; mount --bind cgroups /sys/fs/cgroup
	    exec "$@"' sh "$@"
}

# These write in place and at one length, so that weft never sees half a file.
set_available() {
	printf 'MemFree: 1 kB\nMemAvailable: %12d kB\n' $(($1 << 10)) 1<>proc/meminfo
}

set_busy() {
	printf 'procs_running %4d\nprocs_blocked %4d\n' $(($1 + 1)) "$2" 1<>proc/stat
}

make_machine() {
	needs_mounts
	mkdir proc cgroups
	echo 0::/ >proc/cgroup
	set_available 100000
	set_busy 0 0
	(pretending true) || skip 'cannot mount over /proc'
}

starts_are_spaced() {
	start=$(date +%s%3N)
	gives 'a b c' weft -k -j 3 --delay 0.2 echo ::: a b c
	[ $(($(date +%s%3N) - start)) -ge 395 ]
	gives a weft --delay 1h echo ::: a
	exits 1 weft --delay 1h --deadline 0.2 --joblog log true ::: a b
	same never-started:deadline "$(logged 10,11 | cut -d ' ' -f 2)"
}

the_wait_between_tries_grows() {
	exits 1 weft --retries 4 --shell 'date +%s%3N >>{}; false' ::: times
	awk 'NR > 1 && $1 - last < 99 * 2 ^ (NR - 2) { exit 1 } { last = $1 }' times
	same 4 "$(wc -l <times)"
}

a_job_keeps_its_slot_between_tries() {
	weft -j 2 --retries 2 --retry-delay 1h --joblog log --shell 'echo >>started; [ {} != a ]' \
	    ::: a b c 2>err &
	eventually has_lines log 3
	same 0 "$(asked $!)"
	has err "'a': waiting for try 2"
	kill -TERM $!
	ends 143 $!
	same 'abandoned completed completed' "$(logged 10)"
	exits 1 weft -j 1 --retries 2 --shell 'echo {} >>ran; false' ::: a b
	holds ran 'a a b b'
}

a_halt_takes_a_percentage_of_all_jobs() {
	seq 10 >list
	for case in soon,fail=25%:3 now,fail=30%:3 now,done=100%:10 now,fail=5%:1 40%:4; do
		exits 1 weft -j 1 -a list --halt "${case%:*}" --shell 'echo {}; false'
		same "${case#*:}" "$(wc -l <out)"
	done
	exits 0 weft -j 1 -a list --halt now,success=20% echo
	holds out '1 2'
	seq 50000 | exits 1 weft -j 1 --halt now,fail=0.01% --shell 'echo {}; false'
	holds out '1 2 3 4 5'
	{ echo 1; eventually test -e up; seq 2 4; } |
		exits 1 weft -j 1 --halt now,fail=50% --shell 'touch up; echo {}; false'
	holds out '1 2'
}

a_percentage_halts_where_parallel_does() {
	needs_parallel
	seq 10 >list
	for halt in soon,fail=25% now,fail=30% now,done=100% now,fail=5% 40%; do
		exits 1 weft -j 1 -a list --halt $halt --shell 'echo {}; false'
		parallel -j 1 -a list --halt $halt 'echo {}; false' >theirs || :
		cmp theirs out
	done
}

slots_follow_their_file() {
	echo 1 >slots
	weft -j slots --shell "$GATED" ::: a b c d e >out 2>err &
	settles 1 1
	echo 3 >slots
	settles 3 3
	echo many >slots
	eventually grep -q 'keeping 3' err
	echo 1 >slots
	touch go.a go.b
	eventually has_lines out 4
	settles 3 1
	touch go
	ends 0 $!
	same 10 "$(wc -l <out)"
	echo 2 3 >slots
	refuses 'a file that holds one' weft -j slots echo ::: a
}

sigusr1_names_what_runs() {
	weft -j 2 --shell "$GATED" ::: a b c d >out 2>err &
	touch go.a
	eventually has_lines out 2
	settles 3 2
	same "'b' 'c'" "$(sed -n 's/^weft: \(.*\): running for [0-9.]*s$/\1/p' err | paste -s -d ' ' -)"
	has err '2 running, 1 done, 0 of them failed'
	touch go
	ends 0 $!
}

# While nobody reads a's output, weft does not take in the outcomes of b and c.
sigusr1_leaves_out_jobs_that_ended_behind_a_slow_reader() {
	mkfifo pipe
	touch go.a go.b go.c
	weft -j 1 --shell "[ {} != a ] || head -c 4400000 /dev/zero; $GATED" ::: a b c d >pipe 2>err &
	pid=$!
	exec 3<pipe
	eventually has_lines started 4
	kill -USR1 $pid
	cat <&3 >/dev/null &
	eventually answered 0
	touch go
	ends 0 $pid
	has err '1 running, 3 done'
}

sigusr2_lets_jobs_finish() {
	for way in -k '--joblog log'; do
		rm -f go started
		weft -j 2 $way --shell "$GATED" ::: a b c d >out 2>err &
		eventually has_lines started 2
		kill -USR2 $!
		eventually grep -q 'starting no more jobs' err
		settles 2 2
		touch go
		ends 1 $!
		same 'a1 a2 b1 b2' "$(sort out | paste -s -d ' ' -)"
		has err '4 jobs: 2 completed, 2 never started'
	done
	mv out before
	weft -k --joblog log --resume --shell "$GATED" ::: a b c d >>before
	same 'c1 c2 d1 d2' "$(sed 1,4d before | paste -s -d ' ' -)"
}

# The eighth job sends the signal, and the one beside it waits until weft has answered.
after_sigusr2_none_starts() {
	seq 100 >list
	sh -c 'exec weft -j 2 -a list --env WEFT=$$ "$0"' 'echo {} >>started
	    [ {} != 8 ] || kill -USR2 $WEFT
	    [ {} -lt 7 ] || until [ -s err ]; do sleep 0.001; done' 2>err && fail 'it exited 0'
	same 8 "$(wc -l <started)"
	has err '100 jobs: 8 completed, 92 never started'
}

# Prints those of a process and its descendants that "pkill weft" would pick.
named_weft() {
	read -r name <"/proc/$1/comm" || return 0
	case $name in *weft*) echo "$1" ;; esac
	read -r children <"/proc/$1/task/$1/children" || :
	for child in $children; do named_weft "$child"; done
}

a_job_that_is_starting_is_not_taken_for_weft() {
	seq 1000 >items
	weft -j 4 touch :::: items 2>err &
	eventually test -e 1
	for round in $(seq 3000); do
		[ ! -e 900 ] || break
		kill -USR1 $(named_weft $! 2>/dev/null) 2>/dev/null || :
	done
	wait $!
}

# Opening the pipe returns once weft has opened it too, and weft then waits for the header.
both_signals_may_come_before_the_first_job() {
	mkfifo list
	weft --header : touch {name} :::: list 2>err &
	exec 3>list
	kill -USR1 $!
	kill -USR2 $!
	printf 'name\nstarted\n' >&3
	exec 3>&-
	ends 1 $!
	has err '0 running, 0 done'
	has err 'starting no more jobs'
	[ ! -e started ]
}

both_signals_may_go_to_all_of_wefts_processes() {
	weft -j 2 --joblog log --shell 'echo $PPID >>keepers;'"$GATED" ::: a b c >out 2>err &
	eventually has_lines started 2
	all="$(cat keepers) $(parent_of "$(head -n 1 keepers)") $!"
	# shellcheck disable=SC2086
	kill -USR1 $all && eventually grep -q '2 running' err && kill -USR2 $all
	eventually grep -q 'starting no more jobs' err
	touch go
	ends 1 $!
	same 'completed completed never-started' "$(logged 10)"
}

no_job_starts_under_load() {
	make_machine
	set_busy 2 1
	pretending weft -j 1 --load 3 --shell "$GATED" ::: a >out 2>err &
	sleep 0.5
	[ ! -e started ]
	set_busy 2 0
	touch go
	ends 0 $!
	holds out 'a1 a2'
}

# at_once MEGABYTES COUNT: with --memfree of that size, so many of three jobs start.
at_once() {
	rm -f go started
	pretending weft -j 3 --memfree "$1"M --shell "$GATED" ::: a b c >out 2>err &
	settles "$2" "$2"
	touch go
	ends 0 $!
}

one_job_runs_however_little_memory_there_is() {
	weft -j 3 --memfree 999999G --shell "$GATED" ::: a b c >out 2>err &
	settles 1 1
	touch go
	ends 0 $!
	holds out 'a1 a2 b1 b2 c1 c2'
}

young_jobs_are_expected_to_grow() {
	make_machine
	set_available 1001
	at_once 300 3
	rm go started
	pretending weft -j 3 --memfree 1000M --shell "date +%s%3N >>times; $GATED" ::: a b >out &
	eventually has_lines started 2
	touch go
	ends 0 $!
	[ "$(least_gap times)" -gt 1000 ]
}

# group DIRECTORY FILE=MEGABYTES...
group() {
	directory=cgroups/$1
	shift
	mkdir -p "$directory"
	for pair; do
		echo $((${pair#*=} << 20)) >"$directory/memory.${pair%=*}"
	done
}

the_limits_of_cgroups_count() {
	make_machine
	echo 0::/a/b >proc/cgroup
	group a/b current=10
	echo max >cgroups/a/b/memory.max
	for limit in high max; do
		rm -f cgroups/a/memory.*
		group a $limit=1000 current=950
		at_once 100 1
	done
	printf '%s\n' 'file 999999999' 'inactive_file 150000000' 'active_file 150000000' \
	    >cgroups/a/memory.stat
	at_once 100 3
	printf '%s\n' 5:cpu:/ 4:blkio,memory:/not/visible 0::/ >proc/cgroup
	group memory limit_in_bytes=1000 usage_in_bytes=950
	at_once 100 1
	echo 'total_inactive_file 300000000' >cgroups/memory/memory.stat
	at_once 100 3
}

the_youngest_job_gives_way() {
	make_machine
	pretending weft -k -j 3 --memfree 100M --joblog log --shell "$GATED" ::: a b c >out 2>err &
	settles 3 3
	set_available 60
	settles 3 3
	set_available 40
	eventually grep -q "'b': stopped for lack of memory" err
	has err "weft: 'c': stopped"
	set_available 100000
	settles 3 1
	touch go
	ends 0 $!
	holds out 'a1 a2 b1 b2 c1 c2'
	same 'completed:1 completed:1 completed:1' "$(logged 10,13)"
}

an_evicted_job_gets_its_block_again() {
	make_machine
	seq 2000 >in
	pretending weft -k -j 2 --memfree 100M --pipe --block 5K -a in \
	    --shell "$AWAIT"' cat; echo >>started; await go' >out 2>err &
	eventually has_lines started 2
	set_available 1
	eventually grep -q 'block 2: stopped' err
	touch go
	ends 0 $!
	cmp in out
}

# Plays a jobserver with the given tokens, on descriptors 3 and 4.
serve() {
	rm -f tokens go* started
	mkfifo tokens
	exec 3<>tokens 4>tokens
	printf %s "$1" >&4
}

tokens_left() {
	printf . >&4
	dd bs=99 count=1 <&3 2>/dev/null | fold -w 1 | sort | tr -d '.\n'
}

slots_come_from_the_jobserver() {
	for auth in auth=3,4 fds=3,4 "auth=fifo:$PWD/tokens"; do
		serve x
		MAKEFLAGS="s -j9 --jobserver-auth=8,9 --jobserver-$auth -- A=-j1" \
		    weft --shell "$GATED" ::: a b c d >out 2>err &
		settles 2 2
		printf y >&4
		settles 3 3
		touch go.a go.b go.c
		eventually has_lines out 6
		settles 4 1
		same xy "$(tokens_left)"
		touch go
		ends 0 $!
	done
}

tokens_go_back_however_weft_ends() {
	ulimit -c 0
	for signal in TERM HUP XCPU VTALRM ABRT RTMIN; do
		serve xy
		MAKEFLAGS='-j3 --jobserver-auth=3,4' weft --shell "$GATED" ::: a b c d >out 2>err &
		eventually has_lines started 3
		kill -$signal $!
		wait $! && fail "went on after $signal"
		same xy "$(tokens_left)"
	done
	serve xy
	MAKEFLAGS='-j3 --jobserver-auth=3,4' weft --shell 'echo; sleep {}' ::: 99 99 0 >/dev/full &
	ends 2 $!
	same xy "$(tokens_left)"
}

a_jobserver_is_not_always_meant() {
	script="$AWAIT"' touch {}; await a; await b'
	serve ''
	gives '' env MAKEFLAGS='-j2 --jobserver-auth=3,4' weft -j 2 --shell "$script" ::: a b
	echo text >file
	for auth in 5,6 7,8 -2,-2 fifo:file fifo:none; do
		gives 'a b' env MAKEFLAGS="-j2 --jobserver-auth=$auth" weft -k echo ::: a b 5<file 6>>file
	done
	holds file text
}

makes_under_weft_share_the_slots() {
	mkdir on
	printf '%s\n' 'all: ; +@weft $(MAKE) -s N={} sub ::: a b c d e f' 'sub: 1 2 3' \
	    '1 2 3: ; @mkdir on/$N$@; ls on | wc -l; sleep 0.05; rmdir on/$N$@' >Makefile
	exits 0 make -s -j3
	holds err ''
	same 18 "$(wc -l <out)"
	[ "$(sort -n out | tail -n 1)" -le 3 ]
}

# Replaces its shell by a command whose TMPDIR has room for a megabyte.
cramped() {
	mkdir -p tmp
	exec unshare -rm sh -ec 'mount -t tmpfs -o size=1M none tmp; TMPDIR=tmp exec "$@"' sh "$@"
}

a_full_disk_holds_jobs_back() {
	needs_mounts
	seq 40 >list
	script="$AWAIT"' echo >>started; [ {} != 1 ] || await go; seq {} 400000'
	cramped weft -k -j 2 -a list --retries 2 --shell "$script" >out 2>err &
	eventually has_lines started 4
	sleep 0.5
	[ "$(wc -l <started)" -lt 10 ]
	touch go
	ends 0 $!
	xargs -a list -I {} seq {} 400000 | cmp - out
}

# Together they print far more than may stand in for the disk in memory.
running_jobs_wait_for_room_on_the_disk() {
	needs_mounts
	cramped weft -k -j 4 --shell "$AWAIT"' echo >>started; [ {} != a ] || await go
	    yes {} | head -c 100M' ::: a b c d 2>err | cksum >sum &
	eventually has_lines started 4
	sleep 1
	touch go
	wait
	holds err ''
	for item in a b c d; do yes $item | head -c 100M; done | cksum | cmp - sum
	cramped weft -j 4 head /dev/zero -c ::: 40M 40M 40M 40M | wc -c >size
	holds size $((160 << 20))
}

a_full_disk_that_nothing_can_empty_ends_the_run() {
	needs_mounts
	cramped weft -j 2 head /dev/zero -c ::: 100M 100M >out 2>err &
	ends 2 $!
	has err 'No space left on device'
}

suite starts_are_spaced the_wait_between_tries_grows a_job_keeps_its_slot_between_tries \
    a_halt_takes_a_percentage_of_all_jobs a_percentage_halts_where_parallel_does \
    slots_follow_their_file sigusr1_names_what_runs \
    sigusr1_leaves_out_jobs_that_ended_behind_a_slow_reader \
    after_sigusr2_none_starts both_signals_may_come_before_the_first_job \
    both_signals_may_go_to_all_of_wefts_processes a_job_that_is_starting_is_not_taken_for_weft \
    sigusr2_lets_jobs_finish no_job_starts_under_load one_job_runs_however_little_memory_there_is \
    young_jobs_are_expected_to_grow the_limits_of_cgroups_count the_youngest_job_gives_way \
    an_evicted_job_gets_its_block_again slots_come_from_the_jobserver \
    tokens_go_back_however_weft_ends a_jobserver_is_not_always_meant \
    makes_under_weft_share_the_slots a_full_disk_holds_jobs_back \
    running_jobs_wait_for_room_on_the_disk \
    a_full_disk_that_nothing_can_empty_ends_the_run
