#!/bin/sh
# What a sanitizer finds in a task is its outcome, however the program was linked.
# shellcheck source=test/support/suite.sh
. "$(dirname "$0")/../support/suite.sh"
# shellcheck source=test/tools/bugs.sh
. "$SOURCE/test/tools/bugs.sh"

# Names in the sanitizer's own report take most of the time.
ASAN_OPTIONS=intercept_tls_get_addr=0:symbolize=0
export ASAN_OPTIONS

# in_each_build CHECK COMPILER OPTION: with both kinds of libweft, and the runtime's other kind.
in_each_build() {
	need_hooks
	build static "$2" "$3"
	$1
	build shared "$2" "$3"
	$1
	case $2$3 in
	*leak) return ;; # with -static-liblsan, gcc 12 makes programs that cannot start
	gcc*) build shared gcc "$3" -static-libasan -static-libubsan -static-libtsan ;;
	*thread) return ;; # before version 15 there is no other
	*) build shared clang "$3" -shared-libsan -Wl,-rpath,"$(clang -print-runtime-dir)" ;;
	esac
	$1
}

# in_each_worker TASK...: leaves the last report, and the identities agree with the others.
in_each_worker() {
	for mode in ${MODES:-fresh reused kept}; do
		run "$mode" fine "$@" "$@" fine
		completed 2
		cp report "report.$mode"
	done
	identities_are_distinct report.*
}

check_addresses() {
	in_each_worker overflow use_after_free double_free copy_too_much print_too_much null_write
	says '^overflow [0-9a-f]* crashed: a sanitizer found heap-buffer-overflow | overflow '
	found use_after_free heap-use-after-free
	found double_free double-free
	found copy_too_much heap-buffer-overflow
	says 'ERROR: AddressSanitizer: heap-use-after-free' errors
	says '^null_write [0-9a-f]* crashed: signal 11 .*| null_write '
	says 'ERROR: AddressSanitizer: SEGV' errors
}

check_leaks() {
	in_each_worker leak other_leak
	found leak memory-leak
	found other_leak memory-leak
	says 'ERROR: LeakSanitizer' errors
	for mode in leaking leaking-kept prepared; do
		run $mode hold hold leak hold
		completed 3
		[ "$(grep -c 'leak of' errors)" = 1 ] || fail "$ran: $(cat errors)"
	done
}

check_heap() {
	check_addresses
	check_leaks
}

check_undefined() {
	in_each_worker signed_overflow bad_shift
	found signed_overflow signed-integer-overflow
	found bad_shift invalid-shift-exponent
	says 'runtime error: signed integer overflow' errors
}

check_threads() {
	MODES=${MODES:-fresh reused kept prepared} in_each_worker race
	found race data-race racer
	says 'WARNING: ThreadSanitizer: data race' errors
}

gcc_address() { in_each_build check_heap gcc -fsanitize=address; }
gcc_leak() { in_each_build check_leaks gcc -fsanitize=leak; }
gcc_undefined() { in_each_build check_undefined gcc -fsanitize=undefined; }
gcc_thread() { in_each_build check_threads gcc -fsanitize=thread; }
clang_address() { in_each_build check_heap clang -fsanitize=address; }
clang_undefined() { in_each_build check_undefined clang -fsanitize=undefined; }
clang_thread() { in_each_build check_threads clang -fsanitize=thread; }

# gcc has a separate runtime for each.
two_sanitizers_work_together() {
	need_hooks
	for recovery in -fsanitize-recover=all -fno-sanitize-recover=all; do
		build shared gcc -fsanitize=address,undefined -fno-sanitize=object-size $recovery
		ASAN_OPTIONS=$ASAN_OPTIONS:halt_on_error=0 run reused use_after_free bad_shift fine
		found use_after_free heap-use-after-free
		found bad_shift invalid-shift-exponent
		completed 1
	done
}

