#!/bin/sh
# shellcheck source=test/support/suite.sh
. "$(dirname "$0")/../support/suite.sh"

triage=$BUILD/examples/triage
# shellcheck disable=SC3045 # every shell has it
ulimit -S -c 0

each_bug_is_printed_once_with_its_smallest_input() {
	case $(uname -m) in
	x86_64 | i?86) ;;
	*) skip 'dividing by zero does not crash here' ;;
	esac
	mkdir inputs inputs/beneath
	for digit in 1 2 3 4 5; do
		printf %s "/8$digit" >"inputs/good$digit"
		printf %s "//8$digit/${digit}0" >"inputs/zero$digit"
		printf %s "/${digit}x" >"inputs/letter$digit"
		head -c $((5000000 + digit)) /dev/zero | tr '\0' / >"inputs/deep$digit"
	done
	printf /10 >"inputs/$(printf 'z\033')"
	"$triage" inputs >report && fail 'it succeeded'
	same '21 tried, 16 crashed or hung, 3 distinct' "$(tail -n 1 report)"
	grep -Fq ': 6 of them, such as inputs/z\^[' report
	grep -q '^[0-9a-f]\{16\}: 5 of them, such as inputs/letter1$' report
	grep -A 1 ': 5 of them, such as inputs/deep1$' report | grep -q 'stack overflow'
	"$triage" inputs >again || :
	same "$(grep 'such as' report)" "$(grep 'such as' again)"
}

the_status_tells_of_what_went_wrong() {
	mkdir inputs
	printf 7 >inputs/good
	same '1 tried, 0 crashed or hung, 0 distinct' "$("$triage" inputs)"
	"$triage" inputs
	ln -s absent inputs/link
	"$triage" inputs 2>errors && fail 'it succeeded'
	same 'triage: cannot try inputs/link' "$(cat errors)"
}

suite each_bug_is_printed_once_with_its_smallest_input the_status_tells_of_what_went_wrong
