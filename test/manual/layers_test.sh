#!/bin/sh
# The source keeps to the layers that weft-development(7) describes.
. "$(dirname "$0")/../support/suite.sh"

LIB_LAYERS='base proto sandbox worker keeper broker scope caller stream loader prebuild'
CMD_LAYERS='base common template input options job log output run once main'

# Prints "includer included" for each include in a tree, with a .c and its .h as one module.
edges() {
	(cd "$1" && grep -r '^#include "' --include='*.[ch]' .) |
		sed 's|^\./\(.*\)\.[ch]:#include "\(.*\)\.h".*|\1 \2|' | grep -v ' weft$'
}

# upward TREE LAYER...: prints the includes that point from a directory to a later or unknown one.
upward() {
	tree=$1
	shift
	edges "$tree" | awk -v layers="$*" '
		BEGIN { for (n = split(layers, names); n > 0; n--) rank[names[n]] = n }
		{ split($1, from, "/"); split($2, to, "/") }
		!(from[1] in rank) || !(to[1] in rank) || rank[from[1]] < rank[to[1]]'
}

has_no_cycle() {
	edges "$1" >edges
	[ -s edges ] || fail "no includes in $1"
	tsort edges >/dev/null
}

the_library_includes_only_downward() {
	same '' "$(upward "$SOURCE/lib" "$LIB_LAYERS")"
}

the_library_has_no_include_cycle() {
	has_no_cycle "$SOURCE/lib"
}

the_command_includes_only_downward() {
	same '' "$(upward "$SOURCE/cmd" "$CMD_LAYERS")"
}

the_command_has_no_include_cycle() {
	has_no_cycle "$SOURCE/cmd"
}

streams_do_not_reach_into_the_handle() {
	same '' "$(edges "$SOURCE/lib" | grep -E '^stream/.* (caller/(handle_fields|link|pending|send_queue)|scope/)')"
}

a_cycle_and_an_upward_include_are_found() {
	mkdir -p tree/low tree/high
	echo '#include "high/a.h"' >tree/low/b.c
	echo '#include "low/b.h"' >tree/high/a.h
	same 'low/b high/a' "$(upward tree low high)"
	! has_no_cycle tree || fail 'the cycle was missed'
}

the_source_map_names_real_files() {
	sed -n '/^\.Ss The library/,/^\.Sh /s/^\.\(It \)*Pa \([^ ]*\).*/\2/p' \
	    "$SOURCE/man/weft-development.7" >named
	(cd "$SOURCE" && find lib cmd -type d -printf '/%p/\n' -o -printf '/%p\n') >present
	[ -s named ] || fail 'no source map'
	while read -r name; do
		grep -q "/$name\$" present || fail "the source map names $name"
	done <named
	for layer in $LIB_LAYERS ${CMD_LAYERS% main}; do
		grep -qx "$layer/" named || fail "the source map leaves out $layer/"
	done
}

suite the_library_includes_only_downward the_library_has_no_include_cycle \
    the_command_includes_only_downward the_command_has_no_include_cycle \
    streams_do_not_reach_into_the_handle a_cycle_and_an_upward_include_are_found \
    the_source_map_names_real_files
