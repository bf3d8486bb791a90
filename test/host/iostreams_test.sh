#!/bin/sh
# C++ streams that are not synchronised with stdio, with libstdc++ shared and linked in.
# shellcheck source=test/support/suite.sh
. "$(dirname "$0")/../support/suite.sh"

HOSTS="cxx_streams cxx_streams_static"

need_hosts() {
	[ -x "$BUILD/test/host/cxx_streams" ] || skip "no C++ compiler"
}

# prints_all_once OPTION...
prints_all_once() {
	need_hosts
	printf 'caller\ntask\ntask\n' >expected
	for host in $HOSTS; do
		"$BUILD/test/host/$host" "$@" >actual 2>&1
		sort actual | diff expected -
	done
}

output_is_neither_lost_nor_doubled() {
	for stream in narrow wide log; do
		for way in plain late exit reuse spawner capture; do
			prints_all_once $stream $way
		done
	done
}

captured_lines_survive_a_crash() {
	prints_all_once capture crash
	prints_all_once capture crash wide spawner
}

lost_output_is_reported() {
	need_hosts
	for host in $HOSTS; do
		status=0
		"$BUILD/test/host/$host" >/dev/full || status=$?
		[ $status = 28 ] # ENOSPC
	done
}

the_library_needs_no_cxx_runtime() {
	readelf --dynamic "$BUILD/libweft.so" >dynamic
	[ -n "$SANITIZE" ] || [ "$(grep -cF 'c++' dynamic)" = 0 ]
}

suite output_is_neither_lost_nor_doubled captured_lines_survive_a_crash lost_output_is_reported \
	the_library_needs_no_cxx_runtime
