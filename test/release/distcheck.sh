#!/bin/sh
# distcheck.sh TARBALL: builds, installs, uses and uninstalls a release, without autoconf or git,
# and a clone of the last commit.  All of it happens outside the checkout.
# shellcheck disable=SC2086 # MAKE may hold options
. "$(dirname "$0")/../support/suite.sh"
. "$SOURCE/test/release/installed.sh"

tarball=$(realpath "$1")
tree=$(basename "$tarball" .tar.gz)
MAKE=${MAKE:-make}
unset BUILD O

unpack() {
	spare_the_library_cache
	for tool in autoconf autom4te git; do
		ln -s /bin/false bin/$tool
	done
	tar -xzf "$tarball"
}

# install_and_remove MAKE-ARGUMENT...
install_and_remove() {
	$MAKE "$@" install
	try_installed "$PWD/prefix"
	try_cmake "$PWD/prefix"
	$MAKE "$@" uninstall
	holds_no_file prefix
}

state_of() {
	find "$1" -printf '%p %T@\n' | sort
}

the_tarball_builds_in_another_directory() {
	unpack
	state_of "$tree" >before
	mkdir elsewhere
	(cd elsewhere && "../$tree/configure" --quiet --prefix="$OLDPWD/prefix")
	$MAKE -C elsewhere clean
	install_and_remove -C elsewhere
	$MAKE -C elsewhere install DESTDIR=stage
	test -x "elsewhere/stage$PWD/prefix/bin/weft"
	rm -r elsewhere/stage
	$MAKE -C elsewhere distclean
	same '' "$(ls -A elsewhere)"
	state_of "$tree" | diff before -
}

a_build_directory_that_make_would_split_is_refused() {
	unpack
	mkdir 'a b'
	! (cd 'a b' && "../$tree/configure" --quiet 2>../err) || fail 'it was accepted'
	grep -q 'with a blank' err
	test ! -e 'a b/Makefile'
}

a_clone_installs() {
	spare_the_library_cache
	git clone -q --depth 1 "file://$SOURCE" clone
	install_and_remove -C clone prefix="$PWD/prefix"
	same '' "$(git -C clone status --porcelain)"
}

# Some tests use git for purposes of their own.  The report goes to descriptor 9, which is shown
# even on success, since it says what was skipped.
the_tarball_passes_the_suite() {
	(unpack && $MAKE -C "$tree" test-programs)
	$MAKE -C "$tree" check ${TESTS:+TESTS="$TESTS"} >&9 9>&-
}

exec 9>&1
suite the_tarball_builds_in_another_directory a_build_directory_that_make_would_split_is_refused \
    a_clone_installs
