#!/bin/sh
# C++ exceptions from the callbacks that run in the caller.  The cases are in cxx_exceptions.cc.
# shellcheck source=test/support/suite.sh
. "$(dirname "$0")/../support/suite.sh"

HOST=$BUILD/test/host/cxx_exceptions
# shellcheck disable=SC3045 # every shell has it
ulimit -S -c 0

# unwinds CASE: with the static library and with the shared one.
unwinds() {
	[ -x "$HOST" ] || skip 'no C++ compiler'
	timeout 60 "$HOST" "$1"
	LD_LIBRARY_PATH=$BUILD${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} timeout 60 "${HOST}_shared" "$1"
}

a_reducer_that_throws_ends_its_run() { unwinds reducer; }
an_exception_ends_each_run_that_it_passes() { unwinds nested_reducers; }
a_watcher_that_throws_ends_a_verb() { unwinds watcher_in_verbs; }
a_handle_goes_on_after_its_watcher_has_thrown() { unwinds watcher_on_handle; }
a_watcher_that_throws_ends_a_stream() { unwinds watcher_in_streams; }
a_watcher_that_throws_ends_a_call() { unwinds watcher_in_calls; }
a_watcher_that_throws_still_lets_a_worker_close() { unwinds watcher_in_worker_close; }
an_answerer_that_throws_ends_a_call() { unwinds answerer_in_calls; }
a_pull_that_throws_ends_its_stream() { unwinds pull; }
a_close_that_throws_leaves_no_source_open() { unwinds close; }
a_thread_can_exit_after_an_exception_or_from_a_reducer() { unwinds thread_exit; }

a_second_exception_during_the_first_aborts() {
	[ -x "$HOST" ] || skip 'no C++ compiler'
	timeout 60 "$HOST" two_at_once || status=$?
	same 134 "${status:-0}"
}

the_library_does_not_load_an_unwinder() {
	[ -z "${SANITIZE:-}" ] || skip 'the sanitizers need one'
	readelf --dynamic "$BUILD/libweft.so" | grep NEEDED >needed
	! grep libgcc_s needed || fail 'it would make every fork dearer'
}

suite a_reducer_that_throws_ends_its_run an_exception_ends_each_run_that_it_passes \
    a_watcher_that_throws_ends_a_verb a_handle_goes_on_after_its_watcher_has_thrown \
    a_watcher_that_throws_ends_a_stream a_pull_that_throws_ends_its_stream \
    a_watcher_that_throws_ends_a_call an_answerer_that_throws_ends_a_call \
    a_watcher_that_throws_still_lets_a_worker_close a_close_that_throws_leaves_no_source_open \
    a_thread_can_exit_after_an_exception_or_from_a_reducer \
    a_second_exception_during_the_first_aborts the_library_does_not_load_an_unwinder
