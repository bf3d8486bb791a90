# The flags that weft shares with xargs and GNU parallel give the same output.
. "$(dirname "$0")/common.sh"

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
	for flags in '--retries 2' '--halt soon,fail=2' '--halt now,success=1' \
	    '--halt 0' '--halt 1' '--halt 2' '--halt -1' '--halt -2'; do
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

same_delimiters_as_xargs() {
	printf 'a\ab\bc\fd\ve\\f,g\th' >list
	for delimiter in '\a' '\b' '\f' '\v' '\t' '\' '\\' '\54' '\x2c'; do
		agree xargs -d "$delimiter" -n 1 printf '<%s>'
	done
}

same_values_as_parallel() {
	needs_parallel
	yes | head -n 2000 >list
	agree 'parallel -k' --pipe --block 1k wc -c
	agree 'parallel -k' --pipe --block 1K wc -c
	seq 5 >list
	agree 'parallel -k' -j 4 -X echo
	agree 'parallel -k' -j 2 -X -n 2 echo
	agree 'parallel -k' -n 2 -I @ echo @
	agree 'parallel -k' -a list echo ::: a b
	agree 'parallel -k' --line --jobs=50% echo
	agree 'parallel -k' --dry-run echo
}

each_option_of_theirs_works_or_is_refused_by_name() {
	needs_parallel
	{ parallel --shell-completion bash; xargs --help; } | grep -o -e '[ "]--*[a-zA-Z][a-z-]*' |
	    cut -c 2- | grep -e ^-- -e '^-[^F]$' | sort -u >names
	grep -qx -e --results names
	weft --list-options | cut -f 1 | tr -d - >ours
	while read -r name; do
		grep -qx "$(printf %s "$name" | tr -d -)" ours && continue
		exits 2 weft "$name" true </dev/null
		grep -q 'is not supported; .' err || cat err
	done <names >unexplained
	holds unexplained ''
	for name in e p v; do
		exits 2 weft "--$name" true </dev/null
	done
	gives a weft --will-cite --no-notice --gnu --linebuffer --keeporder --col-sep=, echo ::: a
	gives 'echo a' weft --dryrun --lb echo ::: a
}

suite same_as_xargs same_as_parallel same_halts_and_retries_as_parallel same_log_columns_as_parallel \
    same_columns_as_parallel make_finds_its_jobserver ungrouped_output_keeps_its_order \
    same_delimiters_as_xargs same_values_as_parallel \
    each_option_of_theirs_works_or_is_refused_by_name
