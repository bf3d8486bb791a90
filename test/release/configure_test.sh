#!/bin/sh
. "$(dirname "$0")/../support/suite.sh"

unset MAKEFLAGS MAKELEVEL

# As much of the source as it takes to configure.
copy_source() {
	mkdir include
	cp "$SOURCE/Makefile" "$SOURCE/configure.ac" .
	cp "$SOURCE/include/weft.h" include
	cp "$SOURCE/configure" . 2>/dev/null || cp "$BUILD/configure" . 2>/dev/null ||
	    { command -v autoconf >/dev/null || skip 'autoconf is missing'; autoconf; }
}

# refused MESSAGE CONFIGURE-ARGUMENT
refused() {
	! sh ./configure --quiet "$2" 2>error || fail "configure accepted $2"
	grep -F "$1" error || fail "$(cat error)"
}

an_old_library_is_named() {
	copy_source
	for old in 'libbsd 0.11 0.10.0' 'libseccomp 2.5.1 2.5.0'; do
		# shellcheck disable=SC2086
		set -- $old
		mkdir "$1"
		printf 'Name: %s\nDescription:\nVersion: %s\n' "$1" "$3" >"$1/$1.pc"
		refused "weft needs $1 $2 or later, and found $3" PKG_CONFIG_PATH="$PWD/$1"
	done
}

old_headers_are_named() {
	copy_source
	mkdir -p libc kernel/linux
	printf '#include_next <features.h>\n#undef __GLIBC_MINOR__\n#define __GLIBC_MINOR__ 30\n' \
	    >libc/features.h
	refused 'weft needs glibc 2.31 or later' CPPFLAGS=-Ilibc
	printf '#include_next <linux/version.h>\n#undef %s\n#define %s KERNEL_VERSION(5, 9, 16)\n' \
	    LINUX_VERSION_CODE LINUX_VERSION_CODE >kernel/linux/version.h
	refused 'weft needs the headers of Linux 5.10 or later' CPPFLAGS=-Ikernel
}

clean_keeps_the_options_and_distclean_does_not() {
	copy_source
	sh ./configure --quiet --prefix=/opt/weft CFLAGS='-O1 -g'
	make -s clean
	make -s build/config.mk
	grep -x 'prefix = /opt/weft' build/config.mk
	grep -x 'CFLAGS = -O1 -g' build/config.mk
	make -s distclean
	same 'Makefile configure configure.ac include' "$(rm -rf autom4te.cache; LC_ALL=C ls | xargs)"
}

suite an_old_library_is_named old_headers_are_named clean_keeps_the_options_and_distclean_does_not
