#!/bin/sh
. "$(dirname "$0")/../support/suite.sh"

agrees_with_cksum() {
	"$BUILD/examples/checksums" "$1" >ours 2>account || fail "$(cat account)"
	find "$1" -type f -name '*.h' -exec cksum {} + | sort >theirs
	[ -s theirs ] || fail "no headers under $1"
	sort ours | cmp - theirs
}

system_headers_agree_with_cksum() {
	agrees_with_cksum /usr/include/linux
}

odd_files_agree_and_the_account_is_whole() {
	mkdir -p tree/directory.h
	: >tree/empty.h
	head -c 70000 /dev/urandom >'tree/directory.h/two words.h'
	echo ignored >tree/other.c
	ln -s nowhere tree/link.h
	agrees_with_cksum tree
	grep -q '^5 tasks, .*: 2 completed and 3 did not$' account
	grep -q 'task 0, .*: crashed: signal 11' account
	grep -q 'task 1, .*: abandoned: timed out' account
	grep -q 'task 2, .*: failed: status 2' account
}

the_demo_fits_on_a_screen() {
	ASAN_OPTIONS=${ASAN_OPTIONS:-}:handle_segv=0 "$BUILD/examples/checksums" >screen 2>&1
	[ "$(wc -l <screen)" -le 24 ] || fail "$(wc -l <screen) lines"
	grep -qx "\.\.\. and $(($(find /usr/include -type f -name '*.h' | wc -l) - 10)) more" screen
}

missing_directory_is_an_error() {
	"$BUILD/examples/checksums" absent 2>error && fail 'it succeeded'
	grep -q 'absent: No such file' error
}

suite system_headers_agree_with_cksum odd_files_agree_and_the_account_is_whole \
    the_demo_fits_on_a_screen missing_directory_is_an_error
