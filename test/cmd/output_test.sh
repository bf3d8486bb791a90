# When and in what order output appears, and what happens if it cannot be written.
. "$(dirname "$0")/common.sh"

# Job a begins first and ends last.
CROSSING="$AWAIT"' case {} in
a) echo a1; touch a1; await b2; echo a2 ;;
b) await a1; echo b1; echo b2 ;;
esac'

output_is_whole() {
	weft -j 2 --shell "$CROSSING" ::: a b >seen &
	eventually has_lines seen 2
	touch b2
	wait $!
	holds seen 'b1 b2 a1 a2'
}

order_is_kept_and_the_head_is_live() {
	for flags in '-k -j2' -j1 '-k -j2 --line-buffer'; do
		rm -f a1 b2 seen
		weft $flags --shell "$CROSSING" ::: a b >seen &
		eventually has_lines seen 1
		touch b2
		wait $!
		holds seen 'a1 a2 b1 b2'
	done
}

lines_or_bytes_come_at_once() {
	script="$AWAIT"' printf "{}\nhalf"; await go; echo'
	weft -j 2 --line-buffer --shell "$script" ::: a b >lines &
	by_line=$!
	weft -j 2 -u --shell "$script" ::: a >bytes &
	eventually has_lines lines 2
	eventually grep -q half bytes
	same 'a b' "$(sort lines | paste -s -d ' ' -)"
	touch go
	wait $by_line
	wait $!
}

long_lines_are_not_spliced() {
	script='for i in 1 2 3; do head -c 204800 /dev/zero | tr "\0" {}; echo; done'
	for flag in -r --line-buffer; do
		weft -j 8 $flag --shell "$script" ::: a b c d e f g h | cat >lines
		same '24 204800' "$(awk '{ print length }' lines | uniq -c | sed 's/^ *//')"
		same 0 "$(tr -s a-h <lines | grep -vc '^.$')"
	done
}

streams_stay_apart() {
	exits 1 weft -k --shell 'echo out{}; printf err{} >&2; exit {}' ::: 0 3
	holds out 'out0 out3'
	holds err "err0err3 weft: '3': failed: exit status 3 weft: 2 jobs: 1 completed, 1 failed"
}

tags_begin_every_line() {
	exits 0 weft -k --tag --shell 'printf "1\n2"; echo e >&2; : {}' ::: a "$(printf 'b\nc')" ::: x
	holds out "$(printf 'a x\t1 a x\t2 b\\nc x\t1 b\\nc x\t2')"
	holds err "$(printf 'a x\te b\\nc x\te')"
	exits 0 weft -k --tag sh -c echo ::: "$(printf '\302\2332J')" "$(printf '\302\251')"
	holds out "$(printf '\\302\\2332J\t \302\251\t')"
	exits 1 weft -u --tag --retries 2 --shell 'printf x; false' ::: a
	holds out "$(printf 'a\tx a\tx')"
	weft -j 2 --tag seq ::: 50000 | cut -f 1 | uniq -c >counts
	same '50000 50000' "$(sed 's/^ *//' counts)"
}

peak_kib() {
	awk '$1 == "VmHWM:" { print $2 }' "/proc/$1/status"
}

large_output_passes_through_small_memory() {
	seq 1000000 >part
	mkdir tmp
	mkfifo list
	script='for i in 1 2 3 4 5 6; do cat part; done; echo {}'
	TMPDIR=tmp weft -k -j 3 -a list --shell "$script" >all &
	exec 3>list
	printf 'a\nb\nc\n' >&3
	eventually sh -c '[ "$(tail -n 1 all)" = c ]'
	[ -n "${SANITIZE:-}" ] || [ "$(peak_kib $!)" -lt 32768 ]
	exec 3>&-
	wait $!
	for item in a b c; do cat part part part part part part; echo $item; done | cmp - all
	rmdir tmp
}

