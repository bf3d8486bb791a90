# Linked and shuffled lists, and the options that end, trim and group items.
. "$(dirname "$0")/common.sh"

SHOW='<%s>\n'

lists_are_linked() {
	seq 2 >two
	seq 3 >three
	gives 'a1 b2 c1' weft -k --link echo {1}{2} ::: a b c :::: two
	gives '1a 2b 1c' weft -k --link echo {1}{2} :::: two ::: a b c
	gives 'a1x a1y b2x b2y' weft -k --drop-unpaired echo {1}{2}{3} ::: a b c :::+ 1 2 ::: x y
	gives 'x11 x22 y11 y22' weft -k --drop-unpaired echo {1}{2}{3} ::: x y :::: three ::::+ two
	gives '' weft --link echo ::: a b :::
	seq 4 | gives '1a 2b 3a 4b' weft -k --link echo {1}{2} :::: - ::: a b
	gives '11 22' weft -k --drop-unpaired echo {1}{2} ::::+ three two
	refuses 'no list before it' weft echo :::+ a
	refuses 'no list before it' weft echo ::::+ two
	refuses 'linked to itself' weft echo :::: - ::::+ -
}

a_blank_line_does_not_shift_the_pairs() {
	printf 'a\n\nc\n\ne\n' >left
	printf '1\r\n2\r\n3\r\n\r\n5\r\n\r\n' >right
	gives 'a1 2 c3 e5' weft -k echo {1}{2} :::: left ::::+ right
	gives 'xa1 x2 xc3 xe5' weft -k echo {1}{2}{3} ::: x :::: left ::::+ right
}

linked_streams_are_read_as_needed() {
	mkfifo second
	yes b >second &
	yes a | exits 0 weft -j1 --halt now,success=1 echo :::: - ::::+ second
	holds out 'a b'
	printf '1\n2\r3\n' >bad
	exits 2 weft echo ::: a b ::::+ bad
	holds out 'a 1'
	has err "'bad': line 2"
}

