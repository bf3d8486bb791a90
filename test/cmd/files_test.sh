# --output: a job's file is whole or absent.  And no item leads out of a path.
. "$(dirname "$0")/common.sh"

# tree WORDS: all that is in the directory o, hidden or not.
tree() {
	same "$1" "$(find o -mindepth 1 | cut -c 3- | sort | paste -s -d ' ' -)"
}

stdout_or_out_becomes_the_file() {
	exits 0 weft --output 'o/{}/f.txt' --tag 'echo {}; echo said >&2' ::: a
	holds o/a/f.txt a
	holds out ''
	has err said
	gives f.tar.gz weft --output 'o/f.tar.gz' 'echo {} >{out}; touch {out}.junk; basename {out}' ::: b
	holds o/f.tar.gz b
	gives '' weft -j 1 --output 'j/{#}' 'ls -A "$(dirname {out})"; touch {out} {out}{}' ::: $(seq 20)
	gives '' weft --output o/empty true ::: a
	tree 'a a/f.txt empty f.tar.gz'
	weft -u --output o/u 'echo {}; echo said >&2' ::: a >both 2>&1
	holds o/u a
	gives '' weft --workdir w --output '{}.x' --env 'O={out}' 'echo {} >"$O"' ::: -n
	[ -e ./-n.x ]
	seq 100000 | weft --pipe -N 60000 --output 'p{#}' cat
	cat p1 p2 >all
	seq 100000 | cmp - all
}

only_a_job_that_completes_leaves_a_file() {
	mkdir o
	echo older >o/a
	for way in '>{out}' ''; do
		exits 1 weft --output 'o/{}' "echo {} $way; exit 1" ::: a new/deep/b
		exits 1 weft --output 'o/{}' "echo {} $way; kill -KILL \$\$" ::: a b
		exits 1 weft --timeout 0.2 --output 'o/{}' "echo {} $way; sleep 99" ::: a b
		holds o/a older
		tree a
	done
	exits 1 weft --output 'o/{}' 'mkdir -p {out}/x/y; chmod 500 {out}/x; : {}' ::: b
	has err 'is no regular file'
	exits 2 sh -c 'ulimit -f 8; weft --output o/a seq ::: 100000'
	has err 'File too large'
	holds o/a older
	tree a
}

a_job_that_makes_no_file_has_failed() {
	set -- weft --joblog log --output 'o/{}' --retry-delay 0
	exits 1 "$@" ': {} {out}' ::: a
	has err "'a': failed: did not make 'o/a': it exited 0, but wrote nothing to {out}"
	same "-1:: a o/a:failed" "$(logged 7,9,10)"
	rm log
	exits 0 "$@" --retries 3 'echo >>n; case $(wc -l <n) in 1) echo {} >{out}; exit 1 ;;
	    2) ;; 3) echo whole >>{out} ;; esac' ::: a
	holds o/a whole
}

an_older_file_lends_its_mode() {
	umask 022
	echo secret >a
	chmod 600 a
	weft --output {} 'tr a-z A-Z <{}' ::: a
	weft --output {} 'tr S Z <{} >{out}' ::: a
	holds a ZECRET
	weft --output b 'cp /bin/sh {out}; : {}' ::: a
	weft --output c echo ::: a
	same '600 755 644' "$(stat -c %a a b c | paste -s -d ' ' -)"
}

two_jobs_cannot_share_a_file() {
	set -- --output 'o/{/.}.txt' echo ::: x/a.c b.c y/a.c
	exits 1 weft "$@"
	has err "'y/a.c': never started: its --output 'o/a.txt': it is also that of job 1, 'x/a.c'"
	exits 1 weft --resume "$@"
	has err 'also that of job 1'
	exits 1 weft --dry-run "$@"
	has err 'also that of job 1'
	holds o/a.txt x/a.c
	ln -s o link
	exits 1 weft --output {} echo ::: o/n link/n "$PWD/o/n" o/../o/n ./o//n
	has err '1 completed, 4 never started'
}

