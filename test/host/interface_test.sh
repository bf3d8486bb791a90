#!/bin/sh
# The header and the libraries, as a compiler, a linker and a C++ program see them.
# shellcheck source=test/support/suite.sh
. "$(dirname "$0")/../support/suite.sh"

need_cxx() {
	[ -x "$BUILD/test/host/cxx_host" ] || skip "no C++ compiler"
}

# compile_header LANGUAGE STANDARD
compile_header() {
	printf '#include <weft.h>\n#include <weft.h>\n' |
		${CC:-cc} -x "$1" -std="$2" -pedantic -Wall -Wextra -Wshadow -Werror \
			-I"$SOURCE/include" -fsyntax-only -
}

# The functions that the header declares.
declared() {
	${CC:-cc} -E -P "$SOURCE/include/weft.h" | grep -v '^typedef' | grep -o 'weft_[a-z_]*(' |
		tr -d '(' | sort -u
}

# exported NM-ARGUMENT...
exported() {
	nm --defined-only --extern-only "$@" | awk 'NF == 3 && $2 != "A" { print $3 }' |
		sed 's/@.*//' | sort -u
}

the_header_compiles_alone_as_c99() {
	compile_header c c99
}

the_header_compiles_alone_as_cxx() {
	need_cxx
	compile_header c++ c++11
	compile_header c++ c++20
}

the_static_library_exports_what_the_header_declares() {
	declared >expected
	exported "$BUILD/libweft.a" | diff expected -
}

the_shared_library_exports_what_the_header_declares() {
	declared >expected
	exported --dynamic "$BUILD/libweft.so" | diff expected -
}

the_shared_library_has_a_soname() {
	readelf --dynamic "$BUILD/libweft.so" | grep -F '[libweft.so.0]'
}

a_cxx_host_drives_a_run() {
	need_cxx
	"$BUILD/test/host/cxx_host" >actual
	diff - actual <<-END
		completed 0 <hello, world>
		failed 3 <caught>
		crashed 4 <>
		crashed 6 <>
		farewell
	END
}

suite the_header_compiles_alone_as_c99 the_header_compiles_alone_as_cxx \
	the_static_library_exports_what_the_header_declares \
	the_shared_library_exports_what_the_header_declares the_shared_library_has_a_soname \
	a_cxx_host_drives_a_run
