#!/bin/sh
. "$(dirname "$0")/../support/suite.sh"

every_import_is_failed_or_cannot_fail() {
	sed 's/#.*//' "$SOURCE/test/fault/infallible.txt" | xargs -n 1 >infallible
	sh "$SOURCE/test/fault/imports.sh" "$BUILD/test/fault/libweft.o" | cut -d ' ' -f 2 >imports
	grep -qx faulty_fork imports
	unknown=$(grep -v '^faulty_' imports | grep -vxFf infallible | xargs)
	[ -z "$unknown" ] || fail "neither in test/fault/calls.c nor in infallible.txt: $unknown"
}

shipped_library_has_no_hooks() {
	nm "$BUILD/libweft.a" >symbols
	grep -q weft_start symbols
	same '' "$(grep -E 'faulty_|inject' symbols)"
}

suite every_import_is_failed_or_cannot_fail shipped_library_has_no_hooks