options_that_halt_or_abort_change_nothing() {
	need_hooks
	build shared gcc -fsanitize=address,undefined
	export UBSAN_OPTIONS=halt_on_error=1:abort_on_error=1
	ASAN_OPTIONS=$ASAN_OPTIONS:abort_on_error=1 run fresh use_after_free bad_shift null_write
	found use_after_free heap-use-after-free
	found bad_shift invalid-shift-exponent
	says '^null_write [0-9a-f]* crashed: signal 11 '
}

a_finding_outranks_a_later_timeout() {
	need_hooks
	build shared gcc -fsanitize=undefined
	run hurried overflow_and_hang
	found overflow_and_hang signed-integer-overflow
}

# Without a hook, the report is still noticed as the sanitizer ends the task.
a_hook_of_the_program_is_left_alone() {
	echo 'int dprintf(); void __ubsan_on_report(void) { dprintf(2, "own hook"); }' >hook.c
	build shared gcc -fsanitize=undefined "$PWD/hook.c"
	UBSAN_OPTIONS=halt_on_error=1 run fresh bad_shift
	found bad_shift fatal-error
	says 'own hook' errors
}

confined_tasks_have_findings_but_no_leak_check() {
	need_hooks
	for compiler in gcc clang; do
		build shared $compiler -fsanitize=address,undefined
		ASAN_OPTIONS=intercept_tls_get_addr=0 run confined use_after_free bad_shift null_write leak
		found use_after_free heap-use-after-free
		found bad_shift invalid-shift-exponent
		says '^null_write [0-9a-f]* crashed: signal 11 '
		completed 1
	done
}

contained_tasks_are_checked() {
	need_hooks
	build shared gcc -fsanitize=address
	run contained overflow leak hold
	found overflow heap-buffer-overflow
	found leak memory-leak
	completed 1
}

suppressions_and_options_govern_leaks() {
	build shared gcc -fsanitize=address
	ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0 run fresh leak
	completed 1
	echo 'leak:other_leak' >suppressions
	ASAN_OPTIONS=intercept_tls_get_addr=0 LSAN_OPTIONS=suppressions=suppressions run fresh other_leak leak
	says '^other_leak 0* completed'
	says '^leak .* memory-leak'
}

a_leak_among_many_blocks_is_found() {
	build shared gcc -fsanitize=address
	run fresh hold_many_and_leak
	says 'found memory-leak'
	run leaking hold_many
	completed 1
}

# dlopen does not look in the working directory, so what lies there must not choose a runtime.
a_bare_name_preloads_nothing() {
	build_module gcc -fsanitize=address
	mkdir libraries
	compile gcc -DMODULE -shared -fPIC -o libraries/module.so
	LD_LIBRARY_PATH=$PWD/libraries${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} run loaded-by-name leak
	completed 1
}

a_check_that_cannot_be_made_blames_no_task() {
	build shared gcc -fsanitize=address
	run limited hold
	completed 1
	run fresh leak_under_tracer
	! grep -q 'exit(77)' report || skip 'a child may not trace its parent here'
	completed 1
	says 'LeakSanitizer has encountered a fatal error' errors
}

loaded_modules_bring_their_sanitizers() {
	need_hooks
	MODES='loaded loaded-kept'
	build_module gcc -fsanitize=address
	check_addresses
	in_each_worker leak
	found leak memory-leak
	LD_PRELOAD='' run loaded run_program
	completed 1
	build_module gcc -fsanitize=undefined
	check_undefined
	build_module gcc -fsanitize=thread
	check_threads
	build_module clang -fsanitize=address -shared-libsan -Wl,-rpath,"$(clang -print-runtime-dir)"
	check_addresses
}

suite gcc_address gcc_leak gcc_undefined gcc_thread clang_address clang_undefined clang_thread \
    two_sanitizers_work_together options_that_halt_or_abort_change_nothing \
    a_finding_outranks_a_later_timeout a_hook_of_the_program_is_left_alone \
    confined_tasks_have_findings_but_no_leak_check contained_tasks_are_checked \
    suppressions_and_options_govern_leaks a_leak_among_many_blocks_is_found \
    a_check_that_cannot_be_made_blames_no_task loaded_modules_bring_their_sanitizers \
    a_bare_name_preloads_nothing
