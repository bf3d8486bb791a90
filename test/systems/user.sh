#!/bin/sh
# user.sh CONFIGURED BUILT MAKE-ARGUMENT...: runs make as the user nobody, from the source tree.
# That user may be unable to reach the tree, as under /root, so it gets a copy of its own, with the
# configuration from the directory CONFIGURED and the programs from BUILT.
set -eu

[ "$(id -u)" = 0 ] || { echo 'Only root can change user: run "make check"' >&2; exit 1; }
configured=$1 built=$2
shift 2

# Root's TMPDIR may be out of reach too.
copy=$(mktemp -d /var/tmp/weft-user.XXXXXX)
trap 'rm -rf "$copy"' EXIT
trap 'exit 1' HUP INT TERM

find . -mindepth 1 -maxdepth 1 ! -name build ! -name .git -exec cp -a -t "$copy" {} +
mkdir "$copy/build"
cp -a "$configured"/config* "$copy/build"
(cd "$built" && cp -a examples test libweft* weft "$copy/build")
chown -hR "nobody:$(id -g nobody)" "$copy"
cd "$copy"
setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups --reset-env make "$@"