nor_can_jobs_of_different_shards() {
	for shard in 1 2 3 4; do
		weft --shard $shard/4 --output 'o/{/}' 'echo {} | tee {out}' ::: $(seq -f %g/f 9) g h || :
	done >out 2>err
	same '1/f g h' "$(sort out | paste -s -d ' ' -)"
	same 8 "$(grep -c "also that of job 1, '1/f'" err)"
	for shard in 1 2 3 4; do
		weft --shuf --shard $shard/4 --output 'p/{/}' 'echo {} | tee {out}' ::: $(seq -f %g/f 99) || :
	done >out 2>err
	holds out 1/f
}

no_job_replaces_a_file_of_the_batch() {
	printf '%s\n' log json t.csv list fine >list
	exits 1 weft --joblog log --json ./json --results t.csv --output {} echo :::: list
	for owner in --joblog --json --results 'the input'; do
		has err "it is also that of $owner"
	done
	has err '1 completed, 4 never started'
	holds list 'log json t.csv list fine'
	exits 1 weft --joblog other --output {} echo ::: other.live other.signature
	has err '0 completed, 2 never started'
	exits 1 weft --output {} echo <list
	holds list 'log json t.csv list fine'
}

no_item_leads_out() {
	mkdir -p top/o top/outside
	cd top
	ln -s ../outside o/link
	mkfifo o/pipe
	for option in --output --workdir; do
		exits 1 weft $option 'o/{}' true ::: ../outside/x a/../../x link/x pipe
		has err '0 completed, 4 never started'
		has err 'it goes through ..'
		has err 'it goes through a symbolic link'
		exits 1 weft $option 'o{}' true ::: /../../x
		exits 0 weft $option 'o/{}' true ::: "/abs$option"
		exits 0 weft $option '{}' true ::: "../free$option"
		[ -e "o/abs$option" ]
		[ -e "../free$option" ]
	done
	exits 1 weft --workdir '{}/tmp' true ::: ''
	exits 1 weft --output 'o/{}' true ::: '' . a/ abs--workdir "$(printf '%0300d' 0)"
	has err '0 completed, 5 never started'
	same '' "$(ls outside)"
	[ ! -e x ] && [ ! -e ../x ] && [ -p o/pipe ]
}

a_resume_makes_what_is_missing_or_stale() {
	touch -d '1 hour ago' a b c
	mkdir d
	set -- weft -k --resume --output 'o/{}' 'echo {} | tee {out}' ::: a b c d
	gives 'a b c d' "$@"
	gives '' "$@"
	rm o/a
	touch -d tomorrow b d
	gives 'echo a | tee o/a echo b | tee o/b' weft --dry-run --resume --output 'o/{}' \
	    'echo {} | tee {out}' ::: a b c d
	gives 'a b' "$@"
	mkdir w
	touch -d tomorrow w/c
	gives c weft --workdir w --resume --output 'o/{}' 'echo {} | tee {out}' ::: a c
}

a_log_decides_for_jobs_that_did_not_complete() {
	set -- -k --joblog log --output 'o/{}' 'echo {}; [ {} != bad ] && : >{out}' :::
	exits 1 weft "$@" a b bad
	rm o/a
	touch o/new
	exits 1 weft --resume "$@" a b bad new
	holds out 'a new'
	has err '1 failure stands'
	touch o/bad
	exits 1 weft --resume-failed "$@" a b bad new
	holds out bad
	refuses 'different settings' weft --resume --output 'p/{}' --joblog log \
	    'echo {}; [ {} != bad ] && : >{out}' ::: a
}

the_next_run_clears_up_after_a_kill() {
	set -- weft --output 'o/{}' "$AWAIT"' echo half >{out}; echo $$ >pid{#}; await go; : {}' :::
	"$@" x/a &
	eventually test -s pid1
	live=$!
	gives '' weft --output 'o/{}' echo ::: x/b
	same 1 "$(find o -name a | wc -l)"
	kill -KILL $live
	wait $live || :
	eventually is_gone "$(cat pid1)"
	gives '' weft --resume --output 'o/{}' echo ::: x/b
	tree 'x x/b'
}

