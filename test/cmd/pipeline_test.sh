# The statuses that a pipeline hides.
. "$(dirname "$0")/common.sh"

# crash dies of a signal.
prepare() {
	command -v bash >/dev/null || skip 'no bash'
	printf '#!/bin/sh\nkill -KILL $$\n' >crash
	chmod +x crash
}

# Scripts come on stdin, one to a line, with ^ for a newline.
each_script() {
	while IFS= read -r line; do
		"$@" "$(printf '%s\n' "$line" | tr ^ '\n')" </dev/null
	done
}

fails_by_crash() {
	exits 1 weft --shell "$1" ::: a
	has err "'./crash {}' ended with status 137"
	has err "'a': failed"
	exits 0 weft --shell=bash "$1" ::: a
}

a_stage_that_dies_fails_the_job() {
	prepare
	each_script fails_by_crash <<'END'
./crash {} | gzip >f
echo | ./crash {} | cat | cat; echo more
./crash {} |& cat # note
./crash {} |^cat^exit 0
./crash {} | cat; exec true
./crash {} | cat; exec >f; exec env true
./crash {} | while read -r l; do :; done
trap 'exit 0' EXIT; ./crash {} | cat
./crash {} | cat; trap : EXIT
./crash {} | cat; trap - EXIT
set -eu; IFS=1; ./crash {} | cat
if ./crash {} | cat; then :; fi
! ./crash {} | false
for i in 1 2; do true && ./crash {} | cat || :; done
case a in a | b) ./crash {} | cat;; esac
f() { ./crash {} | cat; }; f
function f { ./crash {} | cat^}^f
(./crash {} | cat)
v=$(./crash {} | cat)
echo "`./crash {} | cat`"
cat <(./crash {} | cat)
{ ./crash {} | cat; } | cat
(./crash {} | cat) & wait
./crash {} | cat && true & wait $!
./crash {} | cat >f & echo | cat & wait
./crash {} | cat >skills & wait
cat <<E^$(./crash {} | cat)^E
./crash {} | cat <<E^text^E
v=$(./crash {} | cat <<E^text^E^)
END
	exits 1 weft 'no-such-program {} | cat' ::: a
	has err 'exit status 127'
	exits 1 weft './crash {} | cat; exit 3' ::: a
	has err 'exit status 3'
}

items_and_functions_are_scripts_too() {
	prepare
	exits 1 weft --commands ::: './crash | cat' 'echo "a|b"' 'echo $# | cat'
	has err '2 completed, 1 failed'
	same "0 a|b" "$(sort out | paste -s -d ' ' -)"
	exits 1 bash -c 'g() { ./crash "$1" | cat; }; f() { g "$1"; }; export -f f g; weft f ::: a'
	has err "'./crash \"\$1\"' ended"
	echo text | exits 1 weft --pipe './crash | cat'
}

an_inner_weft_takes_a_checked_function() {
	prepare
	script='f() { echo "$1" | cat; }; export -f f; weft f ::: {}'
	gives 'a (1) [$5]' weft "$script" ::: 'a (1) [$5]'
	exits 1 weft 'f() { ./crash | cat; }; export -f f; weft f ::: {}' ::: a
	has err "'./crash' ended with status 137"
}

other_statuses_count_only_if_asked() {
	prepare
	gives 0 weft 'grep x {} | wc -l' ::: /dev/null
	exits 1 weft --pipefail 'grep x {} | wc -l' ::: /dev/null
	has err "'grep x {}' ended with status 1 in a pipeline; to accept that"
	exits 1 weft --output count 'grep x {} | wc -l' ::: /dev/null
	[ ! -e count ]
	gives 0 weft --pipefail '{ grep x {} || true; } | wc -l' ::: /dev/null
	gives 'y found' weft --pipefail 'yes {} | head -n 1; yes | grep -q y && echo found' ::: y
	refuses 'set -o pipefail' weft --pipefail --shell=bash 'false | cat' ::: a
	refuses 'set -o pipefail' weft --pipefail bash -c 'false | cat' ::: a
}

