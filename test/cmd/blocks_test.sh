# The records of --pipe, and --pipe-part.
. "$(dirname "$0")/common.sh"

JOIN='paste -s -d , -'

records_are_counted() {
	seq 7 | gives '1,2,3 4,5,6 7' weft -k --pipe -N3 --block 1 $JOIN
	seq 7 | gives '1,2 3,4 5,6,7' weft -k --pipe -L2 --block 7 $JOIN
	seq 9 | gives '1,2,3,4 5,6,7,8 9' weft -k --pipe -L2 -N2 $JOIN
}

records_have_ends_and_starts() {
	printf '>a 5>3\nAC\n>b\nGT\n' >in
	gives '>a 5>3,AC >b,GT' weft -k --pipe -N1 --recend '\n' --recstart '>' $JOIN <in
	gives '>a 5 >3,AC >b,GT' weft -k --pipe -N1 --recstart '>' $JOIN <in
	printf 'a\n//\nb\nc\n//\n' | gives 'a,// b,c,//' weft -k --pipe --block 6 --recend '//\n' $JOIN
	gives '6 6 4' weft -k --pipe --recend '' --block 6 wc -c <in
	refuses 'need --pipe' weft --recstart '>' echo
}

every_block_has_the_header() {
	seq 6 | gives '1,2,3,4 1,5,6' weft -k --pipe --header : -N3 $JOIN
	seq 6 | gives '1,2,3,4 1,2,5,6' weft -k --pipe --header 2 --block 4 $JOIN
	echo h | gives '' weft --pipe --header : echo ran
}

