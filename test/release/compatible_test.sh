#!/bin/sh
# Programs that were built against each release keep working.  Its header is kept here, so that
# these tests need no history.
# shellcheck disable=SC2086 # CC may hold options
. "$(dirname "$0")/../support/suite.sh"

RELEASES='0.1.0 0.2.0'
OLD=$SOURCE/test/release
CC=${CC:-cc}
export LD_LIBRARY_PATH="${LD_LIBRARY_PATH:-$BUILD}"

header_of() {
	$CC -E -P "$OLD/$1/weft.h"
}

# Each function, with the version of the first release that had it.
old_symbols() {
	for release in $RELEASES; do
		header_of "$release" | grep -v '^typedef' | grep -o 'weft_[a-z_]*(' |
		    sed "s/(/ WEFT_${release%.*}/"
	done | awk '!seen[$1]++' | sort
}

# All that a linker takes from a library: its soname, and its symbols with their versions.
make_old_library() {
	old_symbols >symbols
	awk '{ print "void " $1 "(void) {}" }' symbols >stubs.c
	awk '{ names[$2] = names[$2] $1 "; " }
	    END { for (version in names) print version " { " names[version] "};" }' symbols >stubs.map
	$CC -shared -fPIC -o libweft.so stubs.c -Wl,-soname,libweft.so.0,--version-script,stubs.map
}

an_old_binary_runs_unchanged() {
	make_old_library
	for release in $RELEASES; do
		$CC ${SANITIZE:+-fsanitize=$SANITIZE} -o program "$OLD/$release/program.c" -L. -lweft
		same "written for $release" "$(./program)"
	done
}

old_source_builds_and_runs() {
	for release in $RELEASES; do
		$CC ${SANITIZE:+-fsanitize=$SANITIZE} -Wall -Wextra -Werror -o program -x c - \
		    -I"$SOURCE/include" -L"$BUILD" -lweft <"$OLD/$release/program.c"
		same "written for $(weft --version | cut -d ' ' -f 2)" "$(./program)"
	done
}

old_versions_have_exactly_the_old_symbols() {
	old_symbols >expected
	nm -D --defined-only "$BUILD/libweft.so" | sed -n 's/.* T \(.*\)@@/\1 /p' |
	    grep -w -F "$(cut -d ' ' -f 2 expected)" | sort | diff expected -
}

# Each number that a binary has compiled in.  The library allocates the other structures, which
# may therefore grow.
numbers_of() {
	header_of "$1" | grep -o '\<WEFT_[A-Z_]*'
	header_of "$1" | sed -n -E 's/^\} (weft_(bytes|counters|descriptor|frame|spec));/sizeof(\1)/p'
	header_of "$1" | awk '
		/^typedef struct weft_[a-z]* \{/ { type = $3; next }
		/^\}/ { type = "" }
		type != "" && /;/ && !/reserved/ {
			gsub(/\[.*\]|[*;]/, " ")
			for (i = 2; i <= NF; i++)
				if (sub(/,$/, "", $i) || i == NF) {
					print "offsetof(" type ", " $i ")"
					print "sizeof(((" type " *)0)->" $i ")"
				}
		}'
}

constants_and_fields_keep_their_places() {
	for release in $RELEASES; do
		{
			printf '#include <stdio.h>\n#include <weft.h>\nint main(void) {\n'
			numbers_of "$release" | sed 's/.*/printf("& = %ld\\n", (long)&);/'
			echo '}'
		} >numbers.c
		$CC -I"$OLD/$release" -o old numbers.c
		$CC -I"$SOURCE/include" -o new numbers.c
		./old >expected
		grep -q '^offsetof(weft_outcome, leftovers)' expected
		grep -q '^sizeof(weft_spec)' expected
		./new | diff expected -
	done
}

suite an_old_binary_runs_unchanged old_source_builds_and_runs \
    old_versions_have_exactly_the_old_symbols constants_and_fields_keep_their_places
