#!/bin/sh
# abi.sh COMMIT DIRECTORY: builds a released commit in DIRECTORY, and compares its library with DIRECTORY/new.
set -eu

old=$2/$1
git cat-file -e "$1^{commit}" 2>/dev/null ||
    { echo "This needs a clone whose history reaches back to $1" >&2; exit 1; }
if [ ! -e "$old/build/libweft.so" ]; then
	mkdir -p "$old"
	git archive "$1" | tar -x -C "$old"
	${MAKE:-make} -C "$old" O=build CFLAGS=-g WERROR=
fi

# Of the bits of its status, 1 and 2 are errors, 4 is any change and 8 an incompatible one.
status=0
abidiff --leaf-changes-only --harmless --no-show-locs --fail-no-debug-info --drop-private-types \
    --headers-dir1 "$old/include" --headers-dir2 include \
    "$old/build/libweft.so" "$2/new/libweft.so" >"$2/report" || status=$?
cat "$2/report"
[ $((status & ~4)) = 0 ] || exit $status
awk -f test/release/additions.awk "$2/report"
echo "Nothing but additions since $1"
