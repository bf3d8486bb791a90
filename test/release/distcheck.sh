#!/bin/sh
# distcheck.sh TARBALL: builds, tests, installs, uses and uninstalls a release without autoconf or
# git, and then installs from a clone of the last commit.
set -eu
. "$(dirname "$0")/../support/suite.sh"
. "$SOURCE/test/release/installed.sh"

tarball=$(realpath "$1")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
chmod 755 "$scratch"
cd "$scratch"

# install_and_remove TREE
install_and_remove() {
	${MAKE:-make} -C "$1" install prefix="$scratch/prefix"
	try_installed "$scratch/prefix"
	${MAKE:-make} -C "$1" uninstall prefix="$scratch/prefix"
	holds_no_file prefix
}

check_tarball() (
	mkdir absent
	for tool in autoconf autom4te git; do
		ln -s /bin/false absent/$tool
	done
	PATH=$scratch/absent:$PATH
	tar -xzf "$tarball"
	tree=$(basename "$tarball" .tar.gz)
	${MAKE:-make} -C "$tree" check
	install_and_remove "$tree"
)

check_tarball
git clone -q "file://$SOURCE" clone
install_and_remove clone
echo "$1 is ready to be released"
