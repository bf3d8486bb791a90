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
	    weft --sandbox --env KEPT --env SET=1 --env SET=2 env -u ::: none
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

suite pipelines_work_in_the_sandbox files_must_be_allowed a_local_program_must_be_allowed \
    sockets_must_be_allowed the_sandbox_hides_the_environment \
    variables_can_be_set_without_a_sandbox address_space_is_limited cpu_time_is_limited \
    jobs_can_be_contained the_sandbox_gets_no_descriptors variables_can_be_listed
