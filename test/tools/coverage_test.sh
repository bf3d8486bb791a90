#!/bin/sh
# Each line is counted as often as it ran, in whichever process.
# shellcheck source=test/support/suite.sh
. "$(dirname "$0")/../support/suite.sh"
# shellcheck source=test/tools/bugs.sh
. "$SOURCE/test/tools/bugs.sh"

# Each leaves the file "lines", in which a line has its count and then its text.
read_gcc() {
	gcov -t ./*.gcda | tr -d '*' | cut -d : -f 1,3- >lines
}

read_clang_gcov() {
	llvm-cov gcov -t bugs.gcda | cut -d : -f 1,3- >lines
}

read_clang_profile() {
	llvm-profdata merge -o merged ./*.profraw
	llvm-cov show -instr-profile merged "${BUILT:-bugs}" | cut -d '|' -f 2- >lines
}

# counted WHERE TIMES
counted() {
	same "$ran: $1 $2" "$ran: $1 $(sed -n "s/^ *\([0-9]*\).*counted $1 .*/\1/p" lines)"
}

# count MODE TASK...
count() {
	rm -f ./*.gcda ./*.profraw
	run "$@"
	$reader
}

check_counts() {
	for mode in fresh reused kept spawned prepared; do
		count $mode fine fine leave change_directory fine nest
		counted 'in tasks' 5
		counted 'at exit' 1
		counted 'before the run' 1
		same '' "$(cat errors)"
	done
}

# check_tool READER COMPILER OPTION...
check_tool() {
	reader=$1
	shift
	for linking in static shared; do
		build $linking "$@" -O0
		check_counts
	done
	build_module "$@" -O0
	BUILT=module.so count loaded fine fine fine
	counted 'in tasks' 3
}

need_llvm() {
	command -v llvm-cov llvm-profdata >/dev/null || skip 'llvm-cov is missing'
}

gcc_counts() {
	check_tool read_gcc gcc --coverage
}

clang_counts_for_gcov() {
	need_llvm
	check_tool read_clang_gcov clang --coverage
}

clang_counts_regions() {
	need_llvm
	check_tool read_clang_profile clang -fprofile-instr-generate -fcoverage-mapping
	build shared clang -fprofile-instr-generate -fcoverage-mapping
	LLVM_PROFILE_FILE=%m.profraw check_counts
	rm ./*.profraw
	flock bugs ./bugs fresh fine >report
	$reader
	counted 'in tasks' 1
}

confined_and_contained_tasks_are_counted() {
	reader=read_gcc
	build shared gcc --coverage -O0
	for mode in confined confined-kept contained; do
		count $mode fine fine
		counted 'in tasks' 2
		same '' "$(cat errors)"
	done
}

# check_library READER COMPILER OPTION...
check_library() {
	reader=$1
	shift
	need "$@"
	compile "$@" -O0 -Dmain=library_main -shared -fPIC -o libbugs.so
	echo 'int library_main(); int main(int c, char **v) { return library_main(c, v); }' |
	    gcc -o bugs -x c - -L. -L"$BUILD" -Wl,-rpath,"$PWD:$BUILD" -lbugs -Wl,--no-as-needed -lweft
	BUILT=libbugs.so count fresh fine fine
	counted 'in tasks' 2
}

a_library_is_counted_in_a_plain_program() {
	check_library read_gcc gcc --coverage
	need_llvm
	check_library read_clang_profile clang -fprofile-instr-generate -fcoverage-mapping
}

a_task_that_writes_its_own_counts_is_counted_once() {
	reader=read_gcc
	build shared gcc --coverage -O0 -DWRITES_COUNTS
	for mode in fresh reused; do
		count $mode fine fine fine
		counted 'in tasks' 3
	done
}

a_profile_for_optimising_stays_usable() {
	build shared gcc -fprofile-generate
	run fresh fine hold
	compile gcc -fprofile-use -o bugs -L"$BUILD" -lweft
}

suite gcc_counts clang_counts_for_gcov clang_counts_regions \
    confined_and_contained_tasks_are_counted a_library_is_counted_in_a_plain_program \
    a_task_that_writes_its_own_counts_is_counted_once a_profile_for_optimising_stays_usable
