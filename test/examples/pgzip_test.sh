#!/bin/sh
. "$(dirname "$0")/../support/suite.sh"

pgzip=$BUILD/examples/pgzip

need_pgzip() {
	[ -x "$pgzip" ] || skip 'zlib is not installed'
}

round_trip() {
	"$pgzip" 3 <"$1" >packed
	gzip -dc packed >unpacked
	cmp unpacked "$1"
}

a_real_tar_comes_back_whole() {
	need_pgzip
	tar -cf headers.tar -C /usr/include linux
	round_trip headers.tar
	[ "$(wc -c <packed)" -lt $(($(wc -c <headers.tar) / 2)) ]
}

sizes_around_a_block_come_back_whole() {
	need_pgzip
	for size in 0 1 1048576 1048577; do
		head -c $size /dev/urandom >input
		round_trip input
	done
}

# Descends from pgzip through the scope to a keeper, and from there to a worker.  That lives so
# briefly that no program may be started between finding it and killing it.
kill_a_worker() {
	scope=$(pgrep -P "$1") && keeper=$(pgrep -P "$scope") || return 1
	read -r worker _ <"/proc/$keeper/task/$keeper/children" || [ -n "$worker" ] || return 1
	kill -KILL "$worker"
}

has_complained() {
	kill_a_worker "$1" || true
	[ -s error ]
}

a_killed_worker_fails_the_run_and_the_output() {
	need_pgzip
	timeout 60 "$pgzip" 1 </dev/urandom >packed 2>error &
	eventually pgrep -P $! >caller
	eventually has_complained "$(cat caller)"
	wait $! && fail 'it succeeded'
	grep -q 'block [0-9]*: crashed: signal 9' error
	! gzip -t packed
}

trouble_with_input_or_output_is_loud() {
	need_pgzip
	"$pgzip" <. >packed 2>error && fail 'it read a directory'
	grep -q 'Is a directory' error
	"$pgzip" </dev/null >/dev/full 2>error && fail 'it wrote to a full device'
	grep -q 'No space left' error
}

suite a_real_tar_comes_back_whole sizes_around_a_block_come_back_whole \
    a_killed_worker_fails_the_run_and_the_output trouble_with_input_or_output_is_loud
