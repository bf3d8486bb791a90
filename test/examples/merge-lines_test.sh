#!/bin/sh
. "$(dirname "$0")/../support/suite.sh"

merge_lines=$BUILD/examples/merge-lines

# Each command goes on only when the other's line has been printed.
lines_are_live() {
	timeout 60 "$merge_lines" \
	    'echo ping; until grep -q pong out; do sleep 0.01; done; echo done' \
	    'until grep -q ping out; do sleep 0.01; done; echo pong' >out
	same '1: ping,2: pong,1: done,' "$(tr '\n' , <out)"
}

each_command_keeps_its_lines_whole_and_in_order() {
	seq 3000 >expected
	"$merge_lines" 'seq 3000' 'seq 3000' 'seq 3000' >out
	for number in 1 2 3; do
		sed -n "s/^$number: //p" out | cmp - expected
	done
	same 9000 "$(wc -l <out)"
}

a_failure_is_reported_and_the_others_go_on() {
	"$merge_lines" 'echo one; echo sorry >&2; exit 3' \
	    'until grep -q status error; do sleep 0.01; done; printf two' >out 2>error &&
	    fail 'it succeeded'
	same '1: one,2: two,' "$(tr '\n' , <out)"
	same 'sorry,merge-lines: command 1: failed: status 3,' "$(tr '\n' , <error)"
}

is_gone() {
	! kill -0 "$1"
}

a_closed_pipe_ends_the_commands() {
	"$merge_lines" 'echo $$ >pid; exec yes' | head -n 1 >out
	same '1: y' "$(cat out)"
	eventually is_gone "$(cat pid)"
}

suite lines_are_live each_command_keeps_its_lines_whole_and_in_order \
    a_failure_is_reported_and_the_others_go_on a_closed_pipe_ends_the_commands
