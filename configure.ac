AC_INIT([weft], m4_esyscmd_s([sed -n 's/^#define WEFT_VERSION "\(.*\)"/\1/p' include/weft.h]))
AC_CONFIG_SRCDIR([include/weft.h])

# Outside the source tree the build directory goes by its whole path, which make would split or expand.
AS_IF([test . -ef "$srcdir" || test -z "`pwd -P | LC_ALL=C tr -d 'A-Za-z0-9/._+,@~\200-\377-'`"], [],
	[AC_MSG_ERROR([make cannot build in a path with a blank or other special character: $PWD])])

AC_PROG_CC
AC_CHECK_TOOL([AR], [ar])
AC_CHECK_TOOL([OBJCOPY], [objcopy])
AS_IF([test -z "$AR" || test -z "$OBJCOPY"],
	[AC_MSG_ERROR([ar or objcopy is missing: install binutils])])

# WEFT_HEADER(what is needed, header, condition, Debian package)
AC_DEFUN([WEFT_HEADER], [
	AC_MSG_CHECKING([for $1])
	AC_COMPILE_IFELSE([AC_LANG_SOURCE([[#include <$2>
		_Static_assert($3, "too old");]])],
		[AC_MSG_RESULT([yes])],
		[AC_MSG_ERROR([weft needs $1 or later: install or upgrade $4])])
])

WEFT_HEADER([glibc 2.31], [features.h], [__GLIBC_PREREQ(2, 31)], [libc6-dev])
WEFT_HEADER([the headers of Linux 5.10], [linux/version.h],
	[LINUX_VERSION_CODE >= KERNEL_VERSION(5, 10, 0)], [linux-libc-dev])

AC_ARG_VAR([PKG_CONFIG], [the pkg-config program])
AC_ARG_VAR([PKG_CONFIG_PATH], [directories that it searches first])
AC_ARG_VAR([PKG_CONFIG_LIBDIR], [directories that it searches in place of its own])
AC_ARG_VAR([PKG_CONFIG_SYSROOT_DIR], [the root of the system that is being built for])
AC_CHECK_TOOLS([PKG_CONFIG], [pkg-config pkgconf])
AS_IF([test -z "$PKG_CONFIG"], [AC_MSG_ERROR([pkg-config is missing: install pkg-config])])

# WEFT_AT_LEAST(pkg-config module, oldest version that works), after WEFT_PACKAGE
AC_DEFUN([WEFT_AT_LEAST], [
	found=`$PKG_CONFIG --modversion $1`
	AS_IF([$PKG_CONFIG --atleast-version=$2 $1], [],
		[AC_MSG_ERROR([weft needs $1 $2 or later, and found $found])])
])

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
WEFT_AT_LEAST([libbsd], [0.11])
WEFT_PACKAGE([SECCOMP], [libseccomp], [libseccomp-dev])
WEFT_AT_LEAST([libseccomp], [2.5.1])

AC_ARG_ENABLE([command], [AS_HELP_STRING([--disable-command],
	[build the library without weft(1), and so without libcsv and Jansson])])
AS_IF([test "$enable_command" != no], [
	WEFT_PACKAGE([JANSSON], [jansson], [libjansson-dev])
	WEFT_AT_LEAST([jansson], [2.7])
	# libcsv has no pkg-config file.
	AC_CHECK_HEADER([csv.h], [AC_CHECK_LIB([csv], [csv_init], [packages="$packages
CSV_LIBS = -lcsv"; have_command=yes])])
	AS_IF([test -z "$have_command"],
		[AC_MSG_ERROR([libcsv is missing: install libcsv-dev, or run "make setup"])])
])

# Loading these libraries takes a tenth of a start of weft(1).
AC_ARG_ENABLE([archives], [AS_HELP_STRING([--disable-archives],
	[link weft(1) with shared libraries even where there are static ones])])
AS_IF([test "$enable_archives" != no && test -n "$have_command"], [
	AC_MSG_CHECKING([for static libraries for weft(1)])
	# An older libbsd asks for libdl, whose static form works only with a static libc.
	archives=`$PKG_CONFIG --static --libs libseccomp libbsd | sed 's/ -ldl / /'`
	archives="-Wl,-Bstatic -lcsv `$PKG_CONFIG --libs jansson` $archives -Wl,-Bdynamic"
	given_libs=$LIBS LIBS="$archives $LIBS"
	AC_LINK_IFELSE([AC_LANG_PROGRAM([[char csv_init(void), json_object(void), seccomp_init(void), strtonum(void);]],
		[[return csv_init() + json_object() + seccomp_init() + strtonum();]])],
		[AC_MSG_RESULT([yes])], [AC_MSG_RESULT([no]); archives=])
	LIBS=$given_libs
])

WEFT_PACKAGE([CHECK], [check], [check], [the tests])
WEFT_PACKAGE([UV], [libuv], [libuv1-dev], [the libuv test])
WEFT_PACKAGE([ZLIB], [zlib], [zlib1g-dev], [the gzip example])
WEFT_PACKAGE([XML], [libxml-2.0], [libxml2-dev], [the service example])
WEFT_PACKAGE([STB], [stb], [libstb-dev], [the image example])
WEFT_PACKAGE([JPEG], [libjpeg], [libjpeg-dev], [the JPEG example])
WEFT_PACKAGE([ARCHIVE], [libarchive], [libarchive-dev], [the archive example])

AC_DEFINE([_GNU_SOURCE])
AC_DEFINE([_FILE_OFFSET_BITS], [64])
AC_OUTPUT

test -d build || mkdir build
cp confdefs.h build/config.h
cat >build/config.mk <<END
CC = $CC
AR = $AR
OBJCOPY = $OBJCOPY
CFLAGS = $CFLAGS
CPPFLAGS = $CPPFLAGS
LDFLAGS = $LDFLAGS
GIVEN_LIBS = $LIBS
HAVE_COMMAND = $have_command
CMD_ARCHIVES = $archives
IS_CROSS = `test "${host_alias:-$build_alias}" = "$build_alias" || echo yes`
prefix = `test "$prefix" = NONE && echo "$ac_default_prefix" || echo "$prefix"`
exec_prefix = `test "$exec_prefix" = NONE && echo '${prefix}' || echo "$exec_prefix"`
bindir = $bindir
libdir = $libdir
includedir = $includedir
datarootdir = $datarootdir
mandir = $mandir
STATIC_LIBS = `unset PKG_CONFIG_SYSROOT_DIR; $PKG_CONFIG --static --libs libseccomp libbsd`
$packages
END

# Outside the source tree, a Makefile that hands every goal to the real one.
test . -ef "$srcdir" || cat >Makefile <<END
GOALS = \$(or \$(MAKECMDGOALS),all)
.PHONY: forward \$(GOALS)
\$(GOALS): forward ; @:
forward:
	@\$(MAKE) --no-print-directory -C '`cd "$srcdir" && pwd`' TOP='\$(CURDIR)' \\
	    \$(patsubst build/%,\$(CURDIR)/build/%,\$(GOALS)) \$(if \$(O),O='\$(abspath \$(O))') \\
	    \$(if \$(filter-out /%,\$(firstword \$(DESTDIR))),DESTDIR='\$(CURDIR)/\$(DESTDIR)')
END
