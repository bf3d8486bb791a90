# Where items come from, and how they are cut and grouped.
. "$(dirname "$0")/common.sh"

SHOW='<%s>\n'

saved_lists_give_the_same_jobs() {
	for list in 'a b\nc\n' '\357\273\277a b\r\nc\r\n' 'a b\r\n\n \t\r\nc' '\na b\n\357\273\277c\r'; do
		printf "$list" | gives '<a b> <c>' weft -k printf "$SHOW"
	done
}

other_bytes_are_kept() {
	printf ' a\t\n"b\\\n#c\n\376\n' |
	    gives "$(printf '< a\t> <"b\\> <#c> <\376>')" weft -k printf "$SHOW"
}

delimiters_alter_nothing() {
	printf '\357\273\277a\r\0\0b' |
	    gives "$(printf '<\357\273\277a\r> <> <b>')" weft -k0 printf "$SHOW"
	printf 'a\r\n\n' | gives "$(printf '<a\r> <>')" weft -k -d '\n' printf "$SHOW"
	printf 'a--b-c--' | gives '<a> <b-c>' weft -k -d -- printf "$SHOW"
	printf 'a,b' | gives '<a> <b>' weft -k -d '\x2c' printf "$SHOW"
}

garbled_lists_run_nothing() {
	printf '\377\376a\0\n\0b\0\n\0' | refuses UTF-16 weft echo
	printf '\0a\0\n\0b\0\n' | refuses UTF-16 weft echo
	printf 'one\rtwo\r' | refuses 'carriage return' weft echo
	printf 'one\0two\0' | refuses 'use -0' weft echo
	printf 'half a\nname\0two\0' | refuses 'use -0' weft echo
	printf 'a,b\0c' | refuses 'record 2: an argument cannot hold a NUL' weft -n 2 -d , echo
}

items_before_a_bad_line_run() {
	printf 'a\nb\nc\rd\ne\n' | exits 2 weft -k echo
	holds out 'a b'
	has err 'standard input: line 3: bare carriage return'
}

an_endless_record_is_refused() {
	refuses 'longer than 64 MiB' weft -d , -a /dev/zero echo
}

no_input_runs_nothing() {
	gives '' weft echo ran </dev/null
	gives '' weft -X echo ran </dev/null
	gives '' weft --pipe echo ran </dev/null
	gives '' weft echo ran :::
	gives '' weft echo ran ::: a :::
}

unreadable_input_is_an_error() {
	refuses "'missing': No such file" weft -a missing echo
	refuses 'Is a directory' weft -a . echo
	refuses 'standard input: Bad file descriptor' weft echo <&-
}

lists_give_their_product() {
	printf '1\n2\n' >numbers
	gives 'a1x a2x b1x b2x' weft -k echo {1}{2}{3} ::: a b :::: numbers ::: x
	printf 'p\nq\n' | gives 'p 1 p 2 q 1 q 2' weft -k -a - -a numbers echo
	gives '<> <a>' weft -k printf "$SHOW" ::: '' a
}

columns_are_split_literally() {
	printf 'a\tb c\t\n' | gives '<> <b c> <a>' weft --colsep '\t' printf "$SHOW" {3} {2} {1}
	gives '<a> < b>' weft --colsep '.|' printf "$SHOW" ::: 'a.| b'
}

a_short_row_fails_alone() {
	exits 1 weft -k --colsep , echo out/{2} ::: a,b c d,e
	holds out 'out/b out/e'
	has err "'c': never started: it has too few values"
}

items_are_grouped() {
	seq 5 | gives '1,2 3,4 5' weft -k -n 2 sh -c 'IFS=,; echo "$*"' sh
	seq 4 | gives '2-1 4-3' weft -k -n 2 echo {2}-{1}
	seq 5 | gives '3 2' weft -k -j 2 -X sh -c 'echo $#' sh
	seq 5 | gives '2 2 1' weft -k -j 9 -X -n 2 sh -c 'echo $#' sh
}

filling_stays_within_the_limit() {
	seq 40000 >list
	weft -k -j 1 -X echo <list >lines
	tr ' ' '\n' <lines | cmp - list
	[ "$(wc -l <lines)" -le 6 ]
	weft -k -X --shell 'printf "%s\n" a{}b' <list | tr -d ab | cmp - list
}

an_overlong_item_fails_alone() {
	{ echo a; head -c 3000000 /dev/zero | tr '\0' x; printf '\nb\n'; } >list
	for flag in -k -kX; do
		exits 1 weft $flag -a list echo
		holds out 'a b'
		has err "(3000000 bytes): never started: cannot run 'echo': Argument list too long"
	done
}

jobs_do_not_eat_the_list() {
	echo ran >"$(printf 'f%030d' 0)"
	yes f0* | head -n 5000 | weft cat - >seen
	same '5000 ran' "$(uniq -c seen | sed 's/^ *//')"
}

input_is_read_as_it_comes() {
	{
		echo one
		eventually has_lines seen 1
		echo two
		eventually has_lines seen 2
	} | weft echo >seen
	holds seen 'one two'
}

