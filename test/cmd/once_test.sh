# --once away from a terminal.  terminal_test.c has the rest.
. "$(dirname "$0")/common.sh"

# once_refuses TEXT ARGUMENT...
once_refuses() {
	text=$1
	shift
	exits 125 weft "$@"
	has err "$text"
}

the_streams_pass_through() {
	printf 'a\0b' >in
	exits 3 weft --once sh -c 'cat; printf said >&2; echo more >&3; exit 3' <in 3>third
	cmp in out
	holds err said
	holds third more
	{ weft --once sh -c 'read -r first' && cat; } >rest <<-END
		one
		two
	END
	holds rest two
}

there_are_no_items() {
	gives '{} {#} {1} ::: a' weft --once echo {} {#} {1} ::: a
	gives {} weft --once --env A={} printenv A
	gives 'a b' weft --once 'echo a; echo b | cat'
	gives 'touch made' weft --once --dry-run touch made
	[ ! -e made ]
}

the_status_is_as_from_timeout() {
	for status in 0 1 124 255; do
		exits $status weft --once sh -c "exit $status"
		holds err ''
	done
	exits 137 weft --once sh -c 'kill -KILL $$'
	has err 'signal 9'
	exits 124 weft --once --timeout 0.05 sleep 99
	has err 'timeout after 0.05s'
	exits 124 weft --once --deadline 0.05 sleep 99
	: >plain
	exits 126 weft --once ./plain
	exits 127 weft --once ./missing
	has err "cannot run './missing'"
}

what_is_for_a_batch_is_refused() {
	for option in -j2 -k --resume --joblog=log --output=file --weight=2 --pipe --csv --tag; do
		once_refuses 'cannot go with --once' --once $option touch made
	done
	once_refuses 'needs a command' --once
	once_refuses 'unknown' --nonsense --once touch made
	once_refuses 'expected a size' --memory {} --once touch made
	same 'err out' "$(echo *)"
}

a_timeout_leaves_no_process() {
	weft --once --timeout 2 sh -c 'setsid sh -c "echo \$\$ >pid; exec sleep 99" & sleep 99' &
	eventually test -s pid
	ends 124 $!
	is_gone "$(cat pid)"
}

leftovers_are_reported() {
	exits 0 weft --once --linger 0.05 sh -c 'sleep 99 & echo $! >pid'
	has err 'killed 1 leftover process'
	is_gone "$(cat pid)"
}

limits_cover_the_children() {
	exits 137 weft --once --cpu-time 0.05 sh -c '(while :; do :; done); :'
	has err 'CPU time limit'
	exits 137 weft --once --memory 60M --json record \
	    sh -c 'dd if=/dev/zero bs=200M count=1 iflag=fullblock status=none | sleep 99'
	has record '"limit":"memory"'
}

every_try_gets_the_same_input() {
	seq 100000 >in
	script='if [ -e tried ]; then cat; else touch tried; read -r first; exit 1; fi'
	exits 0 weft --once --retries 3 --json record sh -c "$script" <in
	cmp in out
	has record '"tries":2'
	rm tried
	seq 100000 | exits 0 weft --once --retries 3 sh -c "$script"
	cmp in out
}

named_statuses_apply() {
	exits 0 weft --once --ok-status 0,1 false
	exits 1 weft --once --ok-status 2 true
	exits 4 weft --once --retries 3 --retry-status 5 sh -c 'echo try; exit 4' </dev/null
	holds out try
	exits 5 weft --once --retries 3 --retry-status 5 sh -c 'echo try; exit 5' </dev/null
	holds out 'try try try'
}

signals_reach_the_job() {
	weft --once --retries 3 --grace 99 sh -c 'trap "echo usr1 >>got" USR1; trap "exit 9" HUP
	    echo up >>got; while :; do sleep 0.01; done' </dev/null &
	eventually has_lines got 1
	kill -USR1 $!
	eventually has_lines got 2
	kill -HUP $!
	ends 9 $!
	holds got 'up usr1'
}

the_job_ends_with_weft() {
	for pair in TERM=143 KILL=137; do
		rm -f pid
		weft --once sh -c 'echo $$ >pid; exec sleep 99' &
		eventually test -s pid
		kill -"${pair%=*}" $!
		ends "${pair#*=}" $!
		eventually is_gone "$(cat pid)"
	done
}

the_record_spares_the_input() {
	echo text >in
	once_refuses 'would overwrite the input' --once --json in cat <in
	holds in text
}

the_sandbox_applies() {
	needs_sandbox
	echo text >in
	gives text weft --once --sandbox cat <in
	gives text weft --once --allow-read in cat in
	exits 1 weft --once --sandbox --explain cat in
	has err 'to allow what was refused: --allow-read'
	exits 0 weft --once --sandbox sh -c 'echo said >/dev/stderr'
	holds err said
	weft --once --sandbox sh -c 'echo changed >/dev/stdin' <in 2>err || :
	holds in text
}

suite the_streams_pass_through there_are_no_items the_status_is_as_from_timeout \
    what_is_for_a_batch_is_refused a_timeout_leaves_no_process leftovers_are_reported \
    limits_cover_the_children every_try_gets_the_same_input named_statuses_apply \
    signals_reach_the_job the_job_ends_with_weft the_record_spares_the_input the_sandbox_applies