items_are_counted_out() {
	gives 'b-a -c' weft -k -N2 echo {2}-{1} ::: a b c
	gives 'hi hi' weft -N0 echo hi ::: a b
	gives '1 2' weft -k -n0 echo {#} ::: a b
	refuses 'only placeholders' weft -N0 echo {} ::: a
	printf 'a \nb\n\nc\nd \n' | gives '<a b><c> <d >' weft -k -L2 sh -c 'printf "<%s>" "$@"; echo' sh
	exits 1 weft -N2 --colsep , echo {4} ::: a,b c
	has err 'too few values'
}

values_go_in_without_their_context() {
	gives '<xa> <b> <cy>' weft -j1 -m printf "$SHOW" x{}y ::: a b c
	gives '<a> <b-a> <b1>' weft -j1 -m printf "$SHOW" {}-{.}{#} ::: a b
	gives '<xa> <$b cy>' weft -j1 -m --shell "printf '$SHOW' x{}y" ::: a '$b c'
	gives '<a> <b>' weft -j1 -m --shell "printf '$SHOW' \"{}\"" ::: a b
	gives '2 2' weft -j2 -m sh -c 'echo $#' sh ::: a b c d
	gives 4 weft -j2 --xargs sh -c 'echo $#' sh ::: a b c d
}

command_lines_are_bounded() {
	gives 3 weft -j 1 -s 500 'echo {} | wc -w' ::: a b c
	seq 2000 | exits 0 weft -j1 --dry-run -s 100 echo x{}
	same 99 "$(wc -L <out)"
	same 2000 "$(grep -o x out | wc -l)"
	exits 1 weft -k -s 10 echo ::: a longer b
	holds out 'a b'
	has err "'longer': never started: its command line is longer than -s"
	exits 1 weft -s 2 echo ::: a
}

a_list_can_end_early() {
	printf 'a\r\nEND\r\nb\0' | gives a weft -E END echo
	{ echo a; yes END; } | gives a weft -E END echo
	gives 'a1' weft -E . echo {1}{2} ::: a . b ::: 1 . 2
	gives '<> <a>' weft -k -E '' printf "$SHOW" ::: '' a
}

values_are_trimmed() {
	gives '<a b > <c>' weft --trim l --colsep , printf "$SHOW" ::: ' a b , c'
	gives '< a b>' weft --trim r printf "$SHOW" ::: "$(printf ' a b \t')"
	gives '<a> <>' weft -k --trim rl printf "$SHOW" ::: ' a ' '  '
	refuses 'expected l, r' weft --trim both echo ::: a
}

the_marks_can_be_renamed() {
	echo f >list
	gives ':::a1f' weft --arg-sep ,, --arg-file-sep // echo :::{1}{2}{3} ,, a ,,+ 1 // list
	gives '::: a' weft --arg-sep ,, echo ::: ,, a
}

shuffled_jobs_keep_their_numbers() {
	seq 200 | sed 's/.*/& &/' >all
	seq 200 | exits 0 weft -j1 --shuf echo {} {#}
	! cmp -s out all || fail 'not shuffled'
	sort -n out | cmp - all
	seq 200 | weft --shard 1/2 echo {} {#} | sort -n >share
	seq 200 | weft --shard 1/2 --shuf echo {} {#} | sort -n | cmp - share
	seq 200 | weft --shuf -X printf '%s\n' | sort -n | sed 's/.*/& &/' | cmp - all
}

a_shuffled_run_resumes() {
	seq 30 >list
	exits 1 weft -j1 --shuf --joblog log --halt soon,fail=10 -a list sh -c 'echo {#}; false'
	mv out first
	rm log.printed
	exits 1 weft --shuf --joblog log --resume -a list sh -c 'echo {#}; false'
	sort -n first out | cmp - list
	refuses 'could not keep its order' weft --shuf -k --joblog other echo ::: a
}

gnu_parallel_agrees() {
	printf 'a \nb\nc\n d\ne\n' >in
	seq 3 >three
	like_parallel --link echo ::: a b c d ::: x y :::: three
	like_parallel echo ::: p q :::: three :::+ x y z ::: a b c ::::+ three
	like_parallel -N2 echo {2}-{1} ::: a b c
	like_parallel -N0 echo hi
	like_parallel -L2 echo
	like_parallel -j2 -m echo x{}y ::: a b c d
	like_parallel -j2 --xargs echo x{}y ::: a b c d
	like_parallel -j1 -s 13 -X echo ::: aa bb cc dd ee ff
	like_parallel -j1 -s 14 --xargs echo ::: aa bb cc dd ee ff
	like_parallel -E c echo
	like_parallel --trim lr echo x{}y
	like_parallel --arg-sep ,, echo ::: ,, a b ,,+ 1 2
}

unequal_lists_are_refused() {
	seq 3 >three
	printf '1\n2\n\n\n' >padded
	for lists in '::: a b c :::+ 1 2' '::: a b ::::+ three' '::: x ::: a b ::::+ three' \
	    '::: a b c :::+ 1 2 3 :::+ x' '::: a :::+' '::::+ three /dev/stdin'; do
		refuses --drop-unpaired weft echo $lists </dev/null
	done
	: >empty
	refuses --drop-unpaired weft --header : echo :::: three ::::+ empty
	gives 'a1 b2' weft -k echo {1}{2} ::: a b ::::+ padded
	gives 'a1 b2 c1' weft -k --link echo {1}{2} ::: a b c ::: 1 2
	yes | exits 2 weft -k echo {1}{2} :::: - :::+ 1 2
	holds out 'y1 y2'
	has err 'standard input: it has more items than the 2'
	seq 2 | exits 2 weft echo :::: - ::::+ three
	has err "'three': it has more"
	yes | gives 'y1 y2' weft -k --drop-unpaired echo {1}{2} :::: - :::+ 1 2
}

suite unequal_lists_are_refused lists_are_linked \
    a_blank_line_does_not_shift_the_pairs linked_streams_are_read_as_needed \
    items_are_counted_out values_go_in_without_their_context command_lines_are_bounded \
    a_list_can_end_early values_are_trimmed the_marks_can_be_renamed \
    shuffled_jobs_keep_their_numbers a_shuffled_run_resumes gnu_parallel_agrees
