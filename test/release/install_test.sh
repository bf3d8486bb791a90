#!/bin/sh
. "$(dirname "$0")/../support/suite.sh"
. "$SOURCE/test/release/installed.sh"

# Installs what has been built.  As root, make install would refresh the system's library cache.
make_here() {
	mkdir -p bin
	ln -sf /bin/true bin/ldconfig
	PATH=$PWD/bin:$PATH MAKEFLAGS='' make -s -C "$SOURCE" -o all O="$BUILD" "$@"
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
	grep -qx 'libdir=/opt/weft/lib' "$stage/opt/weft/lib/pkgconfig/weft.pc"
	make_here uninstall prefix=/opt/weft DESTDIR="$stage"
	holds_no_file "$stage"
}

libraries_export_only_weft_names() {
	nm -g --defined-only "$BUILD/libweft.a" >symbols
	nm -D --defined-only "$BUILD/libweft.so" >>symbols
	same 2 "$(grep -c ' T weft_start\>' symbols)"
	same '' "$(awk 'NF == 3 && $2 != "A" && $3 !~ /^weft_/' symbols)"
}

suite prefix_install_works_and_uninstalls_to_nothing \
    destdir_holds_everything_and_is_recorded_nowhere libraries_export_only_weft_names
