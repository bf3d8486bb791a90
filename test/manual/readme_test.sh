#!/bin/sh
# The README keeps in step with the manual.
. "$(dirname "$0")/../support/suite.sh"

# manual_test.sh builds and runs those programs.
its_excerpts_come_from_programs_in_the_manual() {
	awk -v prefix=readme -f "$SOURCE/test/manual/extract.awk" "$SOURCE/README"
	awk -v prefix=page -f "$SOURCE/test/manual/extract.awk" "$SOURCE/man/weft.7"
	[ -s readme.excerpts ] || fail 'no excerpts'
	while read -r line; do
		grep -qF -e "${line%;}" page_*.c || fail "weft(7) lacks: $line"
	done <readme.excerpts
}

it_lists_every_page_but_those_of_calls() {
	for page in "$SOURCE"/man/*.[17]; do
		name=$(basename "$page" | sed 's/\.\(.\)$/(\1)/')
		grep -q "^$name  " "$SOURCE/README" || fail "the README leaves out $name"
	done
}

suite its_excerpts_come_from_programs_in_the_manual it_lists_every_page_but_those_of_calls