an_interruption_leaves_nothing() {
	weft --output 'o/{}' "$AWAIT"' trap "exit 0" TERM; echo {} >{out}; touch up; await go' ::: a 2>err &
	eventually test -e up
	kill $!
	ends 143 $!
	[ ! -e o ]
}

# Signals the job, and once its file has a name weft and its scope.  Fails if that was too slow.
shut_down() {
	rm -f job keeper
	echo older >o/a
	weft -j 3 --output 'o/{}' "$AWAIT"' trap "exit 0" TERM; echo half >{out}
	    case {} in c) echo $PPID >keeper ;; *) echo $$ >>job ;; esac; await go' ::: a b c 2>err &
	eventually test -s keeper
	eventually has_lines job 2
	scope=$(parent_of "$(cat keeper)") jobs=$(cat job)
	read_clock
	start=$now
	# shellcheck disable=SC2086
	kill $jobs
	until [ -e o/b ]; do :; done
	kill $! "$scope"
	read_clock
	wait $! || :
	[ $((now - start)) -lt 12 ]
}

a_signal_to_every_process_takes_the_file_back() {
	mkdir o
	attempts=0
	until shut_down; do
		rm -f o/b
		[ $((attempts += 1)) -lt 30 ] || skip 'this machine cannot send them soon enough'
	done
	holds o/a older
	tree a
	has err '0 completed'
}

the_sandbox_lets_a_job_write_its_own() {
	needs_sandbox
	gives '' weft --sandbox --output 'o/{}' 'echo {} >{out}.tmp; mv {out}.tmp {out}' ::: a
	gives '' weft --sandbox --output 'o/{}' echo ::: b
	exits 1 weft --sandbox --output 'o/{}' 'echo {} >{out}; echo spoiled >o/a' ::: c
	exits 1 weft --sandbox --output 'o/{}' 'echo {} >{out}; touch "$(dirname {out})/../x"' ::: c
	holds o/a a
	tree 'a b'
}

a_directory_for_each_job_needs_few_descriptors() {
	seq 400 >list
	gives '' sh -c 'ulimit -n 128; weft -j 2 -a list --output o/{}/f touch {out} -d @{}'
	same 800 "$(find o -mindepth 1 | wc -l)"
}

# With a log, a job is made ready only when the one before it has ended.
no_job_gets_a_directory_that_another_has_spoilt() {
	gives '700 700' weft -j 1 --joblog log --output 'o/{}' \
	    'd=$(dirname {out}); stat -c %a "$d"; touch {out}; chmod 300 "$d"' ::: a b
	tree 'a b'
}

what_cannot_work_is_refused() {
	refuses 'name of a file' weft --output o/ echo ::: a
	refuses '-X cannot' weft -X --output {} echo ::: a
	refuses 'other groups' weft -X --resume --output {#} echo ::: a
	refuses "job's slot" weft --output {%} echo ::: a
	refuses 'or an --output' weft --resume echo ::: a
}

suite stdout_or_out_becomes_the_file only_a_job_that_completes_leaves_a_file \
    a_job_that_makes_no_file_has_failed an_older_file_lends_its_mode two_jobs_cannot_share_a_file \
    nor_can_jobs_of_different_shards no_job_replaces_a_file_of_the_batch no_item_leads_out a_resume_makes_what_is_missing_or_stale \
    a_log_decides_for_jobs_that_did_not_complete the_next_run_clears_up_after_a_kill \
    an_interruption_leaves_nothing a_signal_to_every_process_takes_the_file_back \
    a_directory_for_each_job_needs_few_descriptors no_job_gets_a_directory_that_another_has_spoilt \
    the_sandbox_lets_a_job_write_its_own what_cannot_work_is_refused