a_row_of_csv_is_not_cut() {
	for table in '1,5" disk\n2,"a\nb"\n3,c\n' '1;5" disk\r\n2;"a\r\nb"\r\n3;c' \
	    '\357\273\277"1\r",x\r2,"a""\rb"\r3,c\r' '1;a,"b\n2;"c\nd"\n3;e\n' \
	    'sep=|\n1|"a\nb"\n2|c\n3|d\n' '1,5" disk, "a\nb"\n2,"c,",""\n3,"d ""e"" f",g\n'; do
		printf "$table" >table
		gives '1 2 3' weft -k --csv -a table echo {#}
		gives '1 2 3' weft -k --pipe --csv -N1 -a table echo {#}
		gives '1 2 3' weft -k --pipe --csv --block 1 -a table echo {#}
		weft -k --pipe --csv -N1 -a table cat | cmp - table
	done
	printf '1|"a\nb"\n2|c\n' | gives '2 1' weft -k --pipe --csv --colsep '|' -N1 wc -l
	printf '1,a\n2,"b\n3,c\n' | exits 2 weft -k --pipe --csv cat
	holds out 1,a
	has err 'the row at byte 5: a quoted field is not closed'
	refuses 'cannot go with --recstart' weft --pipe --csv --recend x cat
	printf '"h\ni"\n"a\nb"\nc\n' | gives '"h,i","a,b" "h,i",c' weft -k --pipe --csv --header : -N1 $JOIN
}

parts_make_up_the_file() {
	{ seq 300000; head -c 100000 /dev/zero; printf '\ntail'; } >in
	for size in 30K 700K 5G -2; do
		weft -k -j3 --pipe-part -a in --block $size cat | cmp - in
	done
	weft -j3 --pipe-part -a in --block -2 echo | wc -l | grep -qx 6
	seq 300000 >in
	same 20 "$(weft -j2 --pipe-part -a in echo | wc -l)"
	same 2 "$(weft -j2 --joblog log --pipe-part -a in echo | wc -l)"
	seq 5 >in
	{ read -r _; gives '2,3,4 2,5' weft -k --pipe-part --header : --block 2 $JOIN; } <in
}

a_job_cannot_read_past_its_part() {
	seq 4 >in
	gives '3,4 1,2' weft -j1 --pipe-part -a in --block 2 sh -c '
		test ! -f /dev/stdin && cat /dev/stdin - >part{#}; [ {#} = 1 ] || paste -s -d , part2 part1'
}

a_job_need_not_read_its_part() {
	seq 500000 >in
	gives 1 weft --pipe-part -a in --block -1 -j1 head -n 1
	exits 1 weft --pipe-part -a in --block 1M --timeout 0.1 sleep 99
	has err 'block 2: abandoned'
}

a_halt_leaves_the_rest_of_the_file() {
	seq 100000 >in
	exits 1 weft -j1 --halt now,fail=1 --joblog log --pipe-part -a in --block 100 false
	has err 'not read to its end'
	[ "$(wc -l <log)" -lt 10 ]
}

parts_need_a_file() {
	echo a | refuses 'needs a file' weft --pipe-part cat
	refuses 'needs a file' weft --pipe-part -a /proc/self/status cat
	: >in
	gives '' weft --pipe-part -a in --block -1 echo ran
	refuses 'cannot go with -N' weft --pipe-part -a in -L4 cat
	refuses 'needs --pipe-part' weft --pipe --block -1 cat
}

a_file_that_shrinks_fails_its_job() {
	seq 1000000 >in
	exits 1 weft --pipe-part -a in --block 1G sh -c ': >in; wc -c'
	has err 'block 1: crashed: its part of the file could not be read: the file has shrunk'
}

parts_are_retried_and_sharded() {
	seq 6 >in
	gives '1,2 3,4 5,6' weft -k --retries 2 --pipe-part -a in --block 2 sh -c \
	    "$JOIN; ! mkdir tried{#} 2>/dev/null"
	gives '1,2 5,6' weft -k --shard 1/2 --pipe-part -a in --block 2 $JOIN
	gives '3,4' weft -k --shard 2/2 --joblog log --pipe-part -a in --block 2 $JOIN
	refuses 'cannot go with --shard' weft --shard 1/2 --pipe-part -a in --block -1 cat
}

a_resume_sees_a_changed_part() {
	seq 6 >in
	gives '1,2 3,4 5,6' weft -k --joblog log --pipe-part -a in --block 2 $JOIN
	sed -i s/4/x/ in
	gives '3,x' weft --joblog log --resume --pipe-part -a in --block 2 $JOIN
	exits 0 weft -j2 --joblog counted --pipe-part -a in --block -1 cat
	refuses different weft -j3 --joblog counted --resume --pipe-part -a in --block -1 cat
}

parts_reach_into_the_sandbox() {
	needs_sandbox
	seq 100000 >in
	weft -k --sandbox --pipe-part -a in --block 100K cat | cmp - in
}

# Or a few hundred slots would use up what pipe(7) allows one user.
many_slots_get_narrower_pipes() {
	command -v perl >/dev/null || skip 'no perl'
	echo 1 >in
	echo 'use Fcntl; print fcntl(STDIN, Fcntl::F_GETPIPE_SZ, 0)' >size
	gives 262144 weft -j2 --pipe-part -a in perl size
	gives 65536 weft -j128 --pipe-part -a in perl size
}

gnu_parallel_agrees() {
	seq 20 >in
	like_parallel --pipe -N3 $JOIN
	like_parallel --pipe -L2 -N2 $JOIN
	like_parallel --pipe --header 2 -N7 $JOIN
	like_parallel --pipe-part -a in --block 10 $JOIN
	like_parallel --pipe-part -a in -j2 $JOIN
	like_parallel --pipe-part -a in --block 10 --header : $JOIN
	like_parallel --pipe-part -a in --block 20 --recend '' wc -c
	printf '>a 5>3\nAC\n>b\nGT\n>c\nA\n' >in
	like_parallel --pipe -N1 --recstart '>' $JOIN
	like_parallel --pipe -N2 --recstart '>' --recend '\n' $JOIN
	like_parallel --pipe-part -a in --block 2 --recstart '>' --recend '\n' $JOIN
}

suite records_are_counted records_have_ends_and_starts every_block_has_the_header \
    a_row_of_csv_is_not_cut parts_make_up_the_file a_job_cannot_read_past_its_part \
    a_job_need_not_read_its_part parts_need_a_file a_file_that_shrinks_fails_its_job \
    parts_are_retried_and_sharded a_resume_sees_a_changed_part parts_reach_into_the_sandbox \
    a_halt_leaves_the_rest_of_the_file many_slots_get_narrower_pipes gnu_parallel_agrees
