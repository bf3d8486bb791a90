#!/bin/sh
# usage: unshare --mount sh enter.sh ROOT COMMAND [ARG...]
#
# Runs a command among the sources in a root that root.sh made.  A plain chroot would not do: the kernel
# refuses user namespaces there.
set -eu

mount --bind "$1" "$1"
cd "$1"
shift
for directory in dev proc sys; do
	mount --rbind "/$directory" "$directory"
done
mount --move . /
exec chroot . env -i -C /usr/src/weft HOME=/tmp PATH=/usr/bin:/bin:/usr/sbin:/sbin \
    CK_TIMEOUT_MULTIPLIER="${CK_TIMEOUT_MULTIPLIER:-1}" "$@"
