#!/bin/sh
# Programs that were built against 0.1.0 keep working.  Its header is kept here, so that these tests
# need no history.
# shellcheck disable=SC2086 # CC may hold options
. "$(dirname "$0")/../support/suite.sh"

OLD=$SOURCE/test/release/0.1.0
CC=${CC:-cc}
export LD_LIBRARY_PATH="${LD_LIBRARY_PATH:-$BUILD}"

old_header() {
	$CC -E -P "$OLD/weft.h"
}

old_functions() {
	old_header | grep -v '^typedef' | grep -o 'weft_[a-z_]*(' | tr -d '(' | sort -u
}

# All that a linker takes from a library: its soname, and its symbols with their versions.
make_old_library() {
	old_functions | sed 's/.*/void &(void) {}/' >stubs.c
	echo 'WEFT_0.1 { global: weft_*; local: *; };' >stubs.map
	$CC -shared -fPIC -o libweft.so stubs.c -Wl,-soname,libweft.so.0,--version-script,stubs.map
}

an_old_binary_runs_unchanged() {
	make_old_library
	$CC ${SANITIZE:+-fsanitize=$SANITIZE} -o program "$OLD/program.c" -L. -lweft
	same 'written for 0.1.0' "$(./program)"
}

old_source_builds_and_runs() {
	$CC ${SANITIZE:+-fsanitize=$SANITIZE} -Wall -Wextra -Werror -o program -x c - \
	    -I"$SOURCE/include" -L"$BUILD" -lweft <"$OLD/program.c"
	same "written for $(weft --version | cut -d ' ' -f 2)" "$(./program)"
}

the_old_version_has_exactly_the_old_symbols() {
	old_functions >expected
	nm -D --defined-only "$BUILD/libweft.so" | sed -n 's/.* T \(.*\)@@WEFT_0\.1$/\1/p' | sort |
	    diff expected -
}

# Each number that a binary has compiled in.  Only the library allocates an outcome or an event.
old_numbers() {
	old_header | grep -o '\<WEFT_[A-Z_]*'
	printf 'sizeof(%s)\n' weft_bytes weft_descriptor weft_spec
	old_header | awk '
		/^typedef struct weft_[a-z]* \{/ { type = $3; next }
		/^\}/ { type = "" }
		type != "" && /;/ && !/reserved/ {
			gsub(/[*;]/, " ")
			print "offsetof(" type ", " $NF ")"
			print "sizeof(((" type " *)0)->" $NF ")"
		}'
}

constants_and_fields_keep_their_places() {
	{
		printf '#include <stdio.h>\n#include <weft.h>\nint main(void) {\n'
		old_numbers | sed 's/.*/printf("& = %ld\\n", (long)&);/'
		echo '}'
	} >numbers.c
	$CC -I"$OLD" -o old numbers.c
	$CC -I"$SOURCE/include" -o new numbers.c
	./old >expected
	grep -q '^offsetof(weft_outcome, leftovers)' expected
	./new | diff expected -
}

suite an_old_binary_runs_unchanged old_source_builds_and_runs \
    the_old_version_has_exactly_the_old_symbols constants_and_fields_keep_their_places
