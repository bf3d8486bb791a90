# Reads a report of "abidiff --leaf-changes-only --harmless", and fails on any line that tells of
# something other than an addition.  abidiff's own suppressions would hide a type altogether.

/^'.*' changed:$/ { type = $0; next }

/^$/ || / summary: / || /^[0-9]+ Added function/ || /^  \[A\] / { next }
/^  type size hasn't changed$/ { next }
/^  [0-9]+ (enumerator|data member) insertions?:$/ { inserting = 1; next }
/^    '/ && inserting { next }
{ inserting = 0 }

# Only the library allocates these.  A member that had moved would have a line of its own.
/^  type size changed / && type ~ /struct weft_(outcome|event|trace)'/ { next }

# Reserved words become fields.
/^  there are data member changes:$/ { next }
/^    type 'uint(64|ptr)_t\[[0-9]+\]' of 'weft_[a-z]+::reserved' changed:$/ { next }
/^      (type name changed from 'uint(64|ptr)_t\[|array type )/ || /^    and offset changed / { next }

{
	print "Not an addition: " type $0
	failed = 1
}

END { exit failed }
