# What the tests of weft(1) share.
# shellcheck shell=sh source-path=SCRIPTDIR
. "$(dirname "$0")/../support/suite.sh"

# shellcheck disable=SC2046
unset $(env | sed -n '/^SLURM_CONF=/!s/^\(SLURM[A-Z_]*\)=.*/\1/p') MAKEFLAGS MFLAGS MAKELEVEL
export LC_ALL=C

# exits STATUS COMMAND...: runs it, with its output in the files out and err.
exits() {
	expected=$1 status=0
	shift
	"$@" >out 2>err || status=$?
	[ "$status" = "$expected" ] || fail "status $status, not $expected, from $*: $(cat err)"
}

# ends STATUS PID
ends() {
	status=0
	wait "$2" || status=$?
	same "$1" "$status"
}

# has FILE TEXT
has() {
	grep -aqF -e "$2" "$1" || fail "no <$2> in $1: $(cat "$1")"
}

# holds FILE WORDS: its lines, joined by spaces, are these.
holds() {
	same "$2" "$(paste -s -d ' ' "$1")"
}

# gives WORDS COMMAND...: it succeeds without a word on stderr, and prints these lines.
gives() {
	words=$1
	shift
	exits 0 "$@"
	holds out "$words"
	holds err ''
}

# refuses TEXT COMMAND...
refuses() {
	text=$1
	shift
	exits 2 "$@"
	has err "$text"
	holds out ''
}

# logged COLUMNS: those of the file log, in order of the jobs' numbers, on one line.
logged() {
	sed 1d log | sort -s -n -k 1,1 | cut -f "$1" | tr '\t' : | paste -s -d ' ' -
}

has_lines() {
	[ -f "$1" ] && [ "$(wc -l <"$1")" -ge "$2" ]
}

is_gone() {
	! grep -qs '^State:.[^ZX]' "/proc/$1/status"
}

parent_of() {
	awk '$1 == "PPid:" { print $2 }' "/proc/$1/status"
}

# Into $now, in hundredths of a second.  Under an emulator, starting date would take too long.
read_clock() {
	read -r now _ </proc/uptime
	now=${now%.*}${now#*.}
}

needs_sandbox() {
	weft --features >features
	[ "$(grep -cE '^(seccomp|landlock): yes' features)" = 2 ] || skip 'no seccomp or no Landlock'
}

# For a job's script: "await FILE" waits until it exists.
# shellcheck disable=SC2016,SC2034
AWAIT='await() { until [ -e "$1" ]; do sleep 0.01; done; };'

needs_parallel() {
	export HOME="$PWD" PARALLEL=--will-cite PARALLEL_SHELL=/bin/sh
	parallel --version 2>/dev/null | grep -q 'GNU parallel 20[2-9]' ||
	    skip 'GNU parallel of 2020 or later is not installed'
}

# like_parallel ARGUMENT...: both print the same, from the file "in" if there is one.
like_parallel() {
	needs_parallel
	[ -e in ] || : >in
	parallel -k "$@" <in >expected
	exits 0 weft -k "$@" <in
	[ -s out ] && cmp -s expected out || fail "$*: <$(cat out)>, not <$(cat expected)>"
}
