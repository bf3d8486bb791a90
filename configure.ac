AC_INIT([weft], m4_esyscmd_s([sed -n 's/^#define WEFT_VERSION "\(.*\)"/\1/p' include/weft.h]))
AC_PROG_CC

AC_CHECK_PROGS([PKG_CONFIG], [pkg-config pkgconf])
AS_IF([test -z "$PKG_CONFIG"], [AC_MSG_ERROR([pkg-config is missing: install pkg-config])])

# WEFT_PACKAGE(VARIABLE, pkg-config module, Debian package, what needs it, if not the library)
AC_DEFUN([WEFT_PACKAGE], [
	AC_MSG_CHECKING([for $2])
	AS_IF([$PKG_CONFIG --exists $2], [
		AC_MSG_RESULT([yes])
		packages="$packages
HAVE_$1 = yes
$1_CFLAGS = `$PKG_CONFIG --cflags $2`
$1_LIBS = `$PKG_CONFIG --libs $2`"
	], [m4_ifblank([$4],
		[AC_MSG_ERROR([$2 is missing: install $3, or run "make setup"])],
		[AC_MSG_RESULT([no; install $3 for $4])])])
])

WEFT_PACKAGE([BSD], [libbsd], [libbsd-dev])
WEFT_PACKAGE([SECCOMP], [libseccomp], [libseccomp-dev])
WEFT_PACKAGE([CHECK], [check], [check], [the tests])
WEFT_PACKAGE([UV], [libuv], [libuv1-dev], [the libuv test])
WEFT_PACKAGE([ZLIB], [zlib], [zlib1g-dev], [the gzip example])
WEFT_PACKAGE([STB], [stb], [libstb-dev], [the image example])

AC_DEFINE([_GNU_SOURCE])
AC_DEFINE([_FILE_OFFSET_BITS], [64])
AC_OUTPUT

test -d build || mkdir build
cp confdefs.h build/config.h
cat >build/config.mk <<END
VERSION = $PACKAGE_VERSION
CC = $CC
CFLAGS = $CFLAGS
CPPFLAGS = $CPPFLAGS
LDFLAGS = $LDFLAGS
prefix = `test "$prefix" = NONE && echo "$ac_default_prefix" || echo "$prefix"`
exec_prefix = `test "$exec_prefix" = NONE && echo '${prefix}' || echo "$exec_prefix"`
bindir = $bindir
libdir = $libdir
includedir = $includedir
datarootdir = $datarootdir
mandir = $mandir
$packages
END
