# --status, during a run and after it.
. "$(dirname "$0")/common.sh"

shows() {
	weft --status log >out && grep -q -e "$1" out
}

only_failures_that_stand_are_shown() {
	touch b c
	set -- weft -j 1 --joblog log --resume-failed 'case {} in d) kill -SEGV $$ ;; esac; [ ! -e {} ]'
	exits 1 "$@" ::: a b c d c
	rm b
	exits 1 "$@" ::: a b c d c
	cp log before
	gives "'c': failed: exit status 1 'd': crashed: signal 11 (Segmentation fault) \
'c': failed: exit status 1 5 jobs: 2 completed, 2 failed, 1 crashed" weft --status log
	gives 'c d c' weft --status log --failed
	cmp before log
	same log "$(echo log*)"
}

failed_items_can_be_read_back() {
	for items in '"a b" - "#"' '"a
b" "" " "'; do
		rm -f log
		eval "set -- $items"
		exits 1 weft --joblog log false ::: "$@"
		printf '%s\0' "$@" >expected
		weft --status log --failed -0 | weft -0k printf '%s\0' | cmp - expected
	done
	refuses 'add -0' weft --status log --failed
	rm log
	exits 1 weft --joblog log false ::: a ::: 'b c' d
	weft --status log --failed | gives 'b c+a d+a' weft -k --colsep '\t' echo {2}+{1}
	rm log
	exits 1 weft --joblog log false ::: "$(printf 'a\t"b')" ::: c,d
	refuses 'add --csv' weft --status log --failed
	weft --status log --failed --csv | gives "$(printf 'a\t"b')+c,d" weft --csv echo {1}+{2}
	rm log
	echo a | exits 1 weft --pipe --joblog log false
	shows '^block 1: failed'
	refuses 'blocks of --pipe' weft --status log --failed
}

items_stay_text_in_the_report() {
	exits 1 weft --joblog log ./{} ::: "$(printf '\033[2J')"
	shows "never started: cannot run \$'./\\\\033"
	! grep -q "$(printf '\033')" out || fail 'an escape got through'
}

a_live_run_shows_its_jobs() {
	seq 6 | weft -j 2 --joblog log "$AWAIT"' case {} in 1) exit 1 ;; 2) ;; *) await go ;; esac' 2>err &
	eventually shows '^the run is live: 2/6 done, 1 failed, 2 running, [0-9a-z]* left$'
	same "'3' '4'" "$(sed -n 's/: running for [0-9.]*s$//p' out | paste -s -d ' ' -)"
	has out "'1': failed"
	touch go
	ends 1 $!
	gives "'1': failed: exit status 1 6 jobs: 5 completed, 1 failed" weft --status log
}

a_killed_run_is_not_live() {
	set -- weft --joblog log --resume "$AWAIT"' await {}' ::: go
	"$@" &
	eventually shows "'go': running"
	kill -KILL $!
	wait $! || :
	shows 'the last run was killed'
	! grep -q running out || fail 'it shows running jobs'
	touch go
	"$@"
	gives '1 job: 1 completed' weft --status log
}

older_logs_are_read_as_they_are() {
	cp "$SOURCE/test/cmd/joblog-2/moved/log" log
	gives "'new': failed: exit status 1 4 jobs: 3 completed, 1 failed" weft --status log
	cmp log "$SOURCE/test/cmd/joblog-2/moved/log"
	gives "'e': failed: exit status 1 5 items: 4 completed, 1 failed" \
	    weft --status "$SOURCE/test/cmd/joblog-2/filled/log"
	gives 'bad killed' weft --failed --status "$SOURCE/test/cmd/joblog-1/endings.log"
}

what_is_no_log_is_refused() {
	refuses 'No such file' weft --status log
	echo notes >log
	refuses 'not a job log' weft --status log
	mkfifo pipe
	refuses 'regular file' weft --status pipe
	refuses 'no command' weft --status log echo
	refuses 'goes with --status' weft --failed echo ::: a
}

suite only_failures_that_stand_are_shown failed_items_can_be_read_back items_stay_text_in_the_report \
    a_live_run_shows_its_jobs a_killed_run_is_not_live older_logs_are_read_as_they_are \
    what_is_no_log_is_refused
