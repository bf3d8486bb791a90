# The flags that confine jobs.  The library's own tests try each guard.
. "$(dirname "$0")/common.sh"

pipelines_work_in_the_sandbox() {
	needs_sandbox
	gives '3 2 1' weft --sandbox --shell 'seq {} | gzip | gzip -d | sort -r 2>/dev/null' ::: 3
	echo text | gives TEXT weft --sandbox --pipe tr a-z A-Z
	gives 'a' weft --sandbox --shell "$(printf 'cat <<E\n$(echo {})\nE')" ::: a
}

files_must_be_allowed() {
	needs_sandbox
	mkdir in made
	echo text >in/file
	exits 1 weft --sandbox cat ::: in/file
	gives text weft --allow-read in cat ::: in/file
	exits 1 weft --allow-read . cp {} made ::: in/file
	gives '' weft --allow-read in --allow-write made cp {} made ::: in/file
	holds made/file text
	refuses "cannot allow 'missing'" weft --allow-read missing true ::: a
}

a_local_program_must_be_allowed() {
	needs_sandbox
	printf '#!/bin/sh\necho "$1"\n' >tool
	chmod +x tool
	exits 1 weft --sandbox ./tool ::: a
	has err 'add others with --allow-read'
	gives a weft --allow-read tool ./tool ::: a
}

sockets_must_be_allowed() {
	needs_sandbox
	command -v perl >/dev/null || skip 'no perl'
	script='exit !socket(S, 2, 1, 0)' # makes a TCP socket, and leaves it unconnected
	gives '' weft perl -e "$script" ::: a
	exits 1 weft --sandbox perl -e "$script" ::: a
	gives '' weft --allow-net perl -e "$script" ::: a
}

the_sandbox_hides_the_environment() {
	needs_sandbox
	gives "PATH=$PATH LC_ALL=C KEPT=1 SET=2" env -i PATH="$PATH" LC_ALL=C SECRET=x KEPT=1 SET=0 \
	    weft --sandbox --env KEPT --env SET=1 --env SET=2 env -u TMPDIR -u GIT_CONFIG_NOSYSTEM -u ::: none
}

variables_can_be_set_without_a_sandbox() {
	gives '1 2' env A=1 B=1 weft -k --env B=2 printenv ::: A B
}

address_space_is_limited() {
	[ -z "${SANITIZE:-}" ] || skip 'a sanitizer takes terabytes of address space'
	gives '' weft --address-space 64M dd if=/dev/null status=none bs={} conv=swab ::: 1M
	gives '' weft dd if=/dev/null status=none bs={} conv=swab ::: 200M
	exits 1 weft --address-space 64M dd if=/dev/null status=none bs={} conv=swab ::: 200M
}

cpu_time_is_limited() {
	exits 1 weft --cpu-time 1 --shell 'while :; do : {}; done' ::: a
	has err 'crashed: CPU time limit of 1 s (reached'
}

jobs_can_be_contained() {
	if weft --features | grep -q '^containment: no'; then
		refuses 'cannot confine' weft --contain true ::: a
	else
		gives 1 weft --contain --shell ': {}; echo $PPID' ::: a
	fi
}

the_sandbox_gets_no_descriptors() {
	needs_sandbox
	exits 1 weft --sandbox sh -c 'echo "$0" >&8' ::: a 8>written
	holds written ''
}

variables_can_be_listed() {
	needs_sandbox
	gives '1 2 x,y' env A=1 B=2 weft -k --sandbox --env A,B --env C=x,y printenv ::: A B C
}

what_may_be_written_may_be_run() {
	needs_sandbox
	gives '' weft --allow-write . --shell 'cp /bin/true {} && ./{}' ::: copy
	gives '' weft --sandbox --shell 'cd "$TMPDIR" && cp /bin/true {} && ./{}' ::: copy
}

each_job_has_a_temporary_directory() {
	needs_sandbox
	mkdir tmp mine
	exits 0 env TMPDIR="$PWD/tmp" weft --sandbox --shell \
	    'ls -A "$TMPDIR"; echo {} >"$TMPDIR/file"; echo "$TMPDIR"' ::: a b c
	same 3 "$(sort -u out | grep -c "^$PWD/tmp/")"
	same 3 "$(wc -l <out)"
	same '' "$(ls -A tmp)"
	gives mine weft --allow-write mine --env TMPDIR=mine printenv ::: TMPDIR
	gives a env TMPDIR="$PWD/missing" weft --sandbox echo ::: a
}

a_job_has_its_own_paths() {
	needs_sandbox
	mkdir -p in made/a made/b
	echo A >in/a.txt
	echo B >in/b.txt
	ln -s made linked
	gives '' weft --allow-read {} --allow-write 'linked/{/.}' cp {} 'made/{/.}' \
	    ::: in/a.txt "$PWD/in/b.txt"
	holds made/b/b.txt B
	exits 1 weft -j1 --allow-read 'in/{}.txt' --shell ': {}; cat in/a.txt' ::: a b
	holds out A
	has err "'b': failed"
	gives 'A B' weft -n2 --allow-read {} cat ::: in/a.txt in/b.txt
	gives 'A B' weft -j1 -X --allow-read {} cat ::: in/a.txt in/b.txt
	(cd in && gives A weft --allow-read '{//}/{/.}.txt' cat '{.}.txt' ::: a.log)
	refuses "cannot allow 'missing/'" weft --allow-read 'missing/{}' true ::: a
}

