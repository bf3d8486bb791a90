#!/bin/sh
. "$(dirname "$0")/../support/suite.sh"
. "$SOURCE/test/release/installed.sh"

# The Makefile gives the examples its own flags and config.h, which a user does not have.
each_example_builds_as_its_comment_says() {
	[ -z "${SANITIZE:-}" ] || skip 'the library needs a sanitizer'
	spare_the_library_cache
	MAKEFLAGS='' make -s -C "$SOURCE" -o all TOP="${TOP:-.}" O="$BUILD" install prefix="$PWD/prefix"
	export PKG_CONFIG_PATH="$PWD/prefix/lib/pkgconfig${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH}"
	cp "$SOURCE"/examples/*.c .
	: >harness.c
	for file in "$SOURCE"/examples/*.c; do
		name=$(basename "$file" .c)
		arguments=$(sed -n '1,/\*\//s/^ \*\tcc //p' "$file")
		[ -n "$arguments" ] || fail "$name.c does not say how to build it"
		# One whose library is missing has not been built by make either.
		[ -x "$BUILD/examples/$name" ] || continue
		# Not every compiler comes with the sanitizer that triage.c suggests.
		eval "${CC:-cc} -Werror=implicit-function-declaration $arguments -fno-sanitize=all" ||
		    fail "$name.c does not build"
	done
}

suite each_example_builds_as_its_comment_says
