# Checks on an installed copy, for install_test.sh and distcheck.sh.
# shellcheck shell=sh disable=SC2046,SC2086 # compilers and their flags are lists of words

# prefer_library PREFIX: over any other copy, while keeping the user's way to the other libraries.
prefer_library() {
	export LD_LIBRARY_PATH="$1/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
}

# runs_like_the_readme COMPILER [ARGUMENT...]
runs_like_the_readme() {
	"$@" -Wall -Wextra -Werror ${SANITIZE:+-fsanitize=$SANITIZE} -o readme
	./readme | diff -u readme_1.out -
}

# try_readme_program PREFIX: builds it through pkg-config as shared, static and C++.
try_readme_program() (
	export PKG_CONFIG_PATH="$1/lib/pkgconfig${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH}"
	prefer_library "$1"
	awk -v prefix=readme -f "$SOURCE/test/manual/extract.awk" "$SOURCE/README"
	runs_like_the_readme ${CC:-cc} readme_1.c $(pkg-config --cflags --libs weft)
	ldd readme | grep -qF "$1/lib/libweft.so.0" || fail 'not linked to the installed library'
	# g++ warns of the members that a spec leaves at zero on purpose.
	runs_like_the_readme ${CXX:-c++} -x c++ -Wno-missing-field-initializers readme_1.c \
	    $(pkg-config --cflags --libs weft)
	# Sanitizers cannot be linked statically.
	[ -n "${SANITIZE:-}" ] ||
	    runs_like_the_readme ${CC:-cc} -static readme_1.c $(pkg-config --static --cflags --libs weft)
)

# cmake_project PREFIX VERSION: configures a project that asks for that version of weft.
cmake_project() {
	awk -v prefix=readme -f "$SOURCE/test/manual/extract.awk" "$SOURCE/README"
	cat >CMakeLists.txt <<-END
		cmake_minimum_required(VERSION 3.13)
		project(divide C)
		find_package(weft $2 REQUIRED PATHS "$1" NO_DEFAULT_PATH)
		add_executable(shared readme_1.c)
		target_link_libraries(shared weft::weft)
		add_executable(static readme_1.c)
		target_link_libraries(static weft::static)
	END
	CFLAGS=${SANITIZE:+-fsanitize=$SANITIZE} cmake -S . -B cmake
}

# try_cmake PREFIX
try_cmake() (
	# Without the variable, the path that CMake has recorded in the program has to do.
	[ -z "${LD_LIBRARY_PATH:-}" ] || prefer_library "$1"
	cmake_project "$1" 0.1
	MAKEFLAGS='' cmake --build cmake
	cmake/shared | diff -u readme_1.out -
	cmake/static | diff -u readme_1.out -
	ldd cmake/shared | grep -qF "$1/lib/libweft.so.0" || fail 'not linked to the installed library'
	! ldd cmake/static | grep libweft || fail 'weft::static is not static'
)

# try_module PREFIX: the module names the library too, and has no way of its own to find it.
try_module() {
	${CC:-cc} -shared -fPIC -DVERSION=1 -I"$1/include" -o module.so "$SOURCE/test/host/module.c" \
	    -pthread -L"$1/lib" -lweft
	${CC:-cc} ${SANITIZE:+-fsanitize=$SANITIZE} -I"$1/include" -o loads_module \
	    "$SOURCE/test/release/loads_module.c" -L"$1/lib" -Wl,-rpath,"$1/lib" -lweft
	same 'version 1 of x' "$(./loads_module)"
}

# try_installed PREFIX
try_installed() {
	try_module "$1"
	test -x "$(PKG_CONFIG_PATH="$1/lib/pkgconfig" pkg-config --variable=loader weft)"
	try_readme_program "$1"
	same /moved/lib "$(PKG_CONFIG_PATH="$1/lib/pkgconfig" \
	    pkg-config --define-variable=prefix=/moved --variable=libdir weft)"
	same hello "$(echo hello | "$1/bin/weft" echo)"
	grep -q '^\.Nm weft_submit' "$1/share/man/man3/weft_submit.3"
}

# As root, make install would refresh the system's.
spare_the_library_cache() {
	mkdir -p bin
	ln -sf /bin/true bin/ldconfig
	PATH=$PWD/bin:$PATH
}

holds_no_file() {
	same '' "$(find "$1" ! -type d)"
}