an_item_cannot_widen_its_path() {
	needs_sandbox
	mkdir -p in/good/data in/data other/data
	ln -s ../other in/link
	for item in '' . ./ / .. ../other good/.. link missing; do
		exits 1 weft -j1 --allow-read 'in/{}/data' echo ran {} ::: "$item" good
		holds out 'ran good'
		has err '1 completed, 1 never started'
	done
	exits 1 weft --allow-read 'in/{1}/{2}' echo ran ::: good ::: '' .
	holds out ''
}

a_job_cannot_redirect_the_next_ones_path() {
	needs_sandbox
	mkdir -p open/in/a open/in/b closed/b
	echo secret >closed/b/file
	exits 1 weft -j1 --joblog log --allow-write open --allow-read 'open/in/{}' --shell \
	    'cat open/in/{}/file; mv open/in open/old; ln -s ../closed open/in' ::: a b
	holds out ''
}

refusals_are_explained() {
	needs_sandbox
	mkdir 'in put' made
	echo text >'in put/file'
	script='cat "in put/file"; ls "in put"; echo >made/{}'
	exits 1 weft --sandbox --shell "$script" ::: a b
	same 1 "$(grep -c -e --explain err)"
	exits 1 weft --explain --shell "$script" ::: a b
	same 1 "$(grep -c "was refused reading '$PWD/in put/file'" err)"
	options=$(sed -n '$s/^weft: to allow what was refused://p' err)
	has err "--allow-read '$PWD/in put' --allow-write $PWD/made"
	eval "exits 0 weft --explain $options --shell \"\$script\" ::: a b"
	same 0 "$(grep -c -e reading -e writing -e --allow err)"
	exits 0 weft --explain true ::: a
	holds err 'weft: the sandbox refused nothing'
}

a_plain_program_is_refused_nothing() {
	needs_sandbox
	! grep -q selinuxfs /proc/filesystems || skip 'libselinux goes on to /proc/mounts here'
	exits 0 weft --explain ls ::: /usr
	holds err 'weft: the sandbox refused nothing'
}

containment_is_suggested_where_it_helps() {
	needs_sandbox
	for script in 'read line </proc/self/stat' 'echo >/tmp/weft-test' 'echo >/dev/shm/weft-test'; do
		exits 1 weft --explain --shell ": {}; $script" ::: a
		has err 'weft: --contain gives'
	done
	exits 1 weft --explain --shell 'echo >{}' ::: file
	same 0 "$(grep -c -e --contain err)"
	weft --features | grep -q '^containment: yes' || skip 'no containment to try the advice with'
	gives '' weft --sandbox --contain --shell \
	    'read line </proc/self/stat && echo >/tmp/{} && echo >/dev/shm/{}' ::: weft-test
}

a_link_that_containment_would_hide_is_refused() {
	needs_sandbox
	weft --features | grep -q '^containment: yes' || skip 'no containment'
	case $PWD in /tmp/*) ;; *) skip 'TMPDIR is not in /tmp' ;; esac
	mkdir -p real/a
	ln -s real link
	refuses "only as '$PWD/real'" weft --contain --allow-write "$PWD/link/{}" true ::: a
	refuses "only as '$PWD/real'" weft --contain --allow-write 'link/{}' true ::: a
	gives '' weft --contain --allow-write "$PWD/.//real/{}" true ::: a
}

a_replaced_directory_is_named() {
	needs_sandbox
	mkdir old new
	echo text >new/file
	mkfifo items
	weft -j1 --explain --allow-read old --shell 'echo started; cat old/{}' <items >out 2>err &
	exec 3>items
	echo missing >&3
	eventually grep -q started out
	mv old gone
	mv new old
	echo file >&3
	exec 3>&-
	wait $! && fail "it was read"
	has err "'old' was allowed, but has been replaced"
	same 0 "$(grep -c -e '--allow-read.*old' err)"
}

a_refused_name_stays_text() {
	needs_sandbox
	name=$(printf 'a\033[2Jb')
	: >"$name"
	exits 1 weft --explain --shell 'exec 2>&-; : <{}' ::: "$name"
	has err 'was refused reading'
	same 0 "$(tr -cd '\033' <err | wc -c)"
}

refused_calls_are_named() {
	needs_sandbox
	command -v perl >/dev/null || skip 'no perl'
	exits 1 weft --explain perl -e 'exit !socket(S, 2, 1, 0)' ::: a
	has err ' --allow-net'
	exits 1 weft --sandbox perl -e 'chroot "."' ::: a
	has err 'crashed: stopped by the sandbox for calling chroot'
}

suite what_may_be_written_may_be_run each_job_has_a_temporary_directory a_job_has_its_own_paths \
    an_item_cannot_widen_its_path a_job_cannot_redirect_the_next_ones_path refusals_are_explained \
    a_link_that_containment_would_hide_is_refused \
    containment_is_suggested_where_it_helps a_replaced_directory_is_named \
    a_plain_program_is_refused_nothing a_refused_name_stays_text refused_calls_are_named \
    pipelines_work_in_the_sandbox files_must_be_allowed a_local_program_must_be_allowed \
    sockets_must_be_allowed the_sandbox_hides_the_environment \
    variables_can_be_set_without_a_sandbox address_space_is_limited cpu_time_is_limited \
    jobs_can_be_contained the_sandbox_gets_no_descriptors variables_can_be_listed
