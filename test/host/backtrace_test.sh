#!/bin/sh
# Crash reports, however the program was built and whatever has become of its files.
# shellcheck source=test/support/suite.sh
. "$(dirname "$0")/../support/suite.sh"

CRASHER=$SOURCE/test/host/crasher.c
FAULT=crasher.c:$(grep -n 'the fault' "$CRASHER" | cut -d : -f 1)
CALL=crasher.c:$(grep -n 'the call' "$CRASHER" | cut -d : -f 1)
# shellcheck disable=SC3045 # every shell has it
ulimit -S -c 0

compile() {
	${CC:-cc} -O2 -I"$SOURCE/include" -Wl,--build-id -x "${DIALECT:-c}" "$CRASHER" -x none "$@"
}

# build [OPTION...]
# shellcheck disable=SC2086 # no word if there is no sanitizer
build() {
	compile -o crasher ${SANITIZE:+-fsanitize=$SANITIZE -fno-sanitize=undefined} "$@" \
	    -L"$BUILD" -Wl,-rpath,"$BUILD" -lweft -ldl
}

build_plug_in() {
	compile -g -DPLUG_IN -shared -fPIC -o "$@"
}

need_libdw() {
	[ -z "$(env LD_PRELOAD=libdw.so.1 true 2>&1)" ] || skip 'libdw is missing'
}

says() {
	grep -q -- "$1" report || fail "no <$1> in: $(cat report)"
}

says_lines() {
	says "^  #0 inner at .*$FAULT (inlined)\$"
	says "^  #0 outer at .*$CALL\$"
}

# says_offset NAME FILE: the first frame has no function, but all that addr2line needs.
says_offset() {
	says "^  #0 $1+0x[0-9a-f]* (build ID $(readelf -n "$2" | sed -n 's/.*Build ID: //p'))\$"
	addr2line -e "$2" "$(sed -n 's/^  #0 .*+\(0x[0-9a-f]*\) .*/\1/p' report)" | grep -F "$FAULT"
}

debug_information_gives_lines() {
	need_libdw
	for options in '-fPIE -pie' '-fno-PIE -no-pie' -O0 -gdwarf-4; do
		# shellcheck disable=SC2086
		build -g $options
		./crasher >report
		says_lines
	done
	objcopy --remove-section .debug_aranges crasher
	./crasher >report
	says_lines
}

a_symbol_table_gives_functions() {
	need_libdw
	build
	./crasher >report
	says '^  #0 outer in /.*/crasher+0x'
}

a_stripped_program_gives_offsets() {
	for options in '-fPIE -pie' '-fno-PIE -no-pie'; do
		# shellcheck disable=SC2086
		build -g $options
		strip -o stripped crasher
		./stripped >report
		says_offset '/.*/stripped' crasher
	done
}

a_static_program_gives_offsets_or_more() {
	[ -z "${SANITIZE:-}" ] || skip 'sanitizers cannot be linked statically'
	# shellcheck disable=SC2046
	compile -g -static -o crasher "$BUILD/libweft.a" $(pkg-config --static --libs libseccomp libbsd) \
	    $(sed -n 's/^Libs.private://p' "$SOURCE/packaging/weft.pc.in")
	./crasher >report
	says '^  #1 '
	strip -o stripped crasher
	./stripped >report
	says_offset '/.*/stripped' crasher
}

a_linked_debug_file_is_read() {
	need_libdw
	build -g
	objcopy --only-keep-debug crasher crasher.debug
	objcopy --strip-all --add-gnu-debuglink=crasher.debug crasher
	./crasher >report
	says_lines
}

without_libdw_there_are_offsets() {
	build -g
	: >libdw.so.1
	LD_LIBRARY_PATH=$PWD${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} ./crasher >report
	says_offset 'outer in /.*/crasher' crasher
}

debuginfod_is_not_asked() {
	build -s
	DEBUGINFOD_URLS=file://$PWD/server DEBUGINFOD_CACHE_PATH=$PWD/cache ./crasher >report
	says '^  #0 /.*/crasher+0x'
	[ ! -e cache ]
}

only_a_library_loaded_before_the_task_is_read() {
	need_libdw
	build
	build_plug_in one.so
	build_plug_in two.so -O0
	./crasher early ./one.so >report
	says_lines
	./crasher late ./one.so >report
	says_offset one.so one.so
	./crasher swapped ./one.so ./two.so >report
	says_offset two.so two.so
}

a_replaced_library_gives_no_false_names() {
	build
	build_plug_in one.so
	build_plug_in two.so -O0
	AFTER='mv one.so old.so && mv two.so one.so' ./crasher early ./one.so >report
	says_offset '/.*/one.so' old.so
}

a_removed_program_is_still_read() {
	need_libdw
	build -g
	AFTER='rm crasher' ./crasher >report
	says_lines
}

a_truncated_library_harms_only_the_task() {
	build
	build_plug_in one.so
	./crasher truncated ./one.so >report
	says '^crashed: signal [0-9]* (Bus error)'
	case $(uname -m) in
	x86_64 | aarch64) says '^  #0 0x' ;;
	*) skip 'the address is known only on x86-64 and arm64' ;;
	esac
}

cxx_names_are_demangled() {
	need_libdw
	[ -x "$BUILD/test/host/cxx_host" ] || skip 'no C++ compiler'
	DIALECT=c++ build -g -Wl,--no-as-needed -lstdc++
	./crasher >report
	says "^  #0 outer(weft_task\*, void\*) at .*$CALL\$"
}

dump_core() {
	case $(cat /proc/sys/kernel/core_pattern) in
	core*) ;;
	*) skip 'cores go elsewhere' ;;
	esac
	[ -z "${SANITIZE:-}" ] || skip 'sanitizers turn cores off'
	# shellcheck disable=SC3045
	ulimit -S -c unlimited || skip 'cores are forbidden'
	build -g
	./crasher >report
}

a_traced_crash_still_dumps_core() {
	dump_core
	says '^  #0 '
	[ -s "$(echo core*)" ]
}

the_core_shows_the_fault() {
	command -v gdb >/dev/null || skip 'gdb is missing'
	dump_core
	gdb -nx -batch -ex 'bt 1' -ex 'p $_siginfo.si_code' crasher core* >report 2>&1
	says "^#0 .*inner .*$FAULT"
	says '= 1$'
}

a_sanitizer_still_reports() {
	build -g -fsanitize=address || skip 'AddressSanitizer is missing'
	ASAN_OPTIONS=handle_segv=2 ./crasher >report 2>&1
	says 'AddressSanitizer: SEGV on unknown address'
	says '^crashed: a sanitizer found null-deref'
	says '^  #[0-9]* outer '
}

suite debug_information_gives_lines a_symbol_table_gives_functions \
    a_stripped_program_gives_offsets a_static_program_gives_offsets_or_more \
    a_linked_debug_file_is_read without_libdw_there_are_offsets debuginfod_is_not_asked \
    only_a_library_loaded_before_the_task_is_read a_replaced_library_gives_no_false_names \
    a_removed_program_is_still_read a_truncated_library_harms_only_the_task \
    cxx_names_are_demangled a_traced_crash_still_dumps_core the_core_shows_the_fault \
    a_sanitizer_still_reports
