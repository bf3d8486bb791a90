# The frame of a test script.  Source it, define each test as a function, and end with
# "suite NAME...".  A test runs under set -e, in an empty directory, with the built weft on PATH.
# shellcheck shell=sh

SOURCE=$(cd "$(dirname "$0")/../.." && pwd)
BUILD=${BUILD:-$SOURCE/build}
PATH=$BUILD:$PATH
SKIPPED=77
# How many times as long things may take on this machine.  The C tests get it from Check.
STRETCH=${CK_TIMEOUT_MULTIPLIER:-1}
# The variable would outrank a program's own path to the library, and may name another copy of weft.
[ -z "${LD_LIBRARY_PATH:-}" ] || LD_LIBRARY_PATH=$BUILD:$LD_LIBRARY_PATH
# ONLY picks among this script's tests, and must not reach a suite that one of them runs.
chosen_tests=${ONLY:-}
unset ONLY

fail() {
	echo "$*" >&2
	exit 1
}

skip() {
	echo "$*" >&2
	exit $SKIPPED
}

# same EXPECTED ACTUAL
same() {
	[ "$1" = "$2" ] || fail "expected <$1>, got <$2>"
}

# Repeats a command until it succeeds; only a hang reaches the bound.
eventually() {
	tries=0
	until "$@"; do
		[ $((tries += 1)) -lt $((3000 * STRETCH)) ] || fail "never true: $*"
		sleep 0.02
	done
}

suite() {
	scratch=$(mktemp -d) || exit 1
	trap 'rm -rf "$scratch"' EXIT
	chmod 755 "$scratch"
	result=0
	for name in ${chosen_tests:-"$@"}; do
		mkdir "$scratch/$name"
		(
			set -e
			cd "$scratch/$name"
			"$name"
		) >"$scratch/log" 2>&1
		case $? in
		0) echo "ok $name" ;;
		"$SKIPPED") echo "skip $name: $(tail -n 1 "$scratch/log")" ;;
		*)
			echo "FAIL $name:"
			tail -n 30 "$scratch/log" | sed 's/^/	/'
			result=1
			;;
		esac
	done
	return $result
}
