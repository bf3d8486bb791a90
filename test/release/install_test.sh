#!/bin/sh
. "$(dirname "$0")/../support/suite.sh"
. "$SOURCE/test/release/installed.sh"

# Installs what has been built.
make_here() {
	spare_the_library_cache
	MAKEFLAGS='' make -s -C "$SOURCE" -o all TOP="${TOP:-.}" O="$BUILD" "$@"
}

prefix_install_works_and_uninstalls_to_nothing() {
	make_here install prefix="$PWD/prefix"
	try_installed "$PWD/prefix"
	make_here uninstall prefix="$PWD/prefix"
	holds_no_file prefix
}

destdir_holds_everything_and_is_recorded_nowhere() {
	stage="$PWD/staging area"
	(umask 077 && make_here install prefix=/opt/weft DESTDIR="$stage")
	same '' "$(find "$stage" ! -type d ! -path "$stage/opt/weft/*")"
	same '' "$(find "$stage" -xtype l -o -lname '/*' -o ! -perm -004)"
	same /opt/weft/lib \
	    "$(PKG_CONFIG_PATH="$stage/opt/weft/lib/pkgconfig" pkg-config --variable=libdir weft)"
	make_here uninstall prefix=/opt/weft DESTDIR="$stage"
	holds_no_file "$stage"
}

a_copy_that_has_been_moved_finds_its_loader() {
	make_here install prefix=/opt/weft DESTDIR="$PWD/stage"
	mv stage/opt/weft 'moved here'
	try_module "$PWD/moved here"
}

cmake_finds_a_copy_that_has_been_moved() {
	command -v cmake >/dev/null || skip 'cmake is missing'
	make_here install prefix='/opt/r&d' DESTDIR="$PWD/stage"
	mv 'stage/opt/r&d' moved
	grep -qx 'prefix=/opt/r&d' moved/lib/pkgconfig/weft.pc
	try_cmake "$PWD/moved"
	! cmake_project "$PWD/moved" 99 2>error || fail 'it passed for version 99'
	grep -q 'requested version "99"' error
}

libraries_export_only_weft_names() {
	nm -g --defined-only "$BUILD/libweft.a" >symbols
	nm -D --defined-only "$BUILD/libweft.so" >>symbols
	same 2 "$(grep -c ' T weft_start\>' symbols)"
	same '' "$(awk 'NF == 3 && $2 != "A" && $3 !~ /^weft_/' symbols)"
}

suite prefix_install_works_and_uninstalls_to_nothing \
    destdir_holds_everything_and_is_recorded_nowhere cmake_finds_a_copy_that_has_been_moved \
    a_copy_that_has_been_moved_finds_its_loader libraries_export_only_weft_names
