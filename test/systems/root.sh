#!/bin/sh
# usage: root.sh DIRECTORY SUITE ARCHITECTURE PACKAGE...
#
# Makes a Debian root with those packages, unless DIRECTORY has it already, and brings the copy of the
# sources in its /usr/src/weft up to date.  MIRROR may name a mirror.
set -eu

# What the scripts of the packages would have done, as far as the tests depend on it.
finish_by_hand() {
	cp "$root/usr/share/base-passwd/passwd.master" "$root/etc/passwd"
	cp "$root/usr/share/base-passwd/group.master" "$root/etc/group"
	cp "$root/usr/share/libc-bin/nsswitch.conf" "$root/etc"
	echo '127.0.0.1 localhost' >"$root/etc/hosts"
	ln -sf /usr/share/zoneinfo/Etc/UTC "$root/etc/localtime"
	for link in awk=mawk c++=g++ cc=gcc ksh=ksh93 which=which.debianutils; do
		[ ! -e "$root/usr/bin/${link#*=}" ] || ln -sf "${link#*=}" "$root/usr/bin/${link%=*}"
	done
	mkdir -p "$root/dev" "$root/proc" "$root/run" "$root/sys" "$root/tmp" "$root/var/tmp"
}

# A cross linker follows them from outside.
make_links_relative() {
	find "$root/usr/lib" -name '*.so' -lname '/*' | while read -r link; do
		ln -sfr "$root$(readlink "$link")" "$link"
	done
}

# From the mirror that apt uses here.  Naming one leaves out the updates, which old releases lose.
bootstrap() {
	# shellcheck disable=SC2016
	mirror=${MIRROR:-$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | head -n 1)}
	mmdebstrap --quiet --architectures="$architecture" --include="$packages" "$@" \
	    "$suite" "$root" ${mirror:+"$mirror"}
}

# The packages of another architecture are only unpacked, which takes no emulator.
make_root() {
	echo "Making a root of Debian $suite for $architecture"
	rm -rf "$root" "$root.made"
	mkdir -p "$root"
	if [ "$architecture" = "$(dpkg --print-architecture)" ]; then
		bootstrap --variant=apt
		echo '127.0.0.1 localhost' >"$root/etc/hosts"
		return
	fi
	# shellcheck disable=SC2016
	bootstrap --variant=extract --include='?essential' --skip=check/qemu \
	    --setup-hook='for name in bin lib sbin; do
		mkdir -p "$1/usr/$name" && ln -s "usr/$name" "$1/$name"
	    done'
	finish_by_hand
	make_links_relative
}

# Times are kept, and so is what was built there.
copy_sources() {
	mkdir -p "$root/usr/src/weft"
	find "$root/usr/src/weft" -mindepth 1 -maxdepth 1 ! -name build -exec rm -rf {} +
	find . -mindepth 1 -maxdepth 1 ! -name build ! -name .git ! -name 'config.*' \
	    -exec cp -a -t "$root/usr/src/weft" {} +
}

root=$1 suite=$2 architecture=$3
shift 3
packages=$*
[ "$(id -u)" = 0 ] || { echo 'Only root can make a Debian root' >&2; exit 1; }
if [ "$(cat "$root.made" 2>/dev/null)" != "$suite $architecture $packages" ]; then
	make_root
	echo "$suite $architecture $packages" >"$root.made"
fi
copy_sources
