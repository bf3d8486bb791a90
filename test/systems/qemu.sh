#!/bin/sh
# usage: qemu.sh DIRECTORY COMMAND [ARG...]
#
# Runs a command from the current directory on Debian's kernel, in a machine that has no network and
# sees this one's files read-only.  DIRECTORY keeps the unpacked kernel.
#
# With ROOT, which root.sh made for ARCHITECTURE, the machine has that root's files and kernel, and
# the command runs among the sources there.  With INIT=systemd it runs as a service.
set -eu

# With fixed addresses, the emulator need not translate libc again for every program.
FOR_A_SLOW_MACHINE="quiet oops=panic panic=-1 no_timer_check mitigations=off norandmaps \
systemd.service_watchdogs=0 systemd.default_timeout_start_sec=1h \
systemd.mask=systemd-modules-load.service"

die() {
	echo "$*" >&2
	exit 1
}

choose_machine() {
	case $architecture in
	amd64) emulator='x86_64 -M q35 -cpu max' console=ttyS0 ;;
	arm64) emulator='aarch64 -M virt -cpu neoverse-n1' console=ttyAMA0 ;;
	*) die "No machine is known for $architecture" ;;
	esac
}

download_kernel() {
	package=$(apt-cache depends linux-image-amd64 | awk '$1 == "Depends:" { print $2; exit }')
	[ -n "$package" ] || die 'apt knows no linux-image-amd64: run apt-get update, or set KERNEL_DEB'
	set -- "$work/$package"_*.deb
	[ -f "$1" ] || (cd "$work" && apt-get -qq download "$package")
	for KERNEL_DEB in "$work/$package"_*.deb; do :; done
}

unpack_kernel() {
	kernel=$work/$(basename "$KERNEL_DEB" .deb)
	[ ! -d "$kernel" ] || return 0
	mkdir -p "$kernel.part"
	dpkg-deb --fsys-tarfile "$KERNEL_DEB" | tar -x -C "$kernel.part" --wildcards './boot/vmlinuz-*' \
	    '*/kernel/drivers/virtio/*' '*/kernel/net/9p/*' '*/kernel/fs/*'
	mv "$kernel.part" "$kernel"
}

find_kernel() {
	kernel=$root
	[ -z "$root" ] || [ -n "${KERNEL_DEB:-}" ] || return 0
	[ -n "${KERNEL_DEB:-}" ] || download_kernel
	unpack_kernel
}

quoted() {
	for word; do
		printf "'%s' " "$(printf %s "$word" | sed "s/'/'\\\\''/g")"
	done
}

# Installing the static one here would remove the one that the suite asks for.
add_busybox() {
	if [ -n "$root" ]; then
		install -D "$root/bin/busybox" "$work/root/bin/busybox"
		return
	fi
	[ -d "$work/busybox" ] ||
		(cd "$work" && apt-get -qq download busybox-static && dpkg-deb -x busybox-static_*.deb busybox)
	install -D "$(find "$work/busybox" -type f -path '*/bin/busybox')" "$work/root/bin/busybox"
}

# With only the modules that it takes to mount the root.
pack_initramfs() {
	rm -rf "$work/root"
	add_busybox
	install "$(dirname "$0")/guest.sh" "$work/root/init"
	(cd "$kernel" && find lib/modules -name '*.ko*' |
	    grep -E '/(9p|fscache|netfs|overlayfs|virtio)/' | xargs cp --parents -t "$work/root")
	echo "set -- $(quoted "$directory" "$@")" >"$work/root/arguments"
	(cd "$work/root" && find . | cpio --quiet -o -H newc) >"$work/initramfs"
}

# machine SECONDS ACCELERATOR KERNEL-ARGUMENTS [QEMU-OPTION...]
machine() {
	seconds=$1 accelerator=$2 arguments=$3
	shift 3
	# shellcheck disable=SC2086
	timeout --foreground "$seconds" qemu-system-$emulator -accel "$accelerator" -smp 2 -m 4G \
	    -nodefaults -nic none -display none -serial stdio -no-reboot \
	    -kernel "$kernel"/boot/vmlinu[xz]-* -append "console=$console $FOR_A_SLOW_MACHINE $arguments" \
	    "$@" </dev/null
}

# Inside another virtual machine KVM may open and then hang.  A kernel without a root ends at once.
kvm_works() {
	[ "$architecture" = "$(dpkg --print-architecture)" ] && machine 10 kvm '' >/dev/null 2>&1
}

# The kernel hands the arguments that it does not know to init, as its environment.
boot() {
	echo "Booting $(basename "$kernel") with $1"
	machine 4h "$1" "CK_TIMEOUT_MULTIPLIER=${CK_TIMEOUT_MULTIPLIER:-$2} TEST_JOBS=$3 INIT=${INIT:-}" \
	    -initrd "$work/initramfs" -virtfs \
	    local,path="$root/",mount_tag=host,security_model=none,readonly=on,multidevs=remap |
		tee "$work/console"
}

mkdir -p "$1"
work=$(realpath "$1") root='' directory=$(pwd -P) architecture=${ARCHITECTURE:-amd64}
shift
[ -z "${ROOT:-}" ] || root=$(realpath "$ROOT") directory=/usr/src/weft
choose_machine
find_kernel
pack_initramfs "$@"
if kvm_works; then
	boot kvm 1 4
else
	boot tcg 10 2
fi
grep -q '^The command succeeded' "$work/console"
