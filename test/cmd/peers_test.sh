# The flags that weft shares with xargs and GNU parallel give the same output.
. "$(dirname "$0")/common.sh"

needs_parallel() {
	export HOME="$PWD" PARALLEL=--will-cite PARALLEL_SHELL=/bin/sh
	parallel --version 2>/dev/null | grep -q GNU || skip 'GNU parallel is not installed'
}

# agree PEER ARG...: both read the file list.
agree() {
	peer=$1
	shift
	$peer "$@" <list >theirs
	weft -k "$@" <list >ours
	[ -s ours ] && cmp -s theirs ours || fail "$peer $*: $(diff theirs ours)"
}

same_as_xargs() {
	seq 7 >list
	agree xargs -n 3 echo
	agree xargs -P 1 -r -n 1 -a list echo x
	agree xargs -I % echo a%b %
	printf 'a b\0"c\n\0\0d' >list
	agree xargs -0 -n 1 printf '<%s>'
	printf 'a b,,c\n' >list
	agree xargs -d , -n 2 printf '<%s>'
	find "$SOURCE/cmd" -name '*.h' -print0 >list
	agree xargs -0 -n 1 sha256sum
}

same_as_parallel() {
	needs_parallel
	printf '%s\n' a/b.tar.gz "it's c.d" /e f.g/h i >list
	agree 'parallel -k' echo {} {.} {/} {//} {/.} {#}
	agree 'parallel -k' --tag -n 2 echo
	agree 'parallel -k' -j 2 -X echo x{}y
	agree 'parallel -k' --colsep / echo {1} {}
	agree 'parallel -k' -I @ echo {1} {} {/} @
	agree 'parallel -k' echo {2.} {1} ::: 1 2 :::: list
	agree 'parallel -k' --pipe --block 20 cat
}

same_halts_and_retries_as_parallel() {
	needs_parallel
	for flags in '--retries 2' '--halt soon,fail=2' '--halt now,success=1'; do
		for tool in parallel weft; do
			$tool -j 1 $flags expr ::: 0 00 1 2 >"$tool.out" 2>/dev/null || :
		done
		cmp parallel.out weft.out
	done
}

same_log_columns_as_parallel() {
	needs_parallel
	for tool in parallel weft; do
		$tool -j 1 --joblog "$tool.log" expr ::: 0 12 >/dev/null 2>&1 || :
		{ head -n 1 "$tool.log" | cut -f 1-9; cut -f 1,2,5-9 "$tool.log"; } >"$tool.columns"
	done
	cmp parallel.columns weft.columns
}

same_columns_as_parallel() {
	needs_parallel
	printf 'a,b;;"c"|d.e\n,5"x,\n' >list
	for separator in , '[,;]' '[,;]+' ';+' '\|' '\.' '[|.]' ';;'; do
		agree 'parallel -k' -q --colsep "$separator" printf '<%s>'
	done
	printf ' a  b\tc \t d \n' >list
	for separator in '\s' '\s+' '[ \t]+'; do
		agree 'parallel -k' -q --colsep "$separator" printf '<%s>'
	done
}

make_finds_its_jobserver() {
	unset MAKEFLAGS MFLAGS MAKELEVEL
	printf 'all:\n\t+@weft $(MAKE) -s ::: inner\ninner:\n\t@echo $(MAKEFLAGS)\n' >Makefile
	exits 0 make -s -j4
	has out jobserver
	holds err ''
}

ungrouped_output_keeps_its_order() {
	script='for i in $(seq 200); do echo out $i; echo err $i >&2; done'
	echo a | xargs sh -c "$script" >theirs 2>&1
	for flag in -u --line-buffer; do
		weft $flag sh -c "$script" ::: a >ours 2>&1
		cmp theirs ours
		weft $flag sh -c "$script" ::: a 2>&1 | cmp theirs -
		exits 0 weft $flag sh -c "$script" ::: a
		grep err theirs | cmp - err
	done
}

suite same_as_xargs same_as_parallel same_halts_and_retries_as_parallel same_log_columns_as_parallel \
    same_columns_as_parallel make_finds_its_jobserver ungrouped_output_keeps_its_order
