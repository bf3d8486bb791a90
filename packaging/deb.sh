#!/bin/sh
# deb.sh DIRECTORY VERSION: builds Debian packages in DIRECTORY, from a copy of the source tree.
# DEB_BUILD_OPTIONS= runs the suite too.  DEBFULLNAME and DEBEMAIL name the maintainer.
set -eu

directory=$1 version=$2
tree=$directory/weft-$version
maintainer=$(sed -n 's/^Maintainer: //p' packaging/debian/control)
[ -z "${DEBEMAIL:-}" ] || maintainer="${DEBFULLNAME:-weft} <$DEBEMAIL>"
date=$(git log -1 --format=%cD 2>/dev/null || date -R -r NEWS)

rm -rf "$directory"
mkdir -p "$tree"
cp -R Makefile NEWS README cmd configure.ac examples include lib man packaging python test "$tree"
cd "$tree"
rm -rf python/build python/*.egg-info
cp -R packaging/debian .
MAINTAINER=$maintainer awk '/^Maintainer: / { $0 = "Maintainer: " ENVIRON["MAINTAINER"] } 1' \
    packaging/debian/control >debian/control
cat >debian/changelog <<END
weft ($version-1) unstable; urgency=medium

  * Release $version, as described in NEWS.

 -- $maintainer  $date
END

unset MAKEFLAGS MAKELEVEL
export DEB_BUILD_OPTIONS="${DEB_BUILD_OPTIONS-nocheck}"
case $DEB_BUILD_OPTIONS in *nocheck*) export DEB_BUILD_PROFILES=nocheck ;; esac
dpkg-buildpackage --build=binary --no-sign >../log 2>&1 || { tail -n 30 ../log >&2; exit 1; }
realpath ../*.deb
