# Checks on an installed copy, for install_test.sh and distcheck.sh.
# shellcheck shell=sh disable=SC2046,SC2086 # compilers and their flags are lists of words

# runs_like_the_readme COMPILER [ARGUMENT...]
runs_like_the_readme() {
	"$@" -Wall -Wextra -Werror ${SANITIZE:+-fsanitize=$SANITIZE} -o readme
	./readme | diff -u readme_1.out -
}

# try_readme_program PREFIX: builds it through pkg-config as shared, static and C++.
try_readme_program() (
	export PKG_CONFIG_PATH="$1/lib/pkgconfig" LD_LIBRARY_PATH="$1/lib"
	awk -v prefix=readme -f "$SOURCE/test/manual/extract.awk" "$SOURCE/README"
	runs_like_the_readme ${CC:-cc} readme_1.c $(pkg-config --cflags --libs weft)
	ldd readme | grep -qF "$1/lib/libweft.so.0" || fail 'not linked to the installed library'
	runs_like_the_readme ${CXX:-c++} -x c++ readme_1.c $(pkg-config --cflags --libs weft)
	# Sanitizers cannot be linked statically.
	[ -n "${SANITIZE:-}" ] ||
	    runs_like_the_readme ${CC:-cc} -static readme_1.c $(pkg-config --static --cflags --libs weft)
)

# try_installed PREFIX
try_installed() {
	try_readme_program "$1"
	same hello "$(echo hello | "$1/bin/weft" echo)"
	grep -q '^\.Nm weft_submit' "$1/share/man/man3/weft_submit.3"
}

holds_no_file() {
	same '' "$(find "$1" ! -type d)"
}
