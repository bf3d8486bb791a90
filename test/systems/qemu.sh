#!/bin/sh
# usage: qemu.sh FOLDER COMMAND [ARG...]
#
# Runs a command from the current directory on Debian's kernel, in a machine that has no network and
# sees this one's files read-only.  FOLDER keeps the unpacked kernel.
set -eu

die() {
	echo "$*" >&2
	exit 1
}

require_packages() {
	[ "$(dpkg --print-architecture)" = amd64 ] || die 'This needs Debian on amd64'
	missing=
	command -v qemu-system-x86_64 >/dev/null || missing=' qemu-system-x86'
	busybox=$(command -v busybox) && ! ldd "$busybox" >/dev/null 2>&1 ||
		missing="$missing busybox-static"
	[ -z "$missing" ] || die "Install these packages:$missing"
}

download_kernel() {
	package=$(apt-cache depends linux-image-amd64 | awk '$1 == "Depends:" { print $2; exit }')
	[ -n "$package" ] || die 'apt knows no linux-image-amd64: run apt-get update, or set KERNEL_DEB'
	set -- "$work/$package"_*.deb
	[ -f "$1" ] || (cd "$work" && apt-get -qq download "$package")
	for KERNEL_DEB in "$work/$package"_*.deb; do :; done
}

# Only the image, and the kinds of module that it takes to mount the host's files.
unpack_kernel() {
	kernel=$work/$(basename "$KERNEL_DEB" .deb)
	[ ! -d "$kernel" ] || return 0
	mkdir -p "$kernel.part"
	dpkg-deb --fsys-tarfile "$KERNEL_DEB" | tar -x -C "$kernel.part" --wildcards './boot/vmlinuz-*' \
	    '*/kernel/drivers/virtio/*' '*/kernel/net/9p/*' '*/kernel/fs/*'
	mv "$kernel.part" "$kernel"
}

quoted() {
	for word; do
		printf "'%s' " "$(printf %s "$word" | sed "s/'/'\\\\''/g")"
	done
}

pack_initramfs() {
	rm -rf "$work/root"
	install -D "$busybox" "$work/root/bin/busybox"
	install "$(dirname "$0")/guest.sh" "$work/root/init"
	cp -R "$kernel/lib" "$work/root"
	echo "set -- $(quoted "$(pwd -P)" "$@")" >"$work/root/arguments"
	(cd "$work/root" && find . | "$busybox" cpio -o -H newc 2>/dev/null) >"$work/initramfs"
}

# machine SECONDS ACCELERATOR KERNEL-ARGUMENTS [QEMU-OPTION...]
machine() {
	seconds=$1 accelerator=$2 arguments=$3
	shift 3
	timeout --foreground "$seconds" qemu-system-x86_64 -accel "$accelerator" -cpu max -smp 2 -m 4G \
	    -nodefaults -nic none -display none -serial stdio -no-reboot \
	    -kernel "$kernel"/boot/vmlinuz-* -append "console=ttyS0 quiet panic=-1 $arguments" \
	    "$@" </dev/null
}

# Inside another virtual machine KVM may open and then hang.  A kernel without a root ends at once.
kvm_works() {
	machine 10 kvm '' >/dev/null 2>&1
}

# The kernel hands the arguments that it does not know to init, as its environment.
boot() {
	echo "Booting $(basename "$kernel") with $1"
	machine 2h "$1" "CK_TIMEOUT_MULTIPLIER=$2 TEST_JOBS=$3" -initrd "$work/initramfs" \
	    -virtfs local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap |
		tee "$work/console"
}

work=$1
shift
require_packages
mkdir -p "$work"
[ -n "${KERNEL_DEB:-}" ] || download_kernel
unpack_kernel
pack_initramfs "$@"
if kvm_works; then
	boot kvm 1 4
else
	boot tcg 10 2
fi
grep -q '^The command succeeded' "$work/console"
