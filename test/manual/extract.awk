# Extracts the programs of one manual page, or of the README, as PREFIX_N.c, and what they are said
# to print as PREFIX_N.out:
#
#	awk -v prefix=PREFIX -f extract.awk FILE
#
# A display is a literal block in a page, or a block indented by a tab in the README.  It is a
# program if it starts with "#", and that program's output if the text before it ends in "prints:".
# If that text has "-o NAME.so", it is the source of that module, and goes to PREFIX.NAME.module.
# Other C code is an error in a page.  In the README it is an excerpt, and goes to PREFIX.excerpts.

function begin_display(first_line)
{
	file = ""
	if (match(text, /-o [a-z]+\.so/))
		file = prefix "." substr(text, RSTART + 3, RLENGTH - 6) ".module"
	else if (first_line ~ /^#(include|define)/)
		file = prefix "_" (++programs) ".c"
	else if (text ~ /prints:$/ && programs > 0)
		file = prefix "_" programs ".out"
	else if (FILENAME ~ /README$/ && first_line ~ /weft_/)
		file = prefix ".excerpts"
}

function display_line(line)
{
	if (!begun++)
		begin_display(line)
	if (file != "") {
		print line >file
	} else if (line ~ /weft_[a-z_]+\(/) {
		print FILENAME ":" FNR ": this code is not part of a whole program" >"/dev/stderr"
		failed = 1
	}
}

function unescape(line)
{
	gsub(/\\-/, "-", line)
	gsub(/\\&/, "", line)
	gsub(/\\e/, "\\", line)
	return line
}

FILENAME ~ /\.[0-9]$/ {
	if (/^\.Bd .*-literal/) {
		inside = 1
	} else if (/^\.Ed/) {
		inside = begun = 0
	} else if (inside) {
		display_line(unescape($0))
	} else {
		text = $0
	}
	next
}

/^$/ {
	blanks++
	next
}

/^\t/ {
	for (; begun && blanks > 0; blanks--)
		display_line("")
	blanks = 0
	display_line(substr($0, 2))
	next
}

{
	begun = 0
	text = $0
}

END {
	exit failed
}
