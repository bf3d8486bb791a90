# Targets: all (the default), setup, demo, check, install, uninstall, lint, format, clean and
# distclean, with those of the fragments under test/, which weft-development(7) lists.
# O names the output directory and SANITIZE the sanitizers:
#
#	make O=build/asan SANITIZE=address,undefined check
#
# make always runs in the source tree and writes only below $(B).  Run from another directory,
# configure leaves a Makefile there that comes here with TOP set to that directory.

TOP = .
B = $(patsubst ./%,%,$(TOP)/build)
O = $(B)
# What the library and the command link with, as in packaging/debian/control; then the rest.
LIBRARIES = libbsd-dev libcsv-dev libjansson-dev libseccomp-dev
PACKAGES = $(LIBRARIES) autoconf bash binutils busybox check cmake fish g++ gcc groff jq ksh \
	libarchive-dev libc6-dev libdw1 libjpeg-dev libjpeg-turbo-progs libstb-dev libuv1-dev \
	libxml2-dev mandoc mksh parallel pkgconf posh procps tzdata yash zip zlib1g-dev zsh

.PHONY: all objects setup demo check test-programs install uninstall lint format clean distclean
.DELETE_ON_ERROR:
.SECONDARY:
.SUFFIXES:
.DEFAULT_GOAL = all

setup:
	@if ! command -v dpkg-query >/dev/null; then \
		echo "Install your system's equivalents of these Debian packages: $(PACKAGES)"; \
		exit 0; \
	fi; \
	present=$$(dpkg-query -W -f '$${Status},$${Package},$${Provides}\n' | \
	    sed -n 's/.* ok installed,//p' | tr ', ' '\n' | paste -sd ' '); \
	missing=$$(for p in $(PACKAGES); do case " $$present " in *" $$p "*) ;; *) echo $$p; esac; done); \
	[ -n "$$missing" ] || exit 0; \
	[ "$$(id -u)" = 0 ] || sudo=sudo; \
	rm -f $(B)/config.mk; \
	$$sudo apt-get update && $$sudo env DEBIAN_FRONTEND=noninteractive \
	    apt-get install -y --no-install-recommends $$missing

ifneq ($(filter setup clean distclean,$(MAKECMDGOALS)),)

# make would configure before it ran any goal, so the other goals wait for a second make.
FIRST_GOALS = $(filter setup clean distclean,$(MAKECMDGOALS))
LATER_GOALS = $(filter-out setup clean distclean,$(MAKECMDGOALS))
.PHONY: later $(LATER_GOALS)
$(LATER_GOALS): later ; @:
later: $(FIRST_GOALS)
	@$(MAKE) --no-print-directory $(LATER_GOALS)

clean:
	rm -rf '$(B)'

distclean: clean
	cd '$(TOP)' && rm -f config.log config.status $(if $(filter-out .,$(TOP)),Makefile)

else

include $(B)/config.mk

VERSION := $(shell sed -n 's/^.define WEFT_VERSION "\(.*\)"/\1/p' include/weft.h)

# A release ships configure; a clone makes its own.
CONFIGURE = $(firstword $(wildcard configure) $(B)/configure)

# These goals install what they need, and configure has its needs too.
SETUP_FIRST = $(if $(wildcard $(B)/config.mk),, \
	$(if $(filter deb distcheck check-%,$(MAKECMDGOALS)),setup))

$(B)/configure: configure.ac | $(SETUP_FIRST)
	@command -v autoconf >/dev/null || \
	    { echo 'autoconf is missing: install autoconf, or run "make setup"' >&2; exit 1; }
	@mkdir -p $(B)
	autom4te --language=autoconf --no-cache --mode=755 -o $@ $<

# Where configure was run by hand, config.status keeps its options, and "make clean" spares it.
RUN_CONFIGURE = sh $(if $(filter .,$(TOP)),./$< --srcdir=.,$(abspath $<) --srcdir=$(CURDIR)) "$$@" -q