large_items_wait_their_turn_in_small_memory() {
	awk 'BEGIN { for (i = 1; i <= 400; i++) printf "%d-%0100000d\n", i, 0 }' >list
	weft -k -j 2 -a list --joblog log --shell "$AWAIT"' n={}; n=${n%%-*}
	    case $n in 1) await go ;; 400) touch last ;; esac; echo $n' >seen &
	eventually test -e last
	[ -n "${SANITIZE:-}" ] || [ "$(peak_kib $!)" -lt 32768 ]
	touch go
	wait $!
	seq 400 | cmp - seen
	sed 1d log | cut -f 12 | cmp - list
}

output_that_cannot_be_held_fails_the_run() {
	exits 2 env TMPDIR=missing weft -j 2 --joblog log head /dev/zero -c ::: 20M
	has err "'missing'"
	[ "$(logged 10)" != completed ]
}

a_full_disk_fails_the_run() {
	exits 2 sh -c 'weft --joblog log echo ::: a b c >/dev/full'
	has err 'standard output: No space left'
	same 4 "$(wc -l <log)"
	same 0 "$(grep -c completed log)"
	gives 'a b c' weft -k --joblog log --resume echo ::: a b c
	exits 2 sh -c 'weft echo ::: a >&-'
	exits 2 sh -c 'weft --dry-run echo ::: a >/dev/full'
	exits 2 sh -c 'weft sh -c "echo {} >&2" ::: a 2>/dev/full'
}

a_failure_whose_output_was_lost_runs_again() {
	set -- weft --joblog log --resume --shell 'echo {}; exit 1' ::: a
	"$@" >/dev/full 2>err || :
	same crashed:system "$(logged 10,11)"
	exits 1 "$@"
	holds out a
}

a_reader_that_leaves_ends_the_run_quietly() {
	many=$(seq 1000)
	{ timeout -s KILL 30 weft echo ::: $many ::: $many ::: $many ::: $many || echo $? >status; } | head -n 1
	holds status 141
	yes | { weft echo 2>err || echo $? >status; } | head -n 1 >out
	holds out y
	holds err ''
	holds status 141
}

a_slow_reader_times_no_job_out() {
	{ weft -j 1 --timeout $((1500 * STRETCH))ms head /dev/zero -c ::: 30M || echo failed >&2; } 2>err |
	    { sleep $((2 * STRETCH)); wc -c; } >out
	holds err ''
	holds out 31457280
}

a_stuck_reader_does_not_stop_a_signal() {
	mkfifo pipe
	exec 3<>pipe
	weft -j 1 -u --grace 1h --joblog log \
	    --shell 'head -c 1M /dev/zero; echo $$ >pid; yes' ::: a >pipe 2>&1 &
	eventually test -s pid
	kill -TERM $!
	ends 143 $!
	same abandoned "$(logged 10)"
	is_gone "$(cat pid)"
}

messages_escape_their_items() {
	printf 'a\033[2J\n\376\0it'\''s\0' | exits 1 weft -k0 false
	has err "weft: \$'a\\033[2J\\n\\376': failed: exit status 1"
	has err "weft: 'it'\\''s': failed"
	exits 1 env LC_ALL=C.UTF-8 weft false ::: 'é'
	has err "weft: 'é': failed"
}

the_bar_needs_a_terminal() {
	gives a weft --bar echo ::: a
}

suite output_is_whole order_is_kept_and_the_head_is_live lines_or_bytes_come_at_once \
    long_lines_are_not_spliced streams_stay_apart tags_begin_every_line \
    large_output_passes_through_small_memory output_that_cannot_be_held_fails_the_run \
    a_full_disk_fails_the_run a_reader_that_leaves_ends_the_run_quietly \
    a_slow_reader_times_no_job_out a_stuck_reader_does_not_stop_a_signal \
    messages_escape_their_items the_bar_needs_a_terminal \
    large_items_wait_their_turn_in_small_memory a_failure_whose_output_was_lost_runs_again
