#!/bin/sh
# cross.sh DIRECTORY ARCHITECTURE LIBRARY-PACKAGE...
#
# Builds for a Debian architecture, with configure --host, against libraries unpacked in DIRECTORY.
# Where Debian cannot supply them, it only compiles.  It fails for nothing but a fault of weft's.
set -eu

source=$PWD directory=$1 architecture=$2
shift 2
host=$(dpkg-architecture -a "$architecture" -q DEB_HOST_GNU_TYPE 2>/dev/null)
multiarch=$(dpkg-architecture -a "$architecture" -q DEB_HOST_MULTIARCH 2>/dev/null)
mkdir -p "$directory"
directory=$(realpath "$directory")
root=$directory/root

# fetch_libraries PACKAGE...
fetch_libraries() {
	[ "$(cat "$root.made" 2>/dev/null)" != "$*" ] || return 0
	rm -rf "$root" "$root.made"
	mmdebstrap --mode=chrootless --variant=extract --architectures="$architecture" --include="$*" \
	    "$(. /etc/os-release && echo "$VERSION_CODENAME")" "$root" ${MIRROR:+"$MIRROR"} || return
	find "$root" -lname '/*' -exec sh -c 'ln -sfn "$0$(readlink "$1")" "$1"' "$root" {} \;
	echo "$*" >"$root.made"
}

if ! $MAKE setup PACKAGES="mmdebstrap gcc-$host libc6-dev-$architecture-cross" \
    >"$directory/log" 2>&1 && ! command -v "$host-gcc" >/dev/null; then
	echo "skip $architecture: its compiler could not be installed; see $directory/log"
elif fetch_libraries "$@" >>"$directory/log" 2>&1; then
	cd "$directory"
	sh "$CONFIGURE" --srcdir="$source" --quiet --host="$host" CC="$host-gcc --sysroot=$root" \
	    PKG_CONFIG=pkg-config PKG_CONFIG_SYSROOT_DIR="$root" \
	    PKG_CONFIG_LIBDIR="$root/usr/lib/$multiarch/pkgconfig"
	$MAKE WERROR=1 install DESTDIR="$directory/stage"
	echo "ok $architecture: built and installed for$(readelf -h build/weft | sed -n 's/ *Machine: */ /p')"
else
	# Installing the compiler made the configuration stale, and only this machine's can renew it.
	$MAKE build/config.mk
	# Debian's cross compilers fall back on /usr/include.
	$MAKE WERROR=1 O="$directory/objects" CC="$host-gcc" IS_CROSS=yes objects
	echo "ok $architecture: only compiled, as its libraries could not be had; see $directory/log"
fi
