#!/bin/sh
. "$(dirname "$0")/../support/suite.sh"

unarchive=$BUILD/examples/unarchive

make_files() {
	[ -x "$unarchive" ] || skip 'libarchive is not installed'
	if weft --features | grep -Eiq '^(seccomp|landlock): no'; then
		skip 'there is no sandbox here'
	fi
	cp "$SOURCE/README" "$BUILD/libweft.a" .
	: >empty
}

# shellcheck disable=SC2002 # a pipe, in which nothing can seek
reads_back() {
	same "$(printf 'libweft.a\nempty\nREADME')" "$("$unarchive" <"$1")"
	for member in libweft.a empty README; do
		cat "$1" | "$unarchive" $member >copy
		cmp $member copy
	done
}

# refuses REASON [MEMBER]
refuses() {
	reason=$1
	shift
	status=0
	"$unarchive" "$@" >/dev/null 2>report || status=$?
	same 1 $status
	grep -iq "$reason" report || fail "$(cat report)"
}

tar_files_are_read() {
	make_files
	tar cf plain.tar libweft.a empty README
	gzip -1 <plain.tar >packed.tgz
	reads_back plain.tar
	reads_back packed.tgz
}

zip_files_are_read() {
	make_files
	command -v zip >/dev/null || skip 'zip is not installed'
	zip -q1 packed.zip libweft.a empty README
	reads_back packed.zip
}

damage_is_reported() {
	make_files
	tar cf plain.tar libweft.a README
	head -c 100000 plain.tar | refuses truncated
	gzip -1 <plain.tar | head -c 100000 | refuses truncated libweft.a
	refuses 'unrecognized archive format' <README
	refuses 'is a directory' <.
	refuses 'absent is not in the archive' absent <plain.tar
}

names_cannot_command_the_terminal() {
	make_files
	: >"$(printf 'a\033b\nc')"
	same 'a\033b\nc' "$(tar cf - a?b?c | "$unarchive")"
}

suite tar_files_are_read zip_files_are_read damage_is_reported names_cannot_command_the_terminal