$(B)/config.mk: $(CONFIGURE) | $(SETUP_FIRST)
	@mkdir -p $(B)
	cd $(TOP) && if [ -f config.status ]; then \
		eval "set -- $$(sh config.status --config)"; $(RUN_CONFIGURE); \
	else \
		$(RUN_CONFIGURE) $(CONFIGURE_FLAGS); status=$$?; mv config.log build/; rm -f config.status; exit $$status; \
	fi

WARNINGS = -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Wformat=2 -Wundef -Wvla \
	-Wstrict-prototypes -Wmissing-prototypes -Wwrite-strings $(if $(WERROR),-Werror)
SANITIZER_FLAGS = $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all)
ALL_CPPFLAGS = -include $(B)/config.h -Iinclude $(INCLUDES) $(BSD_CFLAGS) $(CPPFLAGS)
ALL_CFLAGS = -std=c11 -fPIC -fno-semantic-interposition $(WARNINGS) $(SANITIZER_FLAGS) $(CFLAGS)
# Lazy binding would look each symbol up again in every worker.
ALL_LDFLAGS = -Wl,-z,now -Wl,--as-needed $(SANITIZER_FLAGS) $(LDFLAGS)
LIBS = $(SECCOMP_LIBS) $(BSD_LIBS) -ldl -pthread $(GIVEN_LIBS)
# A private copy, for lib/worker/unwind.c.
UNWINDER = $(shell $(CC) -print-file-name=libgcc_eh.a)
LINK = $(CC) $(CFLAGS) $(ALL_LDFLAGS) -o $@ $(filter %.o,$^) $(filter %.a,$^) $(EXTRA_LIBS) $(LIBS)

objects = $(patsubst %.c,$(O)/%.o,$(wildcard $(1)))
programs = $(patsubst %.c,$(O)/%,$(wildcard $(1)))

