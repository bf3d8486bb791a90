# Runs a script inside the sandbox and outside it, and holds the two against each other.
# shellcheck shell=sh source-path=SCRIPTDIR
. "$(dirname "$0")/../cmd/common.sh"

OLD=2001-02-03T04:05:06.789

# A small tree with several modes, a link and old times.
furnish() {
	mkdir -p "$1/tree/sub"
	seq 300 >"$1/tree/text"
	printf '#!/bin/sh\necho ran\n' >"$1/tree/sub/tool"
	echo private >"$1/tree/private"
	ln -s text "$1/tree/link"
	chmod 755 "$1/tree/sub/tool"
	chmod 600 "$1/tree/private"
	chmod 750 "$1/tree/sub"
	find "$1" -exec touch -h -d $OLD {} +
}

# Times of the present differ from run to run.  So do the bytes of files named *.varies.
inventory() (
	cd "$1"
	find . -printf '%p %y %m %U:%G %n %l ' \
	    \( -newermt 2020-01-01 -printf 'recent\n' -o -printf '%T@\n' \) | sort
	find . -type f ! -path '*.varies*' -exec cksum {} + | sort -k 3
)

# compare_as USER SCRIPT.  Both run in the same place, since paths find their way into files.
compare_as() {
	become=
	[ "$1" = "$(id -u)" ] || become="setpriv --reuid=$1 --regid=$1 --clear-groups"
	for side in outside inside; do
		set -- "$1" "$2"
		[ $side = outside ] || set -- "$@" --allow-read . --allow-write .
		furnish place
		[ -z "$become" ] || chown -hR "$1:$1" place
		(
			script=$2
			shift 2
			cd place
			printf '%s\n' "$script" | $become env -i PATH="$PATH" LC_ALL=C.UTF-8 \
			    ../weft --timeout 300 "$@" --pipe sh -ec 'eval "$(cat)"'
		) >$side 2>&1 || fail "it fails $side as user $1: $(cat $side)"
		inventory place >>$side
		chmod -R u+rwX place
		rm -r place
	done
	diff outside inside || fail "the sandbox makes a difference for user $1"
}

# compare PROGRAM...: skips unless they are all there.  The script is on stdin.
compare() {
	needs_sandbox
	PATH=/usr/bin:/bin:/usr/local/bin
	for program; do
		command -v "$program" >/dev/null || skip "$program is missing"
	done
	cp "$BUILD/weft" . # another user may be unable to reach the build
	script=$(cat)
	compare_as "$(id -u)" "$script"
	[ "$(id -u)" != 0 ] || compare_as 65534 "$script"
}
