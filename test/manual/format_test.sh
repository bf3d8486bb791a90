#!/bin/sh
# Every page formats without a complaint, and fits a terminal of 80 columns.
. "$(dirname "$0")/../support/suite.sh"

# Both formatters set text to 78 columns here, as man(1) has them do on such a terminal.
by_mandoc() {
	mandoc -T ascii -O width=78 -W warning "$1" | sed 's/.\x08//g'
}

by_groff() {
	groff -mandoc -T ascii -ww -r LL=78n -r LT=78n -P -cbou "$1"
}

# faults FORMATTER PAGE...: prints its warnings, and the lines that are too wide.
faults() {
	formatter=$1
	shift
	for page; do
		"$formatter" "$page" 2>&1 >text
		grep -q '^NAME' text || echo "$page: no text"
		expand text | awk -v page="$page" 'length > 80 { print page ": " $0 }'
	done
}

# Two bad pages show that the formatter's faults would be seen.
formats_cleanly() {
	{ cat "$SOURCE/man/weft.1"; printf '.Bd -literal\n%076d\n.Ed\n' 0; } >wide.1
	faults "$1" wide.1 | grep -q '^wide.1: *00*$' || fail 'a wide line was missed'
	{ cat "$SOURCE/man/weft.1"; echo .El; } >broken.1
	faults "$1" broken.1 | grep -q 'El' || fail 'a warning was missed'
	same '' "$(faults "$1" "$SOURCE"/man/*.[137])"
}

mandoc_formats_every_page() {
	command -v mandoc >/dev/null || skip 'no mandoc'
	formats_cleanly by_mandoc
}

groff_formats_every_page() {
	command -v groff >/dev/null || skip 'no groff'
	formats_cleanly by_groff
}

# Neither formatter warns of this: ".Ss In the task" comes out as "<the> task".
no_heading_begins_with_a_macro_by_accident() {
	same '' "$(grep -E '^\.(Ss|It) (An|At|Do|In|No|So) [a-z]' "$SOURCE"/man/*.[137])"
}

the_readme_fits() {
	same '' "$(expand "$SOURCE/README" | awk 'length > 80')"
}

suite mandoc_formats_every_page groff_formats_every_page \
    no_heading_begins_with_a_macro_by_accident the_readme_fits