SONAME = libweft.so.0
SHARED = libweft.so.$(VERSION)
# From the directory of the shared library, in the build as when installed.
LOADER = libweft0/weft-loader
# What a worker runs goes together, since each stretch of code that it touches costs a fault.
LIB_OBJECTS = $(call objects,$(foreach part,worker keeper base proto sandbox broker scope caller stream,lib/$(part)/*.c)) \
	$(O)/lib/sandbox/prebuilt.o
CMD_OBJECTS = $(call objects,cmd/*.c cmd/*/*.c)
CMD_LIBS = $(CSV_LIBS) $(JANSSON_LIBS)
EXAMPLES = $(filter-out $(if $(HAVE_ZLIB),,%/pgzip) $(if $(HAVE_STB),,%/images) \
	$(if $(HAVE_XML),,%/service) $(if $(HAVE_JPEG),,%/jpeg-to-ppm) \
	$(if $(HAVE_ARCHIVE),,%/unarchive), $(call programs,examples/*.c))

all: $(O)/libweft.a $(O)/$(SHARED) $(O)/$(LOADER) $(if $(HAVE_COMMAND),$(O)/weft)
objects: $(LIB_OBJECTS) $(O)/lib/loader/main.o $(CMD_OBJECTS)

$(O)/%.o: %.c $(B)/config.mk
	@mkdir -p $(@D)
	$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

$(O)/lib/%.o: INCLUDES = -Ilib $(SECCOMP_CFLAGS)
# An exception from a callback passes through the library, whatever CFLAGS say.
$(O)/lib/%.o: ALL_CFLAGS += -funwind-tables
# Its assembly names a static function, which link-time optimisation could rename.
$(O)/lib/base/finally.o: ALL_CFLAGS += -fno-lto
# A worker's stack still holds the caller's frames.  A task's C++ exception must not reach them.
# Link-time optimisation would give this code the tables of its neighbours.
$(O)/lib/worker/function.o: ALL_CFLAGS += -fno-unwind-tables -fno-asynchronous-unwind-tables -fno-lto
# No lazy binding, even in a program that asks for it: it would spill a task's data on the stack.
$(O)/lib/%.o: ALL_CFLAGS += -fno-plt -fno-exceptions
$(O)/lib/caller/loader.o tidy/lib/caller/loader.c: \
	ALL_CPPFLAGS += -DLIBDIR='"$(libdir)"' -DLOADER='"$(LOADER)"'
$(O)/cmd/%.o: INCLUDES = -Icmd -Ilib $(JANSSON_CFLAGS)

# The sandbox's filters are compiled now and not in each run, unless the build is for another machine.
$(O)/prebuild: lib/prebuild/main.c lib/sandbox/rules.c lib/sandbox/rules.h lib/sandbox/calls.h \
    lib/base/kernel.h $(B)/config.mk
	@mkdir -p $(@D)
	$(CC) -include $(B)/config.h -Ilib $(SECCOMP_CFLAGS) $(CPPFLAGS) $(PREBUILD_FLAGS) \
	    -o $@ $(filter %.c,$^) $(SECCOMP_LIBS)

$(O)/lib/sandbox/prebuilt.c: $(if $(IS_CROSS),lib/prebuild/none.c,$(O)/prebuild)
	@mkdir -p $(@D)
	$(if $(IS_CROSS),cat) $< >$@

$(O)/lib/sandbox/prebuilt.o: $(O)/lib/sandbox/prebuilt.c
	$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -c -o $@ $<

# One object with its inner names made local, so that they cannot clash with a program's.  For that
# it has to hold machine code, which gcc must be asked for, and no section that a linker might drop
# in favour of the program's own copy, as it does with i386's thunks.
FINISH_LTO = $(filter-out -fsanitize% --coverage,$(CFLAGS)) -fPIC \
	$(shell $(CC) -flinker-output=nolto-rel -E - </dev/null >/dev/null 2>&1 && \
	    echo -flinker-output=nolto-rel)

$(O)/libweft.o: $(LIB_OBJECTS)
	$(CC) $(FINISH_LTO) -r -nostdlib -Wl,--force-group-allocation -o $@ $^ $(UNWINDER)
	$(OBJCOPY) --wildcard --keep-global-symbol='weft_*' --localize-symbol='*.*' $@

$(O)/libweft.a: $(O)/libweft.o
	$(AR) rcs $@ $^

$(O)/$(SHARED): $(LIB_OBJECTS) lib/weft.map
	$(LINK) $(UNWINDER) -shared -Wl,-soname,$(SONAME) -Wl,--version-script,lib/weft.map
	ln -sf $(SHARED) $(O)/$(SONAME)
	ln -sf $(SONAME) $(O)/libweft.so

# An RPATH, unlike a RUNPATH, goes before LD_LIBRARY_PATH, which could lead to another release.
$(O)/$(LOADER): $(O)/lib/loader/main.o $(O)/$(SHARED)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(ALL_LDFLAGS) -Wl,--disable-new-dtags,-rpath,'$$ORIGIN/..' -o $@ $^ -ldl

# The command shares these helpers, whose names libweft.a hides.  It links only those that it uses.
$(O)/base.a: $(call objects,lib/base/*.c)
	rm -f $@ && $(AR) rcs $@ $^

$(O)/weft: EXTRA_LIBS = $(CMD_ARCHIVES) $(CMD_LIBS)
$(O)/weft: $(CMD_OBJECTS) $(O)/base.a $(O)/libweft.a
	$(LINK)

$(O)/examples/pgzip.o: INCLUDES = $(ZLIB_CFLAGS)
$(O)/examples/pgzip: EXTRA_LIBS = $(ZLIB_LIBS)
$(O)/examples/images.o: INCLUDES = $(STB_CFLAGS:-I%=-isystem %)
$(O)/examples/images: EXTRA_LIBS = $(STB_LIBS) -lm
$(O)/examples/service.o: INCLUDES = $(XML_CFLAGS:-I%=-isystem %)
$(O)/examples/service: EXTRA_LIBS = $(XML_LIBS)
$(O)/examples/jpeg-to-ppm.o: INCLUDES = $(JPEG_CFLAGS)
$(O)/examples/jpeg-to-ppm: EXTRA_LIBS = $(JPEG_LIBS)
$(O)/examples/unarchive.o: INCLUDES = $(ARCHIVE_CFLAGS)
$(O)/examples/unarchive: EXTRA_LIBS = $(ARCHIVE_LIBS)
$(EXAMPLES): %: %.o $(O)/libweft.a
	$(LINK)

demo: $(O)/examples/checksums
	$<

# A page is also installed, as a link, under every other name in its NAME section.
MAN_PAGES = $(wildcard man/*.[137])
MAN_NAMES = sed -n '/^\.Sh NAME/,/^\.Nd/s/^\.Nm \([^ ]*\).*/\1/p'
BASH_COMPLETION = $(datarootdir)/bash-completion/completions/weft
ZSH_COMPLETION = $(datarootdir)/zsh/site-functions/_weft
FISH_COMPLETION = $(datarootdir)/fish/vendor_completions.d/weft.fish
# What a program adds to libweft.a, besides the STATIC_LIBS that pkg-config knows of.
PRIVATE_LIBS = $(shell sed -n 's/^Libs.private://p' packaging/weft.pc.in)
# Each is made from the template of its name in packaging/.
LIB_TEMPLATES = pkgconfig/weft.pc cmake/weft/weft-config.cmake cmake/weft/weft-config-version.cmake
# In terms of the prefix, so that pkg-config can follow an installation that was moved.
under_prefix = $(subst @@,,$(subst @@$(prefix)/,$${prefix}/,@@$(1)))
PC_LIBDIR = $(call under_prefix,$(libdir))
PC_INCLUDEDIR = $(call under_prefix,$(includedir))
FILL_IN = sed $(foreach name,prefix libdir includedir PC_LIBDIR PC_INCLUDEDIR SONAME SHARED \
	LOADER PRIVATE_LIBS STATIC_LIBS VERSION, \
	-e 's|@$(name)@|$(subst |,\|,$(subst &,\&,$(strip $($(name)))))|g')

install: all
ifdef HAVE_COMMAND
	install -D -m 755 $(O)/weft "$(DESTDIR)$(bindir)/weft"
	install -D -m 644 cmd/weft.bash "$(DESTDIR)$(BASH_COMPLETION)"
	install -D -m 644 cmd/weft.zsh "$(DESTDIR)$(ZSH_COMPLETION)"
	install -D -m 644 cmd/weft.fish "$(DESTDIR)$(FISH_COMPLETION)"
endif
	install -D -m 644 include/weft.h "$(DESTDIR)$(includedir)/weft.h"
	install -d "$(DESTDIR)$(libdir)/pkgconfig" "$(DESTDIR)$(libdir)/cmake/weft"
	install -m 644 $(O)/libweft.a $(O)/$(SHARED) "$(DESTDIR)$(libdir)"
	install -D -m 755 $(O)/$(LOADER) "$(DESTDIR)$(libdir)/$(LOADER)"
	ln -sf $(SHARED) "$(DESTDIR)$(libdir)/$(SONAME)"
	ln -sf $(SONAME) "$(DESTDIR)$(libdir)/libweft.so"
	set -e; for file in $(LIB_TEMPLATES); do \
		install -m 644 packaging/$${file##*/}.in "$(DESTDIR)$(libdir)/$$file"; \
		$(FILL_IN) -i "$(DESTDIR)$(libdir)/$$file"; \
	done
	@set -e; for page in $(MAN_PAGES:man/%=%); do \
		section=$${page##*.}; directory="$(DESTDIR)$(mandir)/man$$section"; \
		install -D -m 644 man/$$page "$$directory/$$page"; \
		for name in $$($(MAN_NAMES) man/$$page); do \
			[ $$name.$$section = $$page ] || ln -sf $$page "$$directory/$$name.$$section"; \
		done; \
	done
	@[ -n "$(DESTDIR)" ] || [ "$$(id -u)" != 0 ] || ldconfig

uninstall:
	rm -f "$(DESTDIR)$(bindir)/weft" "$(DESTDIR)$(BASH_COMPLETION)" \
	    "$(DESTDIR)$(ZSH_COMPLETION)" "$(DESTDIR)$(FISH_COMPLETION)" \
	    "$(DESTDIR)$(includedir)/weft.h" $(foreach file, \
	    libweft.a libweft.so $(SONAME) $(SHARED) $(LOADER) $(LIB_TEMPLATES), \
	    "$(DESTDIR)$(libdir)/$(file)")
	for own in cmake/weft $(dir $(LOADER)); do \
		[ ! -d "$(DESTDIR)$(libdir)/$$own" ] || rmdir "$(DESTDIR)$(libdir)/$$own"; \
	done
	@for page in $(MAN_PAGES); do \
		section=$${page##*.}; \
		for name in $$($(MAN_NAMES) $$page); do \
			rm -f "$(DESTDIR)$(mandir)/man$$section/$$name.$$section"; \
		done; \
	done

# Each test/*/*_test.c is a Check program and each test/*/*_test.sh a script.  Those in
# test/unit reach inside the library; the others see what a user sees.
TEST_SUPPORT = $(call objects,test/support/*.c)
TEST_PROGRAMS = $(call programs,test/*/*_test.c)
TESTS = $(TEST_PROGRAMS) $(wildcard test/*/*_test.sh)
WEFT_FOR_TEST = $(if $(filter $(O)/test/unit/%,$@),$(LIB_OBJECTS),$(O)/libweft.a)

# Before glibc 2.34, openpty has a library of its own.
CHECK_LIBS += -lutil

# Taken before the fragments add their instrumentation.
PREBUILD_FLAGS := $(CFLAGS) $(LDFLAGS)

-include $(wildcard test/*/*.mk)

$(O)/test/%.o: INCLUDES = -Itest -Ilib -Icmd $(CHECK_CFLAGS)
$(O)/test/%.o: WARNINGS = -Wall -Wno-unused-result
.SECONDEXPANSION:
$(O)/test/%_test: $(O)/test/%_test.o $(TEST_SUPPORT) $$(WEFT_FOR_TEST)
	$(LINK) $(CHECK_LIBS)

test-programs: all $(EXAMPLES) $(TEST_PROGRAMS)

ifdef HAVE_CHECK
check: test-programs
	@BUILD='$(abspath $(O))' CC='$(CC)' SANITIZE=$(SANITIZE) sh test/run.sh $(TESTS)
else
check:
	@echo 'Check is missing: install check, or run "make setup check"' >&2; exit 1
endif

SOURCES = $(sort $(wildcard $(foreach directory,cmd cmd/* examples include lib/* test/* test/bench/*, \
	$(directory)/*.[ch] $(directory)/*.cc)))
TIDY_FLAGS = $(ALL_CPPFLAGS) -Ilib -Icmd -Itest $(patsubst -I%,-isystem %,$(STB_CFLAGS) $(XML_CFLAGS))

lint: $(patsubst %,tidy/%,$(filter-out %.h,$(SOURCES)))
	clang-format --dry-run -Werror $(SOURCES) $(wildcard python/weft/*.[ch])
	$(if $(MAN_PAGES),mandoc -T lint -W warning $(MAN_PAGES))

tidy/%: %
	@clang-tidy --quiet $< -- $(if $(filter %.c,$<),-std=c11) $(TIDY_FLAGS) 2>/dev/null

format:
	clang-format -i $(SOURCES) $(wildcard python/weft/*.[ch])

-include $(wildcard $(O)/*/*.d $(O)/*/*/*.d)

endif
