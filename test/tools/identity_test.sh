#!/bin/sh
# Crashes sort into their bugs, and frames have names.
# shellcheck source=test/support/suite.sh
. "$(dirname "$0")/../support/suite.sh"
# shellcheck source=test/tools/bugs.sh
. "$SOURCE/test/tools/bugs.sh"

CRASHES='null_write null_string first_assert second_assert give_up_here give_up_there double_free
    nested endless wild_call leave'

# Each task's position is its input, so no two crashes are quite alike.
crash_everywhere() {
	for mode in fresh reused kept spawned; do
		# shellcheck disable=SC2086
		run $mode $CRASHES $CRASHES endless endless endless endless nested
		completed 0
		cp report "report.$mode"
	done
	identities_are_distinct report.*
}

each_bug_has_one_identity() {
	for linking in shared static; do
		for optimising in -O0 -O2; do
			build "$linking" "${CC:-cc}" $optimising
			crash_everywhere
		done
	done
}

so_it_has_in_a_static_program() {
	need "${CC:-cc}" -static
	# shellcheck disable=SC2046
	compile "${CC:-cc}" -static -o bugs "$BUILD/libweft.a" $(pkg-config --static --libs libseccomp libbsd) \
	    $(sed -n 's/^Libs.private://p' "$SOURCE/packaging/weft.pc.in")
	crash_everywhere
	says '^null_write .*| null_write perform '
}

so_it_has_without_symbols() {
	build shared "${CC:-cc}" -s
	run fresh null_write first_assert second_assert endless null_write endless endless
	identities_are_distinct report
	says '^null_write .*| ? '
}

a_function_with_a_name_of_wefts_still_counts() {
	for linking in shared static; do
		build "$linking" "${CC:-cc}"
		run fresh namesake namesake
		same 2 "$(cut -d ' ' -f 2 report | sort -u | wc -l)"
	done
}

it_outlasts_a_change_elsewhere() {
	build shared "${CC:-cc}"
	run fresh null_write first_assert
	mv report report.before
	echo 'int more(int n) { return n * 3; }' >more.c
	compile "${CC:-cc}" -include more.c -o bugs -L"$BUILD" -Wl,-rpath,"$BUILD" -lweft
	run fresh null_write first_assert
	identities_are_distinct report report.before
}

frames_are_named_with_or_without_libdw() {
	build shared "${CC:-cc}"
	run fresh null_write wild_call fine
	says '^null_write .*| null_write perform '
	says '^wild_call .*| ? '
	says '^fine 0000000000000000 completed'
	mv report report.with
	: >libdw.so.1
	LD_LIBRARY_PATH=$PWD${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} run fresh null_write wild_call
	says '^null_write .*| null_write perform '
	identities_are_distinct report report.with
}

suite each_bug_has_one_identity so_it_has_in_a_static_program so_it_has_without_symbols \
    a_function_with_a_name_of_wefts_still_counts \
    it_outlasts_a_change_elsewhere frames_are_named_with_or_without_libdw
