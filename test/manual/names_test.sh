#!/bin/sh
# The manual and the header must know the same calls.
. "$(dirname "$0")/../support/suite.sh"

LC_ALL=C
export LC_ALL

# "name section" for each name in a NAME section.
documented() {
	for page in "$SOURCE"/man/*.[137]; do
		sed -n "/^\.Sh NAME/,/^\.Nd/s/^\.Nm \([^ ]*\).*/\1 ${page##*.}/p" "$page"
	done | sort
}

declared() {
	${CC:-cc} -E -P "$SOURCE/include/weft.h" | grep -v '^typedef' | grep -o 'weft_[a-z_]*(' |
	    sed 's/($/ 3/' | sort -u
}

every_function_has_a_page() {
	documented >documented
	declared >declared
	grep -qx 'weft_start 3' declared
	same '' "$(comm -23 declared documented)"
}

no_name_has_two_pages() {
	same '' "$(documented | uniq -d)"
}

every_reference_leads_to_a_page() {
	documented >documented
	grep -ho 'Xr weft[^ ]* [0-9]' "$SOURCE"/man/*.[137] | cut -c 4- | sort -u >referenced
	grep -qx 'weft 7' referenced
	same '' "$(comm -23 referenced documented)"
}

every_page_of_calls_is_in_the_table() {
	sed -n '/^\.Sh WHICH CALL/,/^\.Sh/s/^\.It .* Xr \([^ ]*\) 3$/.Nm \1/p' \
	    "$SOURCE/man/weft.7" >listed
	same '' "$(grep -LwFf listed "$SOURCE"/man/*.3)"
}

# A prototype that differs from the header's is a conflicting declaration.
synopses_match_the_header() {
	for page in "$SOURCE"/man/*.3; do
		mandoc -T ascii -O width=500 "$page" | sed 's/.\x08//g' |
		    sed -n '/^SYNOPSIS/,/^DESCRIPTION/s/^ //p'
	done >synopses.c
	grep -q '^ *weft_start(' synopses.c
	${CC:-cc} -std=c11 -Werror -fsyntax-only -I"$SOURCE/include" synopses.c
}

suite every_function_has_a_page no_name_has_two_pages every_reference_leads_to_a_page \
    every_page_of_calls_is_in_the_table synopses_match_the_header
