#!/bin/sh
# Builds and runs every program in the README and the manual, or in the files given as arguments.
. "$(dirname "$0")/../support/suite.sh"

[ $# -gt 0 ] || set -- "$SOURCE/README" "$SOURCE"/man/*.[37]
programs=$(mktemp -d) || exit 1

# shellcheck disable=SC2086 # CC may hold options
example() {
	for module in "$programs/${1%_*}".*.module; do
		name=${module%.module}
		[ ! -f "$module" ] || ${CC:-cc} -std=gnu11 -Wall -Wextra -Werror -I"$SOURCE/include" \
		    -shared -fPIC -o "${name##*.}.so" -x c "$module"
	done
	${CC:-cc} -std=gnu11 -Wall -Wextra -Werror \
	    ${SANITIZE:+-fsanitize=$SANITIZE -fno-sanitize-recover=all} -I"$SOURCE/include" \
	    -o "$programs/$1" "$programs/$1.c" -L"$BUILD" -Wl,-rpath,"$BUILD" -lweft -pthread
	timeout 60 "$programs/$1" </dev/null >"$programs/stdout" 2>"$programs/stderr" || {
		status=$?
		grep -q 'Operation not supported' "$programs/stderr" && skip 'the kernel cannot run it'
		fail "exit status $status: $(cat "$programs/stderr")"
	}
	[ ! -f "$programs/$1.out" ] || diff -u "$programs/$1.out" "$programs/stdout"
}

for page; do
	prefix=$programs/$(basename "$page" | tr .- __)
	awk -v prefix="$prefix" -f "$SOURCE/test/manual/extract.awk" "$page" ||
	    echo "FAIL $page: cannot extract its examples"
done

names=$(find "$programs" -name '*.c' -exec basename -s .c {} + | sort)
for name in $names; do
	eval "$name() { example $name; }"
done
# shellcheck disable=SC2086
(suite $names)
result=$?
rm -rf "$programs"
exit $result
