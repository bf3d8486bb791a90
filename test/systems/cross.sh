#!/bin/sh
# usage: cross.sh ROOT TRIPLET [MAKE-ARGUMENT...]
#
# Compiles the sources in a root that root.sh made, with this machine's cross compiler and that
# root's libraries.
set -eu

root=$(cd "$1" && pwd) triplet=$2
shift 2
multiarch=$("$triplet-gcc" -print-multiarch)
libraries=$root/usr/lib/$multiarch
cd "$root/usr/src/weft"
if [ ! -f build/config.mk ] || [ configure.ac -nt build/config.mk ]; then
	mkdir -p build
	autoconf -o build/configure
	# Without the directories, Debian's cross compilers would take their own libc before the root's.
	sh build/configure --srcdir=. -q --host="$triplet" PKG_CONFIG=pkgconf PKG_CONFIG_SYSROOT_DIR="$root" \
	    PKG_CONFIG_LIBDIR="$libraries/pkgconfig:$root/usr/share/pkgconfig" \
	    CC="$triplet-gcc --sysroot=$root -B$libraries" LDFLAGS="-Wl,-rpath-link,$libraries"
fi
exec make --no-print-directory WERROR=1 "$@"
