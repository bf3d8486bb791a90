#!/bin/busybox sh
# The first process of the machine that qemu.sh boots.  /arguments holds a directory and a command.
# shellcheck shell=bash source=/dev/null
set -e
. /arguments
directory=$1
shift

# systemd writes to the root, and mounts the rest itself.
start_systemd() {
	modprobe overlay
	mkdir /changes /merged
	mount -t tmpfs tmpfs /changes
	mkdir /changes/upper /changes/work
	mount -t overlay -o lowerdir=/host,upperdir=/changes/upper,workdir=/changes/work root /merged
	cp /arguments /merged
	cat >/merged/command <<-END
		. /arguments
		shift
		export CK_TIMEOUT_MULTIPLIER=$CK_TIMEOUT_MULTIPLIER
		stty -onlcr <&1
		uname -srv
		"\$@" && echo 'The command succeeded'
	END
	cat >/merged/etc/systemd/system/command.service <<-END
		[Unit]
		Wants=basic.target dbus.service systemd-logind.service
		After=basic.target dbus.service systemd-logind.service
		SuccessAction=poweroff-immediate
		FailureAction=poweroff-immediate
		[Service]
		WorkingDirectory=$directory
		ExecStart=/bin/sh /command
		StandardOutput=file:/dev/console
	END
	exec switch_root /merged /lib/systemd/systemd --unit=command.service --show-status=no
}

/bin/busybox --install -s /bin
depmod
modprobe -q virtio_pci || : # not on every machine
modprobe -a 9pnet_virtio 9p
ip link set lo up
ulimit -H -n 524288 # as systemd would

mkdir /host /directory
mount -t 9p -o ro,trans=virtio,cache=loose,msize=512000 host /host
[ "$INIT" != systemd ] || start_systemd
mount --bind "/host$directory" /directory
mount -t proc proc /host/proc
mount -t sysfs sysfs /host/sys
mount -t cgroup2 cgroup2 /host/sys/fs/cgroup
echo '+memory +pids' >/host/sys/fs/cgroup/cgroup.subtree_control
export WEFT_TEST_CGROUP=/sys/fs/cgroup
mount -t devtmpfs devtmpfs /host/dev
mkdir /host/dev/pts /host/dev/shm
mount -t devpts -o ptmxmode=666 devpts /host/dev/pts
for writable in dev/shm run tmp var/tmp; do
	mount -t tmpfs tmpfs /host/$writable
done
ln -s /proc/self/fd /host/dev/fd
ln -s fd/0 /host/dev/stdin
ln -s fd/1 /host/dev/stdout
ln -s fd/2 /host/dev/stderr

# The directory may lie under one of the directories that were just covered.
mkdir -p "/host$directory"
mount --move /directory "/host$directory"

# A chroot would not do: the kernel refuses user namespaces there.
export HOME=/tmp PATH=/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin
stty -onlcr
# shellcheck disable=SC2016
exec switch_root /host /bin/sh -c '
	uname -srv
	cd "$0" && "$@" && echo "The command succeeded"
	busybox poweroff -f' "$directory" "$@"