# Whether a stage fails or not, the script prints what it would without the checks.
goes_the_same_way() {
	for stage in true false; do
		weft --shell=bash "$1" ::: $stage >expected 2>expected.err && plain=0 || plain=1
		exits $plain weft --shell "$1" ::: $stage
		cmp expected out && cmp expected.err err || fail "$1: $(cat out err)"
		weft --pipefail --shell "$1" ::: $stage >out 2>err || :
		cmp expected out || fail "--pipefail $1: $(cat out err)"
	done
}

the_flow_does_not_change() {
	prepare
	each_script goes_the_same_way <<'END'
{} | false; echo $?; {} | true; echo $? $LINENO^echo $LINENO $#
false && {} | true || echo or; true || {} | false && echo and
! {} | false; echo $?; ! {} | true; echo $?
set -e; {} | true; echo on; {} | false && :; echo on; {} | false; echo off
set -e; ! {} | true; echo on
trap 'echo error' ERR; {} | false; {} | true
trap 'echo end $?' EXIT; {} | true; exit 4
{} | true; trap 'echo end $?' EXIT; (exit 0); echo $?
{} | (exit 3); echo "${PIPESTATUS[@]}"
set -o pipefail; {} | true || echo handled
{ set -x; {} | true; } 2>trace; exec 2>/dev/null; grep -v weft: trace | sort
(sleep .1; {} | true; sleep .1; echo first) & wait $!; echo then $?
{} | sleep 9 & kill $!; wait $! 2>/dev/null; echo $?
{} | (sleep .1; exit 3) & wait -n; echo $?
{} | true & echo a | { cat | cat & wait; }
{} | true; echo text >file; exec <file; cat | cat & wait
f() { {} | cat; echo $?; }; g() { echo | false; echo $?; }; export -f g; f; bash -c g
{} | true; exec >file; echo text; cat file >&2; exec echo gone
{} | true; exec {fd}>file; echo text >&$fd; cat file
set -o posix; {} | true; echo on
[[ a =~ a|b ]] && {} | true; a=(x^y); echo ${a[1]} 'a|b' a\|b $((1|2)) ${u:-a|b}
case {} in (true|x) echo t | cat ;; false) echo f | cat ;& *) esac | cat
for ((i = 0; i < 2; i++)) { {} | echo $i; }; for i in done do; do echo $i | cat; done | cat
cat <<A | cat; cat <<'B' | cat^$(echo a | cat)^A^b | {}^B
{} | \^cat; echo "`echo \"a\" | cat`" >&1 | cat 2>&1 >|file; cat file
v=$(cat <<E | cat^{}^E^); echo $v
v=$({} | cat <<E^a^E^echo b | cat); echo $v
v=$(cat <<E | cat && {} | cat^a^E^); echo $v
v=$(cat <<E^a^E^{} | false^echo $?); echo $v
f() { cat <<E^a^E^{} | cat^}; g=$(declare -f f); eval "$g"; f
f() { cat <<E | cat^text^E^}; export -f f; bash -c f; {}
END
}

a_script_without_a_pipeline_is_left_alone() {
	prepare
	gives 1 weft --shell 'tr "\0" "\n" </proc/$$/cmdline >words; grep -c "weft_[1c]" words; : {}' ::: a
	exits 1 weft 'true | true; ./crash {}' ::: a
	has err 'crashed: signal 9'
}

checks_work_in_the_sandbox() {
	prepare
	needs_sandbox
	exits 1 weft --sandbox 'v=$(no-such-program {} | cat)' ::: a
	has err 'ended with status 127'
	gives a weft --sandbox --pipefail 'echo {} | cat' ::: a
}

suite a_stage_that_dies_fails_the_job items_and_functions_are_scripts_too \
    an_inner_weft_takes_a_checked_function other_statuses_count_only_if_asked \
    the_flow_does_not_change \
    a_script_without_a_pipeline_is_left_alone checks_work_in_the_sandbox
