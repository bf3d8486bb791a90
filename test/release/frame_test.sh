#!/bin/sh
# The user's environment does not change what a test script tests.
# shellcheck disable=SC2086 # CC may hold options
. "$(dirname "$0")/../support/suite.sh"

another_copy_on_the_library_path_is_not_used() {
	echo 'void other(void) {}' | ${CC:-cc} -shared -fPIC -x c -o libweft.so.0 -
	LD_LIBRARY_PATH=$PWD${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} \
	    sh "$SOURCE/test/manual/manual_test.sh" "$SOURCE/README" >report || fail "$(cat report)"
	grep '^ok ' report
}

run_inner_suite() {
	sh "$SOURCE/test/manual/manual_test.sh" "$SOURCE/README"
}

the_choice_of_a_test_does_not_reach_a_suite_inside_it() {
	same 'ok run_inner_suite' "$(ONLY=run_inner_suite sh "$SOURCE/test/release/frame_test.sh")"
}

suite another_copy_on_the_library_path_is_not_used \
    the_choice_of_a_test_does_not_reach_a_suite_inside_it
