#!/bin/sh
# The hooks for a runtime, tried with Rust's.  Each test also shows what goes wrong without them.
. "$(dirname "$0")/../support/suite.sh"

build_host() {
	[ -z "${SANITIZE:-}" ] || skip 'the host would lack the sanitizer'
	rustc --version >/dev/null 2>&1 || skip 'rustc is missing'
	rustc --edition 2021 -D warnings -L "$BUILD" -l dylib=weft -o host "$SOURCE/test/host/runtime.rs"
	export LD_LIBRARY_PATH="$BUILD${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
}

buffered_output_appears_once() {
	build_host
	same "$(printf '[host][line]\n[host]')" "$(./host print bare)"
	same "$(printf '[host][line]\n[half]')" "$(./host print 2>ending)"
	same completed "$(cat ending)"
	same 20 "$(./host contend 2>&1 >/dev/null | grep -cx completed)"
}

signals_do_what_the_runtime_expects() {
	build_host
	./host pipe bare 2>&1 | grep -q '^crashed: signal 13'
	same completed "$(./host pipe 2>&1)"
	./host interrupt bare 2>&1 | grep -q '^abandoned: tim'
	./host interrupt 2>&1 | grep -q '^abandoned: cancel'
}

suite buffered_output_appears_once signals_do_what_the_runtime_expects