blocks_hold_whole_lines() {
	{ seq 30000; printf '\r\n\n\0tail'; } >list
	weft -k --pipe --block 10K cat <list | cmp - list
	printf 'aa\nbb\nlong line\nc' | gives '6 10 1' weft -k --pipe --block 7 wc -c
	printf 'a,b,c,' | gives '1:4 2:2' weft -k -d , --pipe --block 4 sh -c 'echo {#}:$(wc -c)'
}

shards_split_the_items_by_content() {
	for shard in 1 2 3; do
		seq 300 | weft --dry-run --shard $shard/3 echo {} {#} >part$shard
		[ "$(wc -l <part$shard)" -gt 70 ]
	done
	seq 300 | sed 's/.*/echo & &/' >all
	sort -n -k 2 part? | cmp - all
	seq 300 | sort -r | weft -k -X --shard 2/3 printf '%s\n' | sort -n >reordered
	cut -d ' ' -f 2 part2 | cmp - reordered
	# Logs of shards outlive a version, so the split must never change.
	gives 'b f' weft -k --shard 1/2 echo ::: a b c d e f
}

items_before_a_nul_run() {
	for rest in 'c\0d\ne\n' '\0\0\0\0\0\0\0\0'; do
		printf "a\nb\n$rest" | exits 2 weft -k echo
		holds out 'a b'
		has err 'line 3: an argument cannot hold a NUL'
	done
}

a_record_may_have_64_mib() {
	head -c $((64 << 20)) /dev/zero | tr '\0' x >long
	{ printf '\357\273\277'; cat long; printf '\r\nb\n'; } | exits 1 weft echo
	holds out b
	has err '(67108864 bytes): never started'
	{ cat long; printf '%s' --b; } | exits 1 weft -d -- echo
	holds out b
	{ cat long; printf 'x\nb\n'; } | refuses 'longer than 64 MiB' weft echo
}

messages_show_invisible_characters() {
	export LC_ALL=C.UTF-8
	[ "$(locale charmap)" = UTF-8 ] || skip 'no C.UTF-8 locale'
	for mark in '\357\273\277' '\342\200\213' '\342\200\256' '\342\201\246' '\302\240'; do
		exits 1 weft false ::: "$(printf "${mark}a")"
		has err "\$'${mark}a': failed"
	done
	accented=$(printf '\303\251e\314\201')
	exits 1 weft false ::: "$accented"
	has err " '$accented': failed"
}

columns_are_split_at_patterns() {
	gives '<a> <b>' weft --colsep ' +' printf "$SHOW" ::: 'a   b'
	gives '<a> <b> <> <c>' weft --colsep '[,;]' printf "$SHOW" ::: 'a,b;,c'
	for separator in '|' . '||' '|~|' '$' '\' + '[' :: ', ' "$(printf '\302\247')"; do
		gives '<a> <b>' weft --colsep "$separator" printf "$SHOW" ::: "a${separator}b"
	done
	refuses 'a \ before each' weft --colsep ' | ' echo ::: 'a | b'
	gives '<a> <b c>' weft --colsep ' \| ' printf "$SHOW" ::: 'a | b c'
}

quoted_fields_are_not_split() {
	printf '%s\n' '"Rome, Italy",7' '5" disk,8' '"Oslo",9' 'x, "a ""b"", c"' '3",4"' >list
	exits 1 weft -k --colsep , -a list echo {2}
	holds out '8 9 4"'
	has err "'\"Rome, Italy\"' '7': never started: a quoted field holds the separator"
	gives ' Italy"' weft --colsep '[,]' echo {2} ::: '"Rome, Italy",7'
	gives '/x"' weft --colsep ' ' echo {2} ::: '"GET /x" 200'
	printf 'a,1\n"two\nlines",2\n' | exits 2 weft --colsep , echo {2}
	holds out 1
	has err 'line 2: a quoted field does not end on its line'
	exits 1 weft --colsep , echo ::: '"a,b'
	has err 'not closed'
}

jobs_get_inherited_descriptors() {
	echo text | gives text weft cat ::: /dev/fd/7 7<&0
	gives '' weft sh -c 'echo "$0" >&8' ::: a 8>written
	holds written a
	echo /proc/self/fd >list
	ls /proc/self/fd >expected 5<list
	weft --joblog log -a list ls >seen 5<list
	cmp expected seen
}

jobs_cannot_drain_a_list() {
	echo /dev/fd/7 | gives '' weft -a /dev/fd/7 test ! -e 7<&0 </dev/null
	echo /dev/fd/7 | gives '' weft test {1} -e {2} ::: ! :::: /dev/fd/7 7<&0 </dev/null
	echo /dev/fd/7 >list
	gives '' weft test ! -e <list 7<&0
}

suite saved_lists_give_the_same_jobs other_bytes_are_kept delimiters_alter_nothing \
    garbled_lists_run_nothing items_before_a_bad_line_run an_endless_record_is_refused \
    no_input_runs_nothing unreadable_input_is_an_error lists_give_their_product \
    columns_are_split_literally a_short_row_fails_alone items_are_grouped \
    filling_stays_within_the_limit an_overlong_item_fails_alone jobs_do_not_eat_the_list \
    input_is_read_as_it_comes blocks_hold_whole_lines shards_split_the_items_by_content \
    items_before_a_nul_run a_record_may_have_64_mib messages_show_invisible_characters \
    columns_are_split_at_patterns quoted_fields_are_not_split jobs_get_inherited_descriptors \
    jobs_cannot_drain_a_list
